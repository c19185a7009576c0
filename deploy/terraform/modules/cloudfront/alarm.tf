# An alarm and its topic must be in the region of its metrics.

resource "aws_sns_topic" "alarms" {
  #checkov:skip=CKV_AWS_26:The deployment's key is in another region, and this carries only a count.
  region = local.region
  name   = "${var.name}-cloudfront-alarms"
}

resource "aws_sns_topic_subscription" "email" {
  count     = var.alarm_email == null ? 0 : 1
  region    = local.region
  topic_arn = aws_sns_topic.alarms.arn
  protocol  = "email"
  endpoint  = var.alarm_email
}

resource "aws_cloudwatch_metric_alarm" "errors" {
  region              = local.region
  alarm_name          = "${var.name}-cloudfront-errors"
  alarm_description   = "CloudFront answers 5xx. See Alarms in docs/deployment.md."
  comparison_operator = "GreaterThanThreshold"
  threshold           = var.most_errors
  evaluation_periods  = 1
  treat_missing_data  = "notBreaching"
  alarm_actions       = [aws_sns_topic.alarms.arn]

  metric_query {
    id          = "errors"
    expression  = "FLOOR(requests * percent / 100 + 0.5)"
    return_data = true
  }

  dynamic "metric_query" {
    for_each = { requests = ["Requests", "Sum"], percent = ["5xxErrorRate", "Average"] }

    content {
      id = metric_query.key

      metric {
        namespace   = "AWS/CloudFront"
        metric_name = metric_query.value[0]
        stat        = metric_query.value[1]
        dimensions  = { DistributionId = aws_cloudfront_distribution.this.id, Region = "Global" }
        period      = 300
      }
    }
  }
}
