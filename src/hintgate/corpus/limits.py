"""How large a file may be. Each limit is checked before the work that it bounds."""

from hintgate.errors import TooLarge

MAX_FILE_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_TEXT_CHARS = 50_000_000
MAX_PAGES = 5000
MAX_OCR_PAGES = 500
MAX_ROWS = 500_000
MAX_CELLS = 20_000_000


def require_within(count: int, limit: int, name: str, what: str) -> None:
    if count > limit:
        raise TooLarge(f"{name} has more than {limit:,} {what}.", "Split it up.")


def require_file_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_FILE_BYTES >> 20} MB.", "Split it up.")
