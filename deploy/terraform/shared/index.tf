# Where the small and medium tiers keep their index. Both link to this file.

variable "qdrant_url" {
  description = "A Qdrant server, whose key goes in `secrets`. Left out, the index is in PostgreSQL."
  type        = string
  default     = null
}
