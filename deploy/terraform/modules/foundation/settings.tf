resource "random_password" "admin" {
  length  = 48
  special = false
}

resource "random_password" "scorer" {
  length  = 48
  special = false
}

# Never rotated with the others: the credentials of saved sources are encrypted with it.
resource "random_password" "sources" {
  length  = 48
  special = false
}

locals {
  checkpoints_uri = "s3://${aws_s3_bucket.this.bucket}/checkpoints"

  for_all = merge(
    { HINTGATE_AWS_REGION = local.region, HINTGATE_LOG_FORMAT = "emf" },
    var.checkpoint == null ? {} : {
      HINTGATE_CHECKPOINT_S3_URI = "${local.checkpoints_uri}/${var.checkpoint.version}"
      HINTGATE_CHECKPOINT_SHA256 = var.checkpoint.sha256
    },
  )

  index = var.qdrant_url == null ? {} : { HINTGATE_QDRANT_URL = var.qdrant_url }

  # Named here, though they are the defaults, so that the policy allows what is called.
  bedrock_models = {
    HINTGATE_HINT_MODEL   = "jp.anthropic.claude-haiku-5-5"
    HINTGATE_ANSWER_MODEL = "jp.anthropic.claude-sonnet-5-5"
  }
  policy = lookup(var.settings, "HINTGATE_POLICY", "bedrock")
  chosen = merge(
    { HINTGATE_POLICY = local.policy },
    { for name, model in local.bedrock_models : name => model if local.policy == "bedrock" },
    var.settings,
  )

  secrets = {
    service = merge(
      {
        HINTGATE_ADMIN_KEY     = random_password.admin.result
        HINTGATE_SCORER_SECRET = random_password.scorer.result
        HINTGATE_SOURCE_KEY    = random_password.sources.result
        HINTGATE_DATABASE_URL  = "postgresql://hintgate:${random_password.database.result}@${aws_db_instance.this.endpoint}/hintgate?sslmode=require"
      },
      {
        for cache in aws_elasticache_replication_group.this :
        "HINTGATE_REDIS_URL" => "rediss://:${random_password.cache.result}@${cache.primary_endpoint_address}:6379"
      },
      var.secrets,
    )
    scorer = { HINTGATE_SCORER_SECRET = random_password.scorer.result }
  }
}

resource "aws_secretsmanager_secret" "this" {
  #checkov:skip=CKV2_AWS_57:A process reads it once, so Terraform rotates it and restarts them.
  for_each    = toset(["service", "scorer"])
  name_prefix = "${var.name}-${each.key}-"
  kms_key_id  = aws_kms_key.this.arn
}

resource "aws_secretsmanager_secret_version" "this" {
  for_each      = aws_secretsmanager_secret.this
  secret_id     = each.value.id
  secret_string = jsonencode(local.secrets[each.key])
}
