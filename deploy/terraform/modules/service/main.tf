# One of Hintgate's commands as a service on Fargate, scaled by its use of the processor.

locals {
  port = 8000
}

module "role" {
  source  = "../role"
  name    = var.name
  service = "ecs-tasks.amazonaws.com"
  allowed = var.identity.allowed
}

resource "aws_ecs_task_definition" "this" {
  family                   = var.name
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = var.size.cores * 1024
  memory                   = var.size.gigabytes * 1024
  execution_role_arn       = var.platform.execution_role
  task_role_arn            = module.role.arn
  skip_destroy             = true # a failed deployment goes back to the one before

  volume {
    name = "tmp"
  }

  container_definitions = jsonencode([{
    name    = "hintgate"
    image   = var.platform.image
    command = concat(var.command, ["--host", "0.0.0.0", "--port", tostring(local.port)])
    environment = [
      for name, value in merge({ HINTGATE_THREADS = tostring(ceil(var.size.cores)) }, var.settings, var.identity.settings) :
      { name = name, value = value }
    ]
    dockerLabels           = { secret-version = var.identity.revision }
    portMappings           = [{ name = "http", containerPort = local.port, appProtocol = "http" }]
    readonlyRootFilesystem = true
    mountPoints            = [{ sourceVolume = "tmp", containerPath = "/tmp" }]
    linuxParameters        = { initProcessEnabled = true, capabilities = { drop = ["ALL"] } }
    stopTimeout            = 60
    healthCheck = {
      command     = ["CMD", "python", "-c", "import urllib.request as x; x.urlopen('http://127.0.0.1:${local.port}/healthz')"]
      startPeriod = 120
      timeout     = 10
    }
    logConfiguration = {
      logDriver = "awslogs"
      options = {
        awslogs-group         = var.platform.log_group
        awslogs-region        = var.platform.region
        awslogs-stream-prefix = var.name
      }
    }
  }])
}

resource "aws_ecs_service" "this" {
  name                              = var.name
  cluster                           = var.platform.cluster
  task_definition                   = aws_ecs_task_definition.this.arn
  launch_type                       = "FARGATE"
  platform_version                  = "LATEST"
  desired_count                     = var.size.fewest
  health_check_grace_period_seconds = 180
  wait_for_steady_state             = true
  propagate_tags                    = "SERVICE"

  deployment_circuit_breaker {
    enable   = true
    rollback = true
  }

  network_configuration {
    subnets          = var.platform.subnets
    security_groups  = [var.security_group]
    assign_public_ip = false
  }

  dynamic "load_balancer" {
    for_each = var.target_groups

    content {
      target_group_arn = load_balancer.value
      container_name   = "hintgate"
      container_port   = local.port
    }
  }

  # It balances each request, where DNS would leave a client with the task that it first found.
  service_connect_configuration {
    enabled   = true
    namespace = var.platform.namespace_arn

    dynamic "service" {
      for_each = var.known_as

      content {
        port_name      = "http"
        discovery_name = service.value

        client_alias {
          dns_name = service.value
          port     = local.port
        }

        timeout {
          per_request_timeout_seconds = 120 # so that HINTGATE_SCORER_SECONDS comes first
        }
      }
    }
  }

  lifecycle {
    ignore_changes = [desired_count]
  }
}

resource "aws_appautoscaling_target" "this" {
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = "service/${var.platform.cluster}/${aws_ecs_service.this.name}"
  min_capacity       = var.size.fewest
  max_capacity       = var.size.most
}

resource "aws_appautoscaling_policy" "cpu" {
  name               = var.name
  policy_type        = "TargetTrackingScaling"
  service_namespace  = aws_appautoscaling_target.this.service_namespace
  scalable_dimension = aws_appautoscaling_target.this.scalable_dimension
  resource_id        = aws_appautoscaling_target.this.resource_id

  target_tracking_scaling_policy_configuration {
    target_value       = 60
    scale_out_cooldown = 60
    scale_in_cooldown  = 600

    predefined_metric_specification {
      predefined_metric_type = "ECSServiceAverageCPUUtilization"
    }
  }
}

output "url" {
  description = "Known only once the service is there, since a task learns of the others as it starts."
  value       = one([for host in var.known_as : "http://${host}:${local.port}"])
  depends_on  = [aws_ecs_service.this]
}

output "port" {
  description = "On which a task listens."
  value       = local.port
}
