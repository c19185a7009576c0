variable "domain" {
  description = "The service's name. Point it at the load balancer."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9.-]+$", var.domain))
    error_message = "Give only the host's name, such as ask.example.com."
  }
}

variable "certificate_arn" {
  description = "For that name, in this region's Certificate Manager."
  type        = string
}

variable "allowed_cidrs" {
  description = "The IPv4 networks that may reach the service."
  type        = list(string)

  validation {
    condition     = length(var.allowed_cidrs) > 0 && alltrue([for x in var.allowed_cidrs : can(cidrnetmask(x))])
    error_message = "Give one or more networks, such as 203.0.113.0/24."
  }
}

output "url" {
  description = "Of the API and the console."
  value       = "https://${var.domain}"
}
