mock_provider "aws" {
  source = "../mocks"
}

variables {
  image       = "123456789012.dkr.ecr.ap-northeast-1.amazonaws.com/hintgate:1"
  qdrant_url  = "https://qdrant.example:6333"
  alarm_email = "owner@example.com"
  secrets     = { HINTGATE_QDRANT_API_KEY = "not-in-view" }
  checkpoint  = { version = "aaaaaaaaaaaa", sha256 = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" }

  domain          = "ask.example.com"
  certificate_arn = "arn:aws:acm:ap-northeast-1:123456789012:certificate/mock"
  allowed_cidrs   = ["203.0.113.0/24"]
  admin_cidrs     = ["198.51.100.0/24"]
  settings        = { HINTGATE_EMBEDDER = "bedrock:amazon.titan-embed-text-v2:0", HINTGATE_FALLBACK_MODEL = "global.anthropic.claude-sonnet-5-6", HINTGATE_JUDGE_MODEL = "in.anthropic.claude-sonnet-5" }
}

run "the_cluster_is_not_opened_to_everyone" {
  command = plan
  variables {
    admin_cidrs = ["0.0.0.0/0"]
  }
  expect_failures = [var.admin_cidrs]
}

run "another_provider_gets_no_bedrock_model_ids" {
  variables {
    settings = { HINTGATE_POLICY = "anthropic" }
  }

  assert {
    condition     = !contains(keys(yamldecode(output.helm_values).settings), "HINTGATE_HINT_MODEL")
    error_message = "Bedrock's model ids mean nothing to another provider."
  }
}

run "applied" {
  assert {
    condition     = strcontains(module.monitoring.watched["server-errors"], "HTTPCode_Target_5XX_Count") && strcontains(module.monitoring.watched["unreachable"], "HTTPCode_ELB_5XX_Count")
    error_message = "The pods' 5xx and the load balancer's own each need an alarm."
  }

  assert {
    condition     = aws_eks_cluster.this.vpc_config[0].subnet_ids == toset(module.network.private_subnets) && length(module.network.private_subnets) == 3
    error_message = "The nodes must be in private subnets of three zones."
  }

  assert {
    condition     = aws_eks_cluster.this.compute_config[0].enabled && length(aws_eks_cluster.this.compute_config[0].node_pools) > 0
    error_message = "The chart's NodePool needs Karpenter, and the NodeClass that comes with a built-in pool."
  }

  assert {
    condition     = length(output.egress_addresses) == 3
    error_message = "Each zone needs its own way out."
  }

  assert {
    condition     = yamldecode(output.helm_values).settings.HINTGATE_SECRET_ID != yamldecode(output.helm_values).scorerSettings.HINTGATE_SECRET_ID
    error_message = "The scorer must not get the stores' passwords."
  }

  assert {
    condition = length(setsubtract([
      "arn:aws:bedrock:ap-northeast-1::foundation-model/amazon.titan-embed-text-v2:0",
      "arn:aws:bedrock:ap-northeast-1:123456789012:inference-profile/global.anthropic.claude-sonnet-5-6",
      "arn:aws:bedrock:ap-northeast-1:123456789012:inference-profile/in.anthropic.claude-sonnet-5",
      "arn:aws:bedrock:*::foundation-model/anthropic.claude-sonnet-5-6",
    ], flatten([for x in local.pods.service : x.Resource]))) == 0
    error_message = "The policy must allow the models that the settings name, and a profile's own model."
  }
}
