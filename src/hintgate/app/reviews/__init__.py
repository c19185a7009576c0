"""Reviews: doubtful drafts and what people decide about them."""
