# What every tier keeps: its key, records, files, secret and log, and the right to use them.

variable "name" {
  description = "Starts the name of every resource."
  type        = string
}

variable "network" {
  description = "Where the stores go."
  type        = object({ vpc_id = string, private_subnets = list(string) })
}

variable "client_group" {
  description = "The one security group that may reach the stores."
  type        = string
}

variable "database" {
  description = "The PostgreSQL instance."
  type        = object({ class = string, multi_az = bool, backup_days = number })
}

variable "cache_node" {
  description = "The ElastiCache node type, or null for none."
  type        = string
  default     = null
}

variable "qdrant_url" {
  description = "The Qdrant server, or null to keep the index in PostgreSQL."
  type        = string

  validation {
    condition     = var.qdrant_url == null || can(regex("^https?://[^/@]+:[0-9]+/?$", var.qdrant_url))
    error_message = "Write it as https://HOST:6333, with its port and no password."
  }
}

variable "checkpoint" {
  description = "A published one, or null."
  type        = object({ version = string, sha256 = string })

  validation {
    condition     = var.checkpoint == null || try(var.checkpoint.version == substr(regex("^[0-9a-f]{64}$", var.checkpoint.sha256), 0, 12), false)
    error_message = "The version and checksum are not of one checkpoint. Copy the line that `hintgate checkpoints publish` prints."
  }
}

variable "settings" {
  description = "The operator's own."
  type        = map(string)

  validation {
    condition     = !anytrue([for name in keys(var.settings) : can(regex("(_KEY|_SECRET|(WEBHOOK|DATABASE|REDIS)_URL)$", name))])
    error_message = "Keys, secrets, and webhook and store addresses would be in plain view. Move them to `secrets`."
  }
}

variable "secrets" {
  description = "The operator's own."
  type        = map(string)
  sensitive   = true
}

variable "protected" {
  description = "Against deletion."
  type        = bool
}
