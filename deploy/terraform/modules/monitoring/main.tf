# The service writes its metrics into its log, with no dimensions, and CloudWatch extracts them.

variable "name" {
  description = "Starts the name of every resource."
  type        = string
}

variable "log_group" {
  description = "The service's."
  type        = string
}

variable "key_arn" {
  description = "Encrypts the alarms' topic."
  type        = string
}

variable "alarm_email" {
  description = "Gets the alarms and the budget's warnings, or null."
  type        = string

  validation {
    condition     = var.alarm_email == null || can(regex("^[^@ ]+@[^@ ]+$", var.alarm_email))
    error_message = "Give one email address."
  }
}

variable "monthly_budget_usd" {
  description = "For the whole account."
  type        = number
}

variable "thresholds" {
  description = "Those to change, by the alarm's name."
  type        = map(number)

  validation {
    condition     = length(setsubtract(keys(var.thresholds), local.adjustable)) == 0
    error_message = "The alarms are: ${join(", ", local.adjustable)}."
  }
}

variable "platform_alarms" {
  description = "The tier's own, on metrics that AWS publishes."
  type = map(object({
    about      = string
    namespace  = string
    metric     = string
    dimensions = map(string)
    statistic  = string
    seconds    = number
    above      = number
  }))
  default = {}
}

variable "query_alarms" {
  description = "The same, by a Metrics Insights query over five minutes."
  type        = map(object({ about = string, query = string, above = number }))
  default     = {}
}

data "aws_region" "this" {}

locals {
  namespace = "Hintgate"
  region    = data.aws_region.this.region
}

resource "aws_sns_topic" "alarms" {
  name              = "${var.name}-alarms"
  kms_master_key_id = var.key_arn
}

resource "aws_sns_topic_subscription" "email" {
  count     = var.alarm_email == null ? 0 : 1
  topic_arn = aws_sns_topic.alarms.arn
  protocol  = "email"
  endpoint  = var.alarm_email
}

# Not filtered by tag: calls of Bedrock's own profiles, the largest cost, carry none.
resource "aws_budgets_budget" "monthly" {
  name         = var.name
  budget_type  = "COST"
  time_unit    = "MONTHLY"
  limit_amount = var.monthly_budget_usd
  limit_unit   = "USD"

  dynamic "notification" {
    for_each = var.alarm_email == null ? [] : ["ACTUAL", "FORECASTED"]

    content {
      notification_type          = notification.value
      comparison_operator        = "GREATER_THAN"
      threshold                  = 100
      threshold_type             = "PERCENTAGE"
      subscriber_email_addresses = [var.alarm_email]
    }
  }
}

resource "aws_cloudwatch_query_definition" "saved" {
  for_each        = fileset("${path.module}/queries", "*.txt")
  name            = "${var.name}/${trimsuffix(each.key, ".txt")}"
  log_group_names = [var.log_group]
  query_string    = file("${path.module}/queries/${each.key}")
}

output "dashboard_url" {
  description = "In the CloudWatch console."
  value       = "https://${local.region}.console.aws.amazon.com/cloudwatch/home?region=${local.region}#dashboards/dashboard/${aws_cloudwatch_dashboard.this.dashboard_name}"
}
