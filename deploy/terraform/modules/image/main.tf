# A repository, and the image of this checkout in it unless the operator names another.

variable "name" {
  description = "Starts the name of the repository."
  type        = string
}

variable "given" {
  description = "The operator's own image, or null."
  type        = string
}

variable "multilingual" {
  description = "Whether the image is to hold that embedder."
  type        = bool
}

variable "protected" {
  description = "Against deletion."
  type        = bool
}

data "aws_region" "this" {}

locals {
  root  = abspath("${path.module}/../../../..")
  fetch = var.multilingual ? "--multilingual" : ""
  sources = var.given != null ? [] : concat(
    ["deploy/Dockerfile", "pyproject.toml", "README.md", "LICENSE", "NOTICE"],
    [for file in fileset("${local.root}/src", "**") : "src/${file}" if !strcontains(file, "__pycache__")],
  )
  tag = substr(sha256(jsonencode([local.fetch, { for file in local.sources : file => filesha256("${local.root}/${file}") }])), 0, 16)
}

# It is there even when `given` is, which may be one of its earlier tags.
resource "aws_ecr_repository" "this" {
  #checkov:skip=CKV_AWS_136:The image holds nothing but the published code and models.
  name                 = "${var.name}-built"
  image_tag_mutability = "IMMUTABLE"
  force_delete         = !var.protected

  image_scanning_configuration {
    scan_on_push = true
  }
}

resource "terraform_data" "build" {
  count            = var.given == null ? 1 : 0
  triggers_replace = "${aws_ecr_repository.this.repository_url}:${local.tag}"

  provisioner "local-exec" {
    working_dir = local.root
    interpreter = ["bash"]
    command     = "deploy/push-image"
    environment = { IMAGE = self.triggers_replace, FETCH = local.fetch, AWS_REGION = data.aws_region.this.region }
  }
}

output "uri" {
  description = "Known only once the image is there."
  value       = coalesce(var.given, "${aws_ecr_repository.this.repository_url}:${local.tag}")
  depends_on  = [terraform_data.build]
}
