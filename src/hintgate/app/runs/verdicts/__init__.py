"""What reviewers have found drafts to be, so that a wrong one is not released again."""
