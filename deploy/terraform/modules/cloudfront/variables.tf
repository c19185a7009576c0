variable "name" {
  description = "Starts the name of every resource."
  type        = string
}

variable "balancer" {
  description = "An internal load balancer that listens on port 80."
  type        = object({ arn = string, dns_name = string, idle_timeout = number, security_group = string })
}

variable "allowed_cidrs" {
  description = "The IPv4 networks that may reach the service."
  type        = list(string)
}

variable "alarm_email" {
  description = "Gets the alarm, or null."
  type        = string
}

variable "most_errors" {
  description = "How many 5xx in five minutes are not yet an alarm."
  type        = number
}
