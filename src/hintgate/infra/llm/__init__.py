"""Models behind an API: Bedrock, Anthropic, and servers that speak OpenAI's. All import slowly."""
