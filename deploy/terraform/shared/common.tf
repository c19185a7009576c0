# What the three tiers have in common. Each links to this file.

terraform {
  required_version = ">= 1.11"

  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.46" }
  }

  # The state holds the generated passwords. Name the bucket in `terraform init`.
  backend "s3" {
    key          = "hintgate.tfstate"
    encrypt      = true
    use_lockfile = true
  }
}

provider "aws" {
  region = var.region

  default_tags {
    tags = { Service = var.name }
  }
}

variable "name" {
  description = "Starts the name of every resource."
  type        = string
  default     = "hintgate"

  validation {
    condition     = can(regex("^[a-z](-?[a-z0-9]){2,19}$", var.name)) && length(var.name) <= 20
    error_message = "Use 3 to 20 small letters, digits and single hyphens, starting with a letter."
  }
}

variable "region" {
  description = "Outside Japan, also give HINTGATE_HINT_MODEL and HINTGATE_ANSWER_MODEL in `settings`."
  type        = string
  default     = "ap-northeast-1"
}

variable "image" {
  description = "Built from deploy/Dockerfile for linux/amd64, in this region's ECR. Left out, Docker builds this checkout."
  type        = string
  default     = null

  validation {
    condition     = var.image == null || can(regex("^[0-9]{12}\\.dkr\\.ecr\\.${var.region}\\.amazonaws\\.com/", var.image))
    error_message = "Push it to ECR in ${var.region}, and give ACCOUNT.dkr.ecr.${var.region}.amazonaws.com/NAME:TAG."
  }

  validation {
    condition     = var.image == null || (can(regex(":[\\w.-]+$", var.image)) && !can(regex(":latest$", var.image)))
    error_message = "Name a tag other than latest, or a digest: Terraform deploys an image when its name changes."
  }
}

variable "multilingual" {
  description = "Whether the image that is built is to hold the multilingual embedder too."
  type        = bool
  default     = false
}

variable "database_class" {
  description = "The RDS instance class, in place of the tier's."
  type        = string
  default     = null
}

variable "alarm_email" {
  description = "Gets the alarms and the budget's warnings, once it has confirmed the subscription. Left out, nobody does."
  type        = string
  default     = null
}

variable "monthly_budget_usd" {
  description = "For the whole account. Left out, it is the top of the tier's range."
  type        = number
  default     = null
}

variable "alarm_thresholds" {
  description = "Those to change, by the alarm's name."
  type        = map(number)
  default     = {}
}

variable "checkpoint" {
  description = "As `hintgate checkpoints publish` prints it. Left out, the shipped one is used."
  type        = object({ version = string, sha256 = string })
  default     = null
}

variable "settings" {
  description = "More HINTGATE_* settings."
  type        = map(string)
  default     = {}
}

variable "secrets" {
  description = "More HINTGATE_* settings, to be kept in Secrets Manager, such as HINTGATE_QDRANT_API_KEY."
  type        = map(string)
  default     = {}
  sensitive   = true
}

variable "protected" {
  description = "Apply with false before `terraform destroy`."
  type        = bool
  default     = true
}

module "image" {
  source       = "../modules/image"
  name         = var.name
  given        = var.image
  multilingual = var.multilingual
  protected    = var.protected
}

output "image" {
  description = "The one in use. To go back to it later, give it as `image`."
  value       = module.image.uri
}

output "secret_id" {
  description = "Holds HINTGATE_ADMIN_KEY, with which to create the other keys."
  value       = module.foundation.secret_arn
}

output "checkpoints" {
  description = "For `hintgate checkpoints publish`."
  value       = module.foundation.checkpoints_uri
}

output "dashboard" {
  description = "In the CloudWatch console."
  value       = module.monitoring.dashboard_url
}

output "egress_addresses" {
  description = "For the lists of allowed addresses of Qdrant, webhooks and sources."
  value       = module.network.egress_addresses
}
