# With a domain the load balancer faces the internet. With none it is private, behind CloudFront.

variable "domain" {
  description = "The service's name, to point at the load balancer. Left out, it gets one from CloudFront."
  type        = string
  default     = null

  validation {
    condition     = var.domain == null || can(regex("^[a-z0-9.-]+$", var.domain))
    error_message = "Give only the host's name, such as ask.example.com."
  }
}

variable "certificate_arn" {
  description = "For that name, in this region's Certificate Manager."
  type        = string
  default     = null

  validation {
    condition     = (var.certificate_arn == null) == (var.domain == null)
    error_message = "Give both domain and certificate_arn, or neither."
  }
}

variable "allowed_cidrs" {
  description = "The IPv4 networks that may reach the service. Every request needs a key in any case."
  type        = list(string)
  default     = ["0.0.0.0/0"]

  validation {
    condition     = length(var.allowed_cidrs) > 0 && alltrue([for x in var.allowed_cidrs : can(cidrnetmask(x))])
    error_message = "Give one or more networks, such as 203.0.113.0/24."
  }
}

module "cloudfront" {
  source        = "../modules/cloudfront"
  count         = local.own_domain ? 0 : 1
  name          = var.name
  allowed_cidrs = var.allowed_cidrs
  alarm_email   = var.alarm_email
  most_errors   = lookup(var.alarm_thresholds, "server-errors", 4)

  balancer = {
    arn            = aws_lb.this.arn
    dns_name       = aws_lb.this.dns_name
    idle_timeout   = aws_lb.this.idle_timeout
    security_group = aws_security_group.balancer.id
  }
}

locals {
  own_domain = var.domain != null
  url        = "https://${local.own_domain ? var.domain : module.cloudfront[0].host}"
}

output "url" {
  description = "Of the API and the console."
  value       = local.url
}
