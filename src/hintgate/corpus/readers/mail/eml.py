"""E-mail messages, with those forwarded inside them. Bcc is never read."""

import base64
import re
from collections.abc import Mapping, Sequence
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import Header, decode_header
from email.message import Message
from typing import cast

from hintgate.corpus.readers.charsets import decoded
from hintgate.corpus.readers.html.reader import read_html
from hintgate.corpus.readers.outline import Outline, tidy
from hintgate.errors import InvalidInput

_SHOWN = ("Subject", "From", "To", "Cc", "Date")
_MAX_HEADER_CHARS = 20_000
_ATTACHMENTS_NAMED = 20
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_SIGNATURES = ("pkcs7-signature", "x-pkcs7-signature", "pgp-signature")


def read_mail(outline: Outline, content: bytes) -> None:
    message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip())
    if not any(name in message for name in (*_SHOWN, "Content-Type")):
        cause = f"{outline.name} is not an e-mail message: it has no headers."
        raise InvalidInput(cause, "Save it again from the mail program.")
    if message.get_content_type() in _ENCRYPTED:
        raise encrypted(outline)
    attachments: list[str] = []
    _add_message(outline, message, attachments, forwarded=False)
    warn_of_attachments(outline, attachments)


def encrypted(outline: Outline) -> InvalidInput:
    cause = f"{outline.name} is encrypted, or sealed inside its signature."
    return InvalidInput(cause, "Open it, and save it as PDF or text.")


def add_headers(outline: Outline, headers: Mapping[str, str], forwarded: bool) -> None:
    subject = tidy(headers["Subject"])
    if forwarded:
        outline.heading(0, subject or "Forwarded message")
    else:
        outline.title = subject or outline.stem
    fields = (f"{name}: {text}" for name in _SHOWN if (text := tidy(headers[name])))
    outline.add("row", "; ".join(fields))


def add_plain_text(outline: Outline, text: str) -> None:
    for paragraph in re.split(r"\n[ \t>]*\n", re.sub(r"\r\n?", "\n", text)):
        outline.add("paragraph", paragraph)


def warn_of_attachments(outline: Outline, names: Sequence[str]) -> None:
    if names:
        named = ", ".join(tidy(name)[:100] for name in names[:_ATTACHMENTS_NAMED])
        more = f" and {len(names) - _ATTACHMENTS_NAMED} more" * (len(names) > _ATTACHMENTS_NAMED)
        outline.warnings.append(f"Attachments were left out: {named}{more}.")
    outline.warnings[:] = dict.fromkeys(outline.warnings)


def _add_message(
    outline: Outline, message: Message, attachments: list[str], forwarded: bool
) -> None:
    saved_page = message.get_content_subtype() == "related" and not (
        "To" in message or "@" in str(message["From"])
    )
    if forwarded or not saved_page:
        headers = {name: _header_text(outline, message[name] or "") for name in _SHOWN}
        add_headers(outline, headers, forwarded)
    _add_part(outline, message, attachments)
    outline.close(0)


def _add_part(outline: Outline, part: Message, attachments: list[str]) -> None:
    kind = part.get_content_type()
    children = cast(list[Message], part.get_payload()) if part.is_multipart() else []
    if part.defects and kind.startswith("multipart/"):
        outline.warnings.append("The message is cut short or damaged: text may be missing.")
    if kind in ("message/rfc822", "message/global") and children:
        message = children[0]
        if str(part["Content-Transfer-Encoding"]).strip().lower() == "base64":
            message = message_from_bytes(base64.b64decode(str(message.get_payload())))
        _add_message(outline, message, attachments, forwarded=True)
    elif kind == "multipart/alternative" and children:
        _add_part(outline, max(reversed(children), key=_richness), attachments)
    elif kind.startswith("multipart/") and children:
        for child in children:
            _add_part(outline, child, attachments)
    elif kind in ("text/html", "text/plain") and not _is_attached(part):
        content = cast(bytes, part.get_payload(decode=True))
        text = decoded(outline, content, part.get_content_charset())
        if kind == "text/html":
            read_html(outline, text)
        elif str(part.get_param("format")).lower() == "flowed":
            add_plain_text(outline, _unflowed(text, str(part.get_param("delsp")).lower() == "yes"))
        else:
            add_plain_text(outline, text)
    elif part.get_content_subtype() not in _SIGNATURES:
        attachments.append(_header_text(outline, part.get_filename() or kind))


def _is_attached(part: Message) -> bool:
    return part.get_content_disposition() == "attachment" or bool(part.get_filename())


def _richness(part: Message) -> int:
    """Which of several forms of one text to read: HTML keeps its tables and links."""
    if part.is_multipart():
        return max(map(_richness, cast(list[Message], part.get_payload())), default=0)
    filled = bool(cast(bytes, part.get_payload(decode=True)).strip())
    return {"text/html": 2, "text/plain": 1}.get(part.get_content_type(), 0) * filled


def _header_text(outline: Outline, header: str | Header) -> str:
    if isinstance(header, Header):  # it has bytes beyond ASCII, and may have encoded words too
        header = decoded(outline, b"".join(raw for raw, _ in decode_header(header)), None)
    elif "\x1b$" in header:
        header = decoded(outline, header.encode(), None)
    if len(header) > _MAX_HEADER_CHARS:
        outline.warnings.append("The end of a very long header was left out.")
    header = re.sub(r"\r?\n", "", header[:_MAX_HEADER_CHARS])
    try:
        words = decode_header(header)
    except HeaderParseError:
        return header
    return "".join(_word_text(outline, word, charset) for word, charset in words)


def _word_text(outline: Outline, word: str | bytes, charset: str | None) -> str:
    if isinstance(word, str):
        return word
    return decoded(outline, word, charset) if charset else word.decode("raw-unicode-escape")


def _unflowed(text: str, drops_space: bool) -> str:
    """Join the lines that end in a space, as RFC 3676 has it."""
    pieces, open_quotes = [], None
    for line in text.splitlines():
        words = line.lstrip(">")
        quotes, words = line[: len(line) - len(words)], words.removeprefix(" ")
        if quotes != open_quotes:
            pieces.append(f"\n{quotes} ")
        open_quotes = quotes if words.endswith(" ") and words != "-- " else None
        pieces.append(words.removesuffix(" ") if drops_space else words)
    return "".join(pieces)
