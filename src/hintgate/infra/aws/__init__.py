"""The AWS session, and the stores and sources on S3, DynamoDB and SQS."""
