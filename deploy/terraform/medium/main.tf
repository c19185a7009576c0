# About 1,000 questions a day: the API, the workers and the scorer on Fargate, in two zones.

module "network" {
  source       = "../modules/network"
  name         = var.name
  zones        = 2
  nat_gateways = 1
}

locals {
  # 4 GiB of memory if it holds the index too.
  database_class = coalesce(var.database_class, var.qdrant_url == null ? "db.t4g.medium" : "db.t4g.small")
}

module "foundation" {
  source       = "../modules/foundation"
  name         = var.name
  network      = module.network
  client_group = module.network.service_group
  database     = { class = local.database_class, multi_az = true, backup_days = 14 }
  cache_node   = "cache.t4g.micro"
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
  monthly_budget_usd = coalesce(var.monthly_budget_usd, 1000)
  thresholds         = var.alarm_thresholds

  platform_alarms = {
    server-errors = {
      about      = "Requests get 5xx."
      namespace  = "AWS/ApplicationELB"
      metric     = "HTTPCode_Target_5XX_Count"
      dimensions = { LoadBalancer = aws_lb.this.arn_suffix }
      statistic  = "Sum"
      seconds    = 300
      above      = 4
    }
    unreachable = {
      about      = "The load balancer gets no answer."
      namespace  = "AWS/ApplicationELB"
      metric     = "HTTPCode_ELB_5XX_Count"
      dimensions = { LoadBalancer = aws_lb.this.arn_suffix }
      statistic  = "Sum"
      seconds    = 300
      above      = 4
    }
  }
}
