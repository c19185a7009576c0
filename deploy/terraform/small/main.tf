# About 100 questions a day: two Lambda functions, and nothing else that needs a server but PostgreSQL.

module "network" {
  source       = "../modules/network"
  name         = var.name
  zones        = 2
  nat_gateways = 1
}

locals {
  # 2 GiB of memory if it holds the index too.
  database_class = coalesce(var.database_class, var.qdrant_url == null ? "db.t4g.small" : "db.t4g.micro")
}

module "foundation" {
  source       = "../modules/foundation"
  name         = var.name
  network      = module.network
  client_group = module.network.service_group
  database     = { class = local.database_class, multi_az = false, backup_days = 7 }
  qdrant_url   = var.qdrant_url
  checkpoint   = var.checkpoint
  settings     = var.settings
  secrets      = var.secrets
  protected    = var.protected
}

module "monitoring" {
  source             = "../modules/monitoring"
  name               = var.name
  log_group          = module.foundation.log_group
  key_arn            = module.foundation.key_arn
  alarm_email        = var.alarm_email
  monthly_budget_usd = coalesce(var.monthly_budget_usd, 200)
  thresholds         = var.alarm_thresholds

  platform_alarms = {
    dead-letters = {
      about      = "The worker failed three times on a message."
      namespace  = "AWS/SQS"
      metric     = "ApproximateNumberOfMessagesVisible"
      dimensions = { QueueName = aws_sqs_queue.dead_letters.name }
      statistic  = "Maximum"
      seconds    = 300
      above      = 0
    }
    server-errors = {
      about      = "Requests get 5xx."
      namespace  = "AWS/ApiGateway"
      metric     = "5xx"
      dimensions = { ApiId = aws_apigatewayv2_api.this.id }
      statistic  = "Sum"
      seconds    = 300
      above      = 4
    }
  }
}

resource "aws_dynamodb_table" "hints" {
  name         = "${var.name}-hints"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "query_hash"

  attribute {
    name = "query_hash"
    type = "S"
  }

  ttl {
    enabled        = true
    attribute_name = "expire_at"
  }

  server_side_encryption {
    enabled     = true
    kms_key_arn = module.foundation.key_arn
  }

  point_in_time_recovery {
    enabled                 = true
    recovery_period_in_days = 1 # no longer than a hint lasts
  }
}

resource "aws_sqs_queue" "work" {
  name                       = "${var.name}-work"
  kms_master_key_id          = module.foundation.key_arn
  visibility_timeout_seconds = local.functions.worker.timeout + 60
  redrive_policy             = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead_letters.arn, maxReceiveCount = 3 })
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${var.name}-dead-letters"
  kms_master_key_id         = module.foundation.key_arn
  message_retention_seconds = 14 * 86400
}

output "url" {
  description = "Of the API and the console."
  value       = aws_apigatewayv2_api.this.api_endpoint
}
