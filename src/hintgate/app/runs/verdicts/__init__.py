"""Reviewers' verdicts on drafts, kept so that a wrong one is not released again."""
