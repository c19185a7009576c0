"""Opens the ZIP archive that a Word, PowerPoint or Excel file is."""

import io
from typing import Any
from zipfile import BadZipFile, ZipFile

import lxml.etree

from hintgate.corpus import limits
from hintgate.errors import InvalidInput, TooLarge

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def open_package(content: bytes, name: str) -> ZipFile:
    """The archive, if it is within the limit. Python reads no more than a member's stated size."""
    if content.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise InvalidInput(f"{name} is protected by a password.", "Save a copy without one.")
        cause = f"{name} is in the Office format of before 2007."
        raise InvalidInput(cause, "Open it and save it again.")
    try:
        package = ZipFile(io.BytesIO(content))
    except BadZipFile:
        cause = f"{name} is damaged, or is not what its extension says."
        raise InvalidInput(cause, "Save or copy it again.") from None
    if sum(member.file_size for member in package.infolist()) > limits.MAX_UNPACKED_BYTES:
        megabytes = limits.MAX_UNPACKED_BYTES >> 20
        raise TooLarge(f"{name} unpacks to more than {megabytes:,} MB.", "Split it up.")
    return package


def parse_xml(xml: bytes) -> Any:
    return lxml.etree.fromstring(xml, lxml.etree.XMLParser(resolve_entities=False, huge_tree=True))
