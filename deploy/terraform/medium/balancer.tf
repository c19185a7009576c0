resource "aws_security_group" "balancer" {
  name        = "${var.name}-balancer"
  description = "The load balancer"
  vpc_id      = module.network.vpc_id
}

resource "aws_vpc_security_group_ingress_rule" "https" {
  for_each          = toset(local.own_domain ? var.allowed_cidrs : [])
  security_group_id = aws_security_group.balancer.id
  description       = "Askers and reviewers"
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_ipv4         = each.key
}

resource "aws_vpc_security_group_egress_rule" "to_api" {
  security_group_id            = aws_security_group.balancer.id
  description                  = "To the API"
  ip_protocol                  = "tcp"
  from_port                    = module.api.port
  to_port                      = module.api.port
  referenced_security_group_id = module.network.service_group
}

resource "aws_vpc_security_group_ingress_rule" "api" {
  security_group_id            = module.network.service_group
  description                  = "From the load balancer"
  ip_protocol                  = "tcp"
  from_port                    = module.api.port
  to_port                      = module.api.port
  referenced_security_group_id = aws_security_group.balancer.id
}

resource "aws_lb" "this" {
  #checkov:skip=CKV_AWS_91:Its log would keep paths, which name documents, beyond an erasure's reach.
  #checkov:skip=CKV2_AWS_28:Only allowed_cidrs reach it, and Hintgate limits rates and sizes itself.
  #checkov:skip=CKV2_AWS_20:It takes plain HTTP only where it is internal.
  name                       = var.name
  internal                   = !local.own_domain
  subnets                    = local.own_domain ? module.network.public_subnets : module.network.private_subnets
  security_groups            = [aws_security_group.balancer.id]
  idle_timeout               = 70 # under the 75 s for which Hintgate keeps a connection
  drop_invalid_header_fields = true
  enable_deletion_protection = var.protected
}

resource "aws_lb_target_group" "api" {
  #checkov:skip=CKV_AWS_378:TLS ends before the private subnets.
  name                 = var.name
  vpc_id               = module.network.vpc_id
  target_type          = "ip"
  protocol             = "HTTP"
  port                 = module.api.port
  deregistration_delay = 30

  # Not /readyz: ECS replaces a task that fails this, which cannot fix a database or a scorer.
  health_check {
    path              = "/healthz"
    interval          = 10
    healthy_threshold = 2
  }
}

moved {
  from = aws_lb_listener.https
  to   = aws_lb_listener.this
}

resource "aws_lb_listener" "this" {
  #checkov:skip=CKV_AWS_2:It takes plain HTTP only where the load balancer is internal.
  #checkov:skip=CKV_AWS_103:It takes plain HTTP only where the load balancer is internal.
  load_balancer_arn = aws_lb.this.arn
  protocol          = local.own_domain ? "HTTPS" : "HTTP"
  port              = local.own_domain ? 443 : 80
  ssl_policy        = local.own_domain ? "ELBSecurityPolicy-TLS13-1-2-2021-06" : null
  certificate_arn   = var.certificate_arn

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.api.arn
  }
}

output "load_balancer" {
  description = "Point any `domain` at this name."
  value       = aws_lb.this.dns_name
}
