# 10,000 questions a day and more: EKS in three zones. The chart in deploy/helm runs on it.

variable "qdrant_url" {
  description = "A Qdrant server, 1.16 or later, such as a Qdrant Cloud cluster. Its key goes in `secrets`."
  type        = string
}

module "network" {
  source       = "../modules/network"
  name         = var.name
  zones        = 3
  nat_gateways = 3
}

module "foundation" {
  source       = "../modules/foundation"
  name         = var.name
  network      = module.network
  client_group = aws_eks_cluster.this.vpc_config[0].cluster_security_group_id # which the nodes get
  database     = { class = coalesce(var.database_class, "db.m7g.large"), multi_az = true, backup_days = 14 }
  cache_node   = "cache.t4g.medium"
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
  monthly_budget_usd = coalesce(var.monthly_budget_usd, 6000)
  thresholds         = var.alarm_thresholds

  # Kubernetes makes the load balancer, so these count all of the account's in this region.
  query_alarms = {
    server-errors = {
      about = "Requests get 5xx."
      query = "SELECT SUM(HTTPCode_Target_5XX_Count) FROM SCHEMA(\"AWS/ApplicationELB\", LoadBalancer)"
      above = 4
    }
    unreachable = {
      about = "The load balancer gets no answer."
      query = "SELECT SUM(HTTPCode_ELB_5XX_Count) FROM SCHEMA(\"AWS/ApplicationELB\", LoadBalancer)"
      above = 4
    }
  }
}

locals {
  # By the end of the service account's name in the chart.
  pods = {
    service = module.foundation.service.allowed
    scorer  = module.foundation.scorer.allowed
    logs    = [module.foundation.logging]
  }
}

module "pod_role" {
  source       = "../modules/role"
  for_each     = toset(["service", "scorer", "logs"])
  name         = "${var.name}-${each.key}"
  service      = "pods.eks.amazonaws.com"
  tags_session = true
  allowed      = local.pods[each.key]
}

resource "aws_eks_pod_identity_association" "this" {
  for_each        = module.pod_role
  cluster_name    = aws_eks_cluster.this.name
  namespace       = "hintgate"
  service_account = "hintgate-${each.key}"
  role_arn        = each.value.arn
}

output "helm_values" {
  description = "For the chart, as the release hintgate in the namespace hintgate."
  value = yamlencode({
    image          = module.image.uri
    revision       = "${module.foundation.service.revision}.${module.foundation.scorer.revision}"
    settings       = merge({ HINTGATE_PUBLIC_URL = "https://${var.domain}", HINTGATE_WIDGET_PROXIES = "1" }, module.foundation.service.settings)
    scorerSettings = module.foundation.scorer.settings
    ingress        = { host = var.domain, certificateArn = var.certificate_arn, allowedCidrs = var.allowed_cidrs }
    logs           = { group = module.foundation.log_group, region = var.region }
  })
}
