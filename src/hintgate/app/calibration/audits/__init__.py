"""Audits: a uniform sample of drafts, judged without sight of the gate's decision."""
