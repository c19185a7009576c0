locals {
  functions = {
    # Longer than the gateway waits, so that a slow request still finishes its writes.
    api = {
      timeout  = 120
      schedule = "rate(5 minutes)" # keeps one warm
      queue    = ["sqs:SendMessage"]
      hints    = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Scan", "dynamodb:BatchWriteItem"] # an erasure clears it
    }
    worker = {
      timeout  = 900
      schedule = "rate(1 minute)" # deadlines, webhooks, retention, and whatever a crash left
      queue    = ["sqs:SendMessage", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
      hints    = ["dynamodb:GetItem", "dynamodb:PutItem"]
    }
  }

  # Lambda attaches a function to the VPC in the function's role. Its code gets no such right.
  networking = [
    "ec2:AssignPrivateIpAddresses", "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets", "ec2:UnassignPrivateIpAddresses",
  ]
}

module "role" {
  source   = "../modules/role"
  for_each = local.functions
  name     = "${var.name}-${each.key}"
  service  = "lambda.amazonaws.com"
  allowed = concat(module.foundation.service.allowed, [
    module.foundation.logging,
    { Action = each.value.queue, Resource = [aws_sqs_queue.work.arn] },
    { Action = each.value.hints, Resource = [aws_dynamodb_table.hints.arn] },
    { Action = local.networking, Resource = ["*"], Condition = { Null = { "lambda:SourceFunctionArn" = "true" } } },
  ])
}

resource "aws_lambda_function" "this" {
  #checkov:skip=CKV_AWS_50:Hintgate's traces go to an OpenTelemetry collector.
  #checkov:skip=CKV_AWS_115:A new account cannot reserve any. The gateway and the queue's mapping set the limits.
  #checkov:skip=CKV_AWS_116:The queue has the dead letters, and a scheduled event is followed by the next.
  #checkov:skip=CKV_AWS_173:The environment holds no secret.
  #checkov:skip=CKV_AWS_272:Code signing does not cover images.
  for_each      = local.functions
  function_name = "${var.name}-${each.key}"
  description   = "With version ${module.foundation.service.revision} of its secret"
  role          = module.role[each.key].arn
  package_type  = "Image"
  image_uri     = module.image.uri
  architectures = ["x86_64"]
  memory_size   = 3008 # the most that a new account may ask for, which brings nearly two cores
  timeout       = each.value.timeout

  image_config {
    entry_point = ["/opt/hintgate/venv/bin/python", "-m", "awslambdaric"]
    command     = ["hintgate.app.serverless.handlers.${each.key}"]
  }

  environment {
    variables = merge(
      {
        HINTGATE_PUBLIC_URL      = aws_apigatewayv2_api.this.api_endpoint
        HINTGATE_CONCURRENT_RUNS = "8"
      },
      module.foundation.service.settings,
      { HINTGATE_SQS_URL = aws_sqs_queue.work.url, HINTGATE_HINT_TABLE = aws_dynamodb_table.hints.name },
    )
  }

  vpc_config {
    subnet_ids         = module.network.private_subnets
    security_group_ids = [module.network.service_group]
  }

  logging_config {
    log_format = "Text" # the lines are JSON already, and must stay as they are to count as metrics
    log_group  = module.foundation.log_group
  }
}

resource "aws_lambda_event_source_mapping" "work" {
  event_source_arn = aws_sqs_queue.work.arn
  function_name    = aws_lambda_function.this["worker"].arn

  scaling_config {
    maximum_concurrency = 3 # the smallest database takes about 80 connections
  }
}

resource "aws_cloudwatch_event_rule" "schedule" {
  for_each            = local.functions
  name                = "${var.name}-${each.key}"
  schedule_expression = each.value.schedule
}

resource "aws_cloudwatch_event_target" "schedule" {
  for_each = local.functions
  rule     = aws_cloudwatch_event_rule.schedule[each.key].name
  arn      = aws_lambda_function.this[each.key].arn
}

resource "aws_lambda_permission" "schedule" {
  for_each      = local.functions
  function_name = aws_lambda_function.this[each.key].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.schedule[each.key].arn
}

resource "aws_lambda_function_event_invoke_config" "schedule" {
  for_each                     = local.functions
  function_name                = aws_lambda_function.this[each.key].function_name
  maximum_retry_attempts       = 0
  maximum_event_age_in_seconds = 60
}
