resource "aws_security_group" "stores" {
  name        = "${var.name}-stores"
  description = "PostgreSQL and the cache"
  vpc_id      = var.network.vpc_id
}

resource "aws_vpc_security_group_ingress_rule" "stores" {
  for_each                     = { PostgreSQL = 5432, Valkey = 6379 }
  security_group_id            = aws_security_group.stores.id
  description                  = each.key
  ip_protocol                  = "tcp"
  from_port                    = each.value
  to_port                      = each.value
  referenced_security_group_id = var.client_group
}

resource "aws_db_subnet_group" "this" {
  name       = var.name
  subnet_ids = var.network.private_subnets
}

resource "aws_db_parameter_group" "this" {
  name   = var.name
  family = "postgres17"

  parameter {
    name         = "rds.force_ssl"
    value        = "1"
    apply_method = "pending-reboot"
  }
}

resource "random_password" "database" {
  length  = 40
  special = false
}

resource "random_id" "last_snapshot" {
  byte_length = 4
  prefix      = "${var.name}-last-"
}

resource "aws_db_instance" "this" {
  #checkov:skip=CKV_AWS_157:A standby doubles the price, so only the small tier has none.
  #checkov:skip=CKV_AWS_161:Hintgate signs in with a password from Secrets Manager.
  #checkov:skip=CKV_AWS_118:The standard metrics are enough for a database this lightly used.
  #checkov:skip=CKV_AWS_353:Its queries are few and fixed, and the standard metrics show when it is short of anything.
  #checkov:skip=CKV_AWS_129:PostgreSQL's log can quote questions and documents, so it is not copied.
  identifier                 = var.name
  engine                     = "postgres"
  engine_version             = "17" # each of whose releases has pgvector 0.8 or later
  auto_minor_version_upgrade = true
  instance_class             = var.database.class
  multi_az                   = var.database.multi_az
  parameter_group_name       = aws_db_parameter_group.this.name

  db_name                = "hintgate"
  username               = "hintgate" # the master user, who may create the extension
  password               = random_password.database.result
  db_subnet_group_name   = aws_db_subnet_group.this.name
  vpc_security_group_ids = [aws_security_group.stores.id]
  publicly_accessible    = false

  storage_type          = "gp3"
  allocated_storage     = 20
  max_allocated_storage = 500
  storage_encrypted     = true
  kms_key_id            = aws_kms_key.this.arn

  backup_retention_period   = var.database.backup_days # for point-in-time recovery
  copy_tags_to_snapshot     = true
  deletion_protection       = var.protected
  final_snapshot_identifier = random_id.last_snapshot.hex
}
