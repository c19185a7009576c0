# HTTPS with no domain: CloudFront's own name and certificate, and a private way into the VPC.

locals {
  region = "us-east-1" # where CloudFront's firewalls and metrics are
  closed = !contains(var.allowed_cidrs, "0.0.0.0/0")
}

data "aws_ec2_managed_prefix_list" "cloudfront" {
  name = "com.amazonaws.global.cloudfront.origin-facing"
}

data "aws_cloudfront_cache_policy" "none" {
  name = "Managed-CachingDisabled"
}

data "aws_cloudfront_origin_request_policy" "whole" {
  name = "Managed-AllViewer"
}

resource "aws_vpc_security_group_ingress_rule" "this" {
  #checkov:skip=CKV_AWS_260:It admits only CloudFront's list, to a load balancer that is internal.
  security_group_id = var.balancer.security_group
  description       = "From CloudFront"
  ip_protocol       = "tcp"
  from_port         = 80
  to_port           = 80
  prefix_list_id    = data.aws_ec2_managed_prefix_list.cloudfront.id
}

resource "aws_cloudfront_vpc_origin" "this" {
  vpc_origin_endpoint_config {
    name                   = var.name
    arn                    = var.balancer.arn
    http_port              = 80
    https_port             = 443
    origin_protocol_policy = "http-only"

    origin_ssl_protocols {
      items    = ["TLSv1.2"]
      quantity = 1
    }
  }

  timeouts {
    create = "30m"
    delete = "30m"
  }
}

resource "aws_cloudfront_distribution" "this" {
  #checkov:skip=CKV_AWS_86:Its log would keep paths, which name documents, beyond an erasure's reach.
  #checkov:skip=CKV_AWS_174:The least TLS version can be chosen only with a domain.
  #checkov:skip=CKV_AWS_305:The origin is an application, which answers its own root.
  #checkov:skip=CKV_AWS_310:The one origin is in two zones.
  #checkov:skip=CKV_AWS_374:Keys and allowed_cidrs say who may come in.
  #checkov:skip=CKV_AWS_68:Hintgate limits rates and sizes itself, so a firewall is only for allowed_cidrs.
  #checkov:skip=CKV2_AWS_32:Hintgate sets its own security headers.
  #checkov:skip=CKV2_AWS_42:It is for those who have no domain.
  #checkov:skip=CKV2_AWS_47:Nothing behind it runs Java.
  enabled     = true
  comment     = var.name
  price_class = "PriceClass_200"
  web_acl_id  = one(aws_wafv2_web_acl.this[*].arn)

  origin {
    origin_id   = var.name
    domain_name = var.balancer.dns_name

    vpc_origin_config {
      vpc_origin_id            = aws_cloudfront_vpc_origin.this.id
      origin_read_timeout      = var.balancer.idle_timeout + 5  # the default quota is 120
      origin_keepalive_timeout = var.balancer.idle_timeout - 10 # so that CloudFront closes first
    }
  }

  default_cache_behavior {
    target_origin_id         = var.name
    viewer_protocol_policy   = "https-only" # a redirect would let a client go on sending its key in the clear
    allowed_methods          = ["DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"]
    cached_methods           = ["GET", "HEAD"]
    cache_policy_id          = data.aws_cloudfront_cache_policy.none.id
    origin_request_policy_id = data.aws_cloudfront_origin_request_policy.whole.id
  }

  # An error is one caller's too.
  dynamic "custom_error_response" {
    for_each = [400, 403, 404, 405, 414, 500, 501, 502, 503, 504]

    content {
      error_code            = custom_error_response.value
      error_caching_min_ttl = 0
    }
  }

  restrictions {
    geo_restriction {
      restriction_type = "none"
    }
  }

  viewer_certificate {
    cloudfront_default_certificate = true
  }
}

output "host" {
  description = "Under cloudfront.net."
  value       = aws_cloudfront_distribution.this.domain_name
}
