output "service" {
  description = "For the API and the workers. A new `revision` means that they must start again."
  value = {
    allowed  = concat(local.starting.service, [local.keeping_documents], local.invoking)
    revision = aws_secretsmanager_secret_version.this["service"].version_id
    settings = merge(local.for_all, local.chosen, local.index, {
      HINTGATE_SECRET_ID        = aws_secretsmanager_secret.this["service"].arn
      HINTGATE_DOCUMENTS_S3_URI = "s3://${aws_s3_bucket.this.bucket}/documents"
    })
  }

  precondition {
    condition     = contains(["ap-northeast-1", "ap-northeast-3"], local.region) || !anytrue([for model in local.models : startswith(model, "jp.")])
    error_message = "The jp. models are offered only in Tokyo and Osaka. Give HINTGATE_HINT_MODEL and HINTGATE_ANSWER_MODEL in `settings`."
  }

  precondition {
    condition     = !anytrue([for model in local.models : startswith(model, "arn:")])
    error_message = "The policy is made from the models' ids. Give those, not ARNs."
  }
}

output "scorer" {
  description = "The same for a served scorer, which reaches no store."
  value = {
    allowed  = local.starting.scorer
    revision = aws_secretsmanager_secret_version.this["scorer"].version_id
    settings = merge(local.for_all, { HINTGATE_SECRET_ID = aws_secretsmanager_secret.this["scorer"].arn })
  }
}

output "logging" {
  description = "The statement that allows writing to the log group."
  value = {
    Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
    Resource = ["${aws_cloudwatch_log_group.this.arn}:*"]
  }
}

output "log_group" {
  description = "Of all the service's processes."
  value       = aws_cloudwatch_log_group.this.name
}

output "key_arn" {
  description = "For whatever else a tier stores."
  value       = aws_kms_key.this.arn
}

output "secret_arn" {
  description = "Of the service's secret settings."
  value       = aws_secretsmanager_secret.this["service"].arn
}

output "checkpoints_uri" {
  description = "Where checkpoints are published."
  value       = local.checkpoints_uri
}
