"""Has a hosted model write labelled questions from a collection."""
