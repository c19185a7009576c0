locals {
  # A share is judged only on `fewest` or more, so that a quiet day's one escalation is no alarm.
  rates = {
    hint-rate       = { about = "Many first searches fall short.", part = "hint_generated", whole = "runs", fewest = 20, seconds = 86400, above = 0.7 }
    escalation-rate = { about = "Many runs go to a reviewer.", part = "escalated", whole = "runs", fewest = 20, seconds = 86400, above = 0.5 }
    audited-error   = { about = "Audits find released answers wrong.", part = "audited_wrong", whole = "audited", fewest = 5, seconds = 86400, above = 0.2 }
    failures        = { about = "Runs are failing.", part = "failed", whole = "runs", fewest = 1, seconds = 900, above = 0.05 }
  }

  ours = { namespace = local.namespace, dimensions = {} }
  levels = merge(var.platform_alarms, {
    oldest-review = merge(local.ours, { about = "A review has waited long.", metric = "oldest_review_seconds", statistic = "Maximum", seconds = 300, above = 48 * 3600 })
    latency       = merge(local.ours, { about = "Runs are slow.", metric = "run_seconds", statistic = "p95", seconds = 3600, above = 45 })
  })

  adjustable = concat(keys(local.rates), keys(local.levels), keys(var.query_alarms))
  remedy     = "See Alarms in docs/deployment.md."
}

resource "aws_cloudwatch_metric_alarm" "rate" {
  for_each            = local.rates
  alarm_name          = "${var.name}-${each.key}"
  alarm_description   = "${each.value.about} ${local.remedy}"
  comparison_operator = "GreaterThanThreshold"
  threshold           = lookup(var.thresholds, each.key, each.value.above)
  evaluation_periods  = 1
  treat_missing_data  = "notBreaching"
  alarm_actions       = [aws_sns_topic.alarms.arn]

  metric_query {
    id          = "share"
    label       = each.key
    expression  = "IF(whole >= ${each.value.fewest}, part / whole, 0)"
    return_data = true
  }

  dynamic "metric_query" {
    for_each = { part = each.value.part, whole = each.value.whole }

    content {
      id = metric_query.key

      metric {
        namespace   = local.namespace
        metric_name = metric_query.value
        stat        = "Sum"
        period      = each.value.seconds
      }
    }
  }
}

resource "aws_cloudwatch_metric_alarm" "level" {
  for_each            = local.levels
  alarm_name          = "${var.name}-${each.key}"
  alarm_description   = "${each.value.about} ${local.remedy}"
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = each.value.dimensions
  statistic           = startswith(each.value.statistic, "p") ? null : each.value.statistic
  extended_statistic  = startswith(each.value.statistic, "p") ? each.value.statistic : null
  period              = each.value.seconds
  comparison_operator = "GreaterThanThreshold"
  threshold           = lookup(var.thresholds, each.key, each.value.above)
  evaluation_periods  = 1
  treat_missing_data  = "notBreaching"
  alarm_actions       = [aws_sns_topic.alarms.arn]
}

resource "aws_cloudwatch_metric_alarm" "query" {
  for_each            = var.query_alarms
  alarm_name          = "${var.name}-${each.key}"
  alarm_description   = "${each.value.about} ${local.remedy}"
  comparison_operator = "GreaterThanThreshold"
  threshold           = lookup(var.thresholds, each.key, each.value.above)
  evaluation_periods  = 1
  treat_missing_data  = "notBreaching"
  alarm_actions       = [aws_sns_topic.alarms.arn]

  metric_query {
    id          = "total"
    expression  = each.value.query
    period      = 300
    return_data = true
  }
}

# All the others are quiet when nothing is logged. A worker logs this gauge each minute.
resource "aws_cloudwatch_metric_alarm" "silence" {
  alarm_name          = "${var.name}-silence"
  alarm_description   = "No worker is reporting. ${local.remedy}"
  namespace           = local.namespace
  metric_name         = "reviews_pending"
  statistic           = "SampleCount"
  period              = 300
  comparison_operator = "LessThanThreshold"
  threshold           = 1
  evaluation_periods  = 3
  treat_missing_data  = "breaching"
  alarm_actions       = [aws_sns_topic.alarms.arn]
}

output "watched" {
  description = "The metric or query of each of the tier's own alarms, by name."
  value = merge(
    { for name in keys(var.platform_alarms) : name => aws_cloudwatch_metric_alarm.level[name].metric_name },
    { for name, alarm in aws_cloudwatch_metric_alarm.query : name => one(alarm.metric_query).expression },
  )
}
