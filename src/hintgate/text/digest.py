"""A short hash of some strings. Stored keys depend on it, so it must never change."""

import hashlib


def digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=16).hexdigest()
