"""The policy that needs no key: hints from the gap, and answers that quote."""
