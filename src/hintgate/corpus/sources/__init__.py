"""Where files come from, and what a manifest says of them."""
