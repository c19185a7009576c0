resource "aws_ecs_cluster" "this" {
  #checkov:skip=CKV_AWS_65:Container Insights would cost more than the rest of the monitoring.
  name = var.name
}

resource "aws_service_discovery_http_namespace" "this" {
  name = var.name
}

locals {
  image = regex("^(?P<account>[0-9]{12})\\.dkr\\.ecr\\.(?P<region>[a-z0-9-]+)\\.amazonaws\\.com/(?P<repository>[^:@]+)", module.image.uri)

  platform = {
    cluster        = aws_ecs_cluster.this.name
    namespace_arn  = aws_service_discovery_http_namespace.this.arn
    image          = module.image.uri
    execution_role = module.execution_role.arn
    log_group      = module.foundation.log_group
    region         = var.region
    subnets        = module.network.private_subnets
  }

  agent_settings = {
    HINTGATE_SCORER_URL     = module.scorer.url
    HINTGATE_PUBLIC_URL     = local.url
    HINTGATE_WIDGET_PROXIES = local.own_domain ? "1" : "2" # the load balancer, and any CloudFront
  }
}

module "execution_role" {
  source  = "../modules/role"
  name    = "${var.name}-execution"
  service = "ecs-tasks.amazonaws.com"
  allowed = [
    module.foundation.logging,
    { Action = ["ecr:GetAuthorizationToken"], Resource = ["*"] },
    {
      Action   = ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
      Resource = ["arn:aws:ecr:${local.image.region}:${local.image.account}:repository/${local.image.repository}"]
    },
  ]
}

module "api" {
  source         = "../modules/service"
  name           = "${var.name}-api"
  platform       = local.platform
  command        = ["serve", "--no-worker"]
  identity       = module.foundation.service
  settings       = local.agent_settings
  size           = { cores = 0.5, gigabytes = 2, fewest = 2, most = 6 }
  security_group = module.network.service_group
  target_groups  = [aws_lb_listener.this.default_action[0].target_group_arn] # once it is attached
}

module "worker" {
  source         = "../modules/service"
  name           = "${var.name}-worker"
  platform       = local.platform
  command        = ["worker"]
  identity       = module.foundation.service
  settings       = local.agent_settings
  size           = { cores = 1, gigabytes = 3, fewest = 1, most = 4 }
  security_group = module.network.service_group
}

module "scorer" {
  source         = "../modules/service"
  name           = "${var.name}-scorer"
  platform       = local.platform
  command        = ["scorer"]
  identity       = module.foundation.scorer
  size           = { cores = 1, gigabytes = 3, fewest = 2, most = 8 }
  security_group = aws_security_group.scorer.id
  known_as       = ["scorer"]
}

resource "aws_security_group" "scorer" {
  #checkov:skip=CKV2_AWS_5:The scorer's module attaches it.
  name        = "${var.name}-scorer"
  description = "The served scorer"
  vpc_id      = module.network.vpc_id
}

resource "aws_vpc_security_group_ingress_rule" "scorer" {
  security_group_id            = aws_security_group.scorer.id
  description                  = "From the API and the workers"
  ip_protocol                  = "tcp"
  from_port                    = module.scorer.port
  to_port                      = module.scorer.port
  referenced_security_group_id = module.network.service_group
}

resource "aws_vpc_security_group_egress_rule" "scorer" {
  security_group_id = aws_security_group.scorer.id
  description       = "Its image, secret, checkpoint and log"
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_ipv4         = "0.0.0.0/0"
}
