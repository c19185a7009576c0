mock_provider "aws" {
  source = "../mocks"
}

override_resource {
  target = aws_sqs_queue.dead_letters
  values = { arn = "arn:aws:sqs:ap-northeast-1:123456789012:dead" }
}

override_resource {
  target = aws_lambda_function.this["api"]
  values = { arn = "arn:aws:lambda:ap-northeast-1:123456789012:function:api" }
}

variables {
  image       = "123456789012.dkr.ecr.ap-northeast-1.amazonaws.com/hintgate:1"
  alarm_email = "owner@example.com"
  secrets     = { HINTGATE_QDRANT_API_KEY = "not-in-view" }
  checkpoint  = { version = "aaaaaaaaaaaa", sha256 = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" }
}

run "an_image_that_can_change_under_its_name_is_refused" {
  command = plan
  variables {
    image = "123456789012.dkr.ecr.ap-northeast-1.amazonaws.com/hintgate:latest"
  }
  expect_failures = [var.image]
}

run "a_qdrant_server_is_kept_with_the_smaller_database" {
  variables {
    qdrant_url = "https://qdrant.example:6333"
  }

  assert {
    condition     = aws_lambda_function.this["api"].environment[0].variables.HINTGATE_QDRANT_URL == var.qdrant_url && local.database_class == "db.t4g.micro"
    error_message = "A deployment with a Qdrant server must stay as it is."
  }
}

run "applied" {
  assert {
    condition     = alltrue([for x in aws_lambda_function.this : !contains(keys(x.environment[0].variables), "HINTGATE_QDRANT_URL")])
    error_message = "With no Qdrant server the index must be in PostgreSQL."
  }

  assert {
    condition     = module.monitoring.watched["server-errors"] == "5xx"
    error_message = "The gateway's 5xx, which include the function's, need an alarm."
  }

  assert {
    condition     = alltrue([for x in aws_lambda_function.this : x.vpc_config[0].subnet_ids == toset(module.network.private_subnets)])
    error_message = "The functions must be in the private subnets."
  }

  assert {
    condition     = aws_sqs_queue.work.visibility_timeout_seconds > aws_lambda_function.this["worker"].timeout
    error_message = "A message would come again while its worker is still at it."
  }

  assert {
    condition     = aws_lambda_event_source_mapping.work.event_source_arn == aws_sqs_queue.work.arn && aws_lambda_event_source_mapping.work.function_name == aws_lambda_function.this["worker"].arn
    error_message = "The queue of work must start the worker."
  }

  assert {
    condition     = aws_lambda_function.this["api"].timeout * 1000 > aws_apigatewayv2_integration.api.timeout_milliseconds
    error_message = "A slow request would be killed in the middle of its writes."
  }

  assert {
    condition     = jsondecode(aws_sqs_queue.work.redrive_policy).deadLetterTargetArn == aws_sqs_queue.dead_letters.arn
    error_message = "A message that keeps failing must go to the queue that the alarm watches."
  }

  assert {
    condition     = aws_dynamodb_table.hints.hash_key == "query_hash" && aws_dynamodb_table.hints.ttl[0].attribute_name == "expire_at"
    error_message = "The table is not the one that the hint cache expects."
  }

  assert {
    condition     = aws_cloudwatch_event_rule.schedule["worker"].schedule_expression == "rate(1 minute)"
    error_message = "Recovery and the queue's gauges depend on the worker's schedule."
  }

  assert {
    condition     = alltrue([for x in aws_lambda_function.this : x.environment[0].variables.HINTGATE_CHECKPOINT_S3_URI == "${output.checkpoints}/aaaaaaaaaaaa"])
    error_message = "Both functions must load the published checkpoint."
  }
}
