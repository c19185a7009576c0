mock_provider "aws" {
  source = "../mocks"
}

variables {
  image         = "123456789012.dkr.ecr.ap-northeast-1.amazonaws.com/hintgate:1"
  alarm_email   = "owner@example.com"
  secrets       = { HINTGATE_QDRANT_API_KEY = "not-in-view" }
  checkpoint    = { version = "aaaaaaaaaaaa", sha256 = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" }
  allowed_cidrs = ["203.0.113.0/24"]
}

run "somebody_must_be_able_to_reach_it" {
  command = plan
  variables {
    allowed_cidrs = []
  }
  expect_failures = [var.allowed_cidrs]
}

run "it_needs_no_variable" {
  command = plan
  variables {
    image         = null
    alarm_email   = null
    checkpoint    = null
    allowed_cidrs = ["0.0.0.0/0"]
  }
}

run "a_domain_needs_its_certificate" {
  command = plan
  variables {
    domain = "ask.example.com"
  }
  expect_failures = [var.certificate_arn]
}

run "with_a_domain_and_a_qdrant_server" {
  state_key = "with_a_domain"

  variables {
    domain          = "ask.example.com"
    certificate_arn = "arn:aws:acm:ap-northeast-1:123456789012:certificate/mock"
    qdrant_url      = "https://qdrant.example:6333"
  }

  assert {
    condition     = !aws_lb.this.internal && length(module.cloudfront) == 0 && output.url == "https://ask.example.com"
    error_message = "The load balancer must answer for the domain."
  }

  assert {
    condition     = module.foundation.service.settings.HINTGATE_QDRANT_URL == var.qdrant_url && local.database_class == "db.t4g.small"
    error_message = "A deployment with a Qdrant server must stay as it is."
  }

  assert {
    condition     = local.agent_settings.HINTGATE_WIDGET_PROXIES == "1"
    error_message = "A widget's visitors must not all count as the load balancer."
  }

  assert {
    condition     = aws_lb_listener.this.protocol == "HTTPS" && strcontains(aws_lb_listener.this.ssl_policy, "TLS13")
    error_message = "The listener must speak current TLS."
  }

  assert {
    condition     = [for x in aws_vpc_security_group_ingress_rule.https : [x.cidr_ipv4, x.from_port]] == [["203.0.113.0/24", 443]]
    error_message = "Only the allowed networks may come in, and only by TLS."
  }
}

run "applied" {
  assert {
    condition     = aws_lb.this.internal && aws_lb.this.subnets == toset(module.network.private_subnets) && length(aws_vpc_security_group_ingress_rule.https) == 0
    error_message = "A load balancer with no certificate must not face the internet."
  }

  assert {
    condition     = output.url == "https://mock.cloudfront.net" && local.agent_settings.HINTGATE_PUBLIC_URL == output.url
    error_message = "With no domain, the address must be CloudFront's."
  }

  assert {
    condition     = !contains(keys(module.foundation.service.settings), "HINTGATE_QDRANT_URL")
    error_message = "With no Qdrant server the index must be in PostgreSQL."
  }

  assert {
    condition     = module.monitoring.watched == { server-errors = "HTTPCode_Target_5XX_Count", unreachable = "HTTPCode_ELB_5XX_Count" }
    error_message = "The tasks' 5xx and the load balancer's own each need an alarm."
  }

  assert {
    condition     = aws_vpc_security_group_ingress_rule.api.referenced_security_group_id == aws_security_group.balancer.id
    error_message = "Only the load balancer may reach the API."
  }

  assert {
    condition     = aws_lb.this.idle_timeout < 75
    error_message = "Hintgate would close a connection that the load balancer still uses, which gives 502."
  }

  assert {
    condition     = local.agent_settings.HINTGATE_SCORER_URL == "http://scorer:${aws_vpc_security_group_ingress_rule.scorer.from_port}"
    error_message = "The API and the workers must reach the scorer at its open port."
  }

  assert {
    condition     = local.agent_settings.HINTGATE_WIDGET_PROXIES == "2"
    error_message = "A widget's visitors must not all count as CloudFront."
  }

  assert {
    condition     = !can(regex("bedrock|documents", jsonencode(module.foundation.scorer.allowed)))
    error_message = "The scorer needs neither models nor documents."
  }
}
