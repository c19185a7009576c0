"""Opens the ZIP archive that a Word, PowerPoint or Excel file is."""

import io
from typing import Any
from zipfile import BadZipFile, ZipFile

import lxml.etree

from hintgate.corpus import limits
from hintgate.errors import InvalidInput, TooLarge

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def open_package(content: bytes, name: str) -> ZipFile:
    """Python reads no more of a member than its stated size, so those sizes can be trusted."""
    if content.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise InvalidInput(f"{name} is protected by a password.", "Save a copy without one.")
        raise InvalidInput(
            f"{name} is in the Office format of before 2007.", "Open it and save it again."
        )
    try:
        package = ZipFile(io.BytesIO(content))
    except BadZipFile:
        raise InvalidInput(
            f"{name} is damaged, or is not what its extension says.", "Save or copy it again."
        ) from None
    if sum(member.file_size for member in package.infolist()) > limits.MAX_UNPACKED_BYTES:
        raise TooLarge(
            f"{name} unpacks to more than {limits.MAX_UNPACKED_BYTES >> 20:,} MB.", "Split it up."
        )
    return package


def parse_xml(xml: bytes) -> Any:
    return lxml.etree.fromstring(xml, lxml.etree.XMLParser(resolve_entities=False, huge_tree=True))
