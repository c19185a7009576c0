"""Outlook's .msg files, with the messages forwarded inside them. Bcc is never read."""

import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import Any

from compressed_rtf import decompress

from hintgate.corpus.readers.charsets import code_page, decoded
from hintgate.corpus.readers.compound_files import damaged, open_compound_file
from hintgate.corpus.readers.html.reader import read_html
from hintgate.corpus.readers.mail import eml
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.rich_text.rtf import read_rtf

# Properties, by their numbers in [MS-OXPROPS].
_CLASS, _SUBJECT, _SENT, _CC, _TO = 0x001A, 0x0037, 0x0039, 0x0E03, 0x0E04
_SENDER, _SENDER_ADDRESS, _SENDER_SMTP = 0x0C1A, 0x0C1F, 0x5D01
_BODY, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_BODY_CODE_PAGE, _CODE_PAGE = 0x3FDE, 0x3FFD
_FILE_NAMES = (0x3707, 0x3704, 0x3001)
_PROPERTIES, _FORWARDED = "__properties_version1.0", "__substg1.0_3701000d"
_DAY_ZERO = datetime(1601, 1, 1, tzinfo=UTC)


def read_outlook(outline: Outline, content: bytes) -> None:
    with open_compound_file(content, outline.name) as container:
        if not container.exists(_PROPERTIES):
            raise damaged(outline.name)
        message = _Item(outline, container, container.root, header_bytes=32)
        if message.text(_CLASS).lower() in ("ipm.note.smime", "ipm.note.secure"):
            raise eml.encrypted(outline)
        attachments: list[str] = []
        _add_message(outline, message, attachments, forwarded=False)
    eml.warn_of_attachments(outline, attachments)


class _Item:
    """A message or an attachment, with its properties."""

    def __init__(self, outline: Outline, container: Any, entry: Any, header_bytes: int) -> None:
        self._outline, self._container = outline, container
        self._entries = entry.kids_dict
        fixed = self._stream(_PROPERTIES)[header_bytes:]
        records = struct.iter_unpack("<HH4xQ", fixed[: len(fixed) // 16 * 16])
        self.numbers: dict[int, int] = {
            key: number & 0xFFFFFFFF if kind == 3 else number for kind, key, number in records
        }

    def binary(self, key: int) -> bytes:
        return self._stream(f"__substg1.0_{key:04x}0102")

    def text(self, key: int) -> str:
        if wide := self._stream(f"__substg1.0_{key:04x}001f"):
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        narrow = self._stream(f"__substg1.0_{key:04x}001e").rstrip(b"\0")
        return decoded(self._outline, narrow, self.charset(_CODE_PAGE))

    def charset(self, key: int) -> str | None:
        page = self.numbers.get(key) or self.numbers.get(_BODY_CODE_PAGE)
        return code_page(page) if page else None

    def children(self, prefix: str, header_bytes: int) -> Iterator["_Item"]:
        for name in sorted(name for name in self._entries if name.startswith(prefix)):
            yield _Item(self._outline, self._container, self._entries[name], header_bytes)

    def _stream(self, name: str) -> bytes:
        if (entry := self._entries.get(name)) is None or not entry.size:
            return b""
        # By its sectors, as a search by name goes through every entry.
        return bytes(self._container._open(entry.isectStart, entry.size).read())


def _add_message(outline: Outline, message: _Item, attachments: list[str], forwarded: bool) -> None:
    address = message.text(_SENDER_SMTP) or message.text(_SENDER_ADDRESS)
    sent = message.numbers.get(_SENT)
    headers = {
        "Subject": message.text(_SUBJECT),
        "From": message.text(_SENDER) + f" <{address}>" * ("@" in address),
        "To": message.text(_TO).replace(";", ","),
        "Cc": message.text(_CC).replace(";", ","),
        "Date": format_datetime(_DAY_ZERO + timedelta(seconds=sent // 10**7)) if sent else "",
    }
    eml.add_headers(outline, headers, forwarded)
    if not message.text(_CLASS).lower().startswith(("ipm.note", "ipm.post", "report")):
        outline.warnings.append("Fields other than those of an e-mail message were left out.")
    html = decoded(outline, message.binary(_HTML).rstrip(b"\0"), message.charset(_BODY_CODE_PAGE))
    if html := html or message.text(_HTML):
        read_html(outline, html)
    elif rtf := message.binary(_RTF):
        read_rtf(outline, decompress(rtf))
    else:
        eml.add_plain_text(outline, message.text(_BODY))
    for attachment in message.children("__attach_", header_bytes=8):
        inner = next(attachment.children(_FORWARDED, header_bytes=24), None)
        if inner and inner.numbers:
            _add_message(outline, inner, attachments, forwarded=True)
        else:
            attachments.append(next(filter(None, map(attachment.text, _FILE_NAMES)), "unnamed"))
