"""What proposes hints and drafts: the local models, or a hosted chat model."""
