resource "aws_wafv2_ip_set" "allowed" {
  count              = local.closed ? 1 : 0
  region             = local.region
  name               = var.name
  scope              = "CLOUDFRONT"
  ip_address_version = "IPV4"
  addresses          = var.allowed_cidrs
}

resource "aws_wafv2_web_acl" "this" {
  #checkov:skip=CKV_AWS_192:Nothing behind it runs Java.
  #checkov:skip=CKV2_AWS_31:Its log would keep paths, which name documents, beyond an erasure's reach.
  count  = local.closed ? 1 : 0
  region = local.region
  name   = var.name
  scope  = "CLOUDFRONT"

  default_action {
    block {}
  }

  rule {
    name     = "allowed-cidrs"
    priority = 0

    action {
      allow {}
    }

    statement {
      ip_set_reference_statement {
        arn = aws_wafv2_ip_set.allowed[0].arn
      }
    }

    visibility_config {
      metric_name                = "allowed-cidrs"
      cloudwatch_metrics_enabled = false
      sampled_requests_enabled   = false # a sample holds the request's key
    }
  }

  visibility_config {
    metric_name                = var.name
    cloudwatch_metrics_enabled = false
    sampled_requests_enabled   = false
  }

  # AWS will not delete it until the distribution has let go of it.
  lifecycle {
    create_before_destroy = true
  }
}
