"""Opens the ZIP archive that a Word, PowerPoint or Excel file is."""

import io
import posixpath
from typing import Any, NamedTuple
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

import lxml.etree

from hintgate.corpus import limits
from hintgate.errors import InvalidInput, TooLarge

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


class Relation(NamedTuple):
    kind: str
    target: str
    """A member of the archive, or an address outside it."""


def open_package(content: bytes, name: str) -> ZipFile:
    """The archive, if it is within the limit. Python reads no more than a member's stated size."""
    if content.startswith(COMPOUND_FILE):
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


def relations(package: ZipFile, part: str = "") -> dict[str, Relation]:
    """What a part refers to, by id. Without a part, what the archive itself does."""
    folder, name = posixpath.split(part)
    try:
        listed = parse_xml(package.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    except KeyError:
        return {}
    found = {}
    for entry in listed.iter("{*}Relationship"):
        target = entry.get("Target", "")
        if entry.get("TargetMode") != "External":
            target = posixpath.normpath(posixpath.join("/", folder, unquote(target))).lstrip("/")
        found[entry.get("Id")] = Relation(entry.get("Type", "").rpartition("/")[2], target)
    return found
