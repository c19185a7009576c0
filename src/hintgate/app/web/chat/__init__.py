"""OpenAI's chat API, so that chat front ends work. A collection is a model."""
