"""A source's files, with the attributes that the manifests in and above it give them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Self

from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.readers.files import READER_VERSION
from hintgate.corpus.sources.local import Source, is_manifest, manifest_among
from hintgate.corpus.sources.manifest import Manifest, Rule, matches
from hintgate.errors import InvalidInput
from hintgate.text.digest import digest


@dataclass(frozen=True)
class Stamp:
    """A file's fingerprint, by which a sync tells whether it has changed."""

    content: str
    reading: str = ""
    """A hash of all else that its document depends on."""
    restricted: tuple[str, ...] = ()
    """Which of its groups and dates a manifest gave."""

    @classmethod
    def parse(cls, text: str | None) -> Self:
        content, reading, *restricted = *(text or "").split(), "", ""
        return cls(content, reading, tuple(filter(None, restricted)))

    def __str__(self) -> str:
        return " ".join([self.content, self.reading, *self.restricted])


@dataclass(frozen=True)
class _PlacedManifest:
    manifest: Manifest
    top: Source
    prefix: str
    """The path from `top` to the folder."""


@dataclass(frozen=True)
class Folder:
    source: Source
    whole: bool
    """False for a file that was named on its own."""
    names: list[str]
    problems: list[InvalidInput]
    applied: list[str]
    """The patterns that excluded something."""
    _manifests: list[_PlacedManifest]
    _listed: list[str]
    """The source's files before any was excluded."""
    _contents: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source, whole: bool, exclude: Sequence[str] = ()) -> Self:
        listing = source.list()
        excluded = {
            pattern: {name for name in listing.names if matches(name, pattern)}
            for pattern in exclude
        }
        absent = {name for matched in excluded.values() for name in matched}
        names = [name for name in listing.names if name not in absent or is_manifest(name)]
        own = manifest_among(names, source.address) if whole else []
        places = [*source.manifests_above(), *((source, name, "") for name in own)]
        manifests = [
            _PlacedManifest(Manifest.parse(top.read(name), f"{name} in {top.address}"), top, prefix)
            for top, name, prefix in places
        ]
        files = [name for name in names if not is_manifest(name)]
        applied = [pattern for pattern in exclude if excluded[pattern]]
        return cls(source, whole, files, listing.problems, applied, manifests, listing.names)

    def attributes(self, name: str) -> Attributes:
        layers = (placed.manifest.attributes(placed.prefix + name) for placed in self._manifests)
        return reduce(partial(access.combined, name=name), layers, Attributes())

    def content_stamp(self, name: str) -> str:
        if name not in self._contents:
            self._contents[name] = digest(self.source.stamp(name))
        return self._contents[name]

    def stamp(self, name: str) -> Stamp:
        attributes = self.attributes(name)
        limits = access.restrictions(access.effective_attributes(Attributes(), attributes, name))
        reading = digest(repr(attributes.stated()), str(READER_VERSION))
        return Stamp(self.content_stamp(name), reading, tuple(limits))

    @cached_property
    def unmatched(self) -> list[Rule]:
        """The rules that match no file at all below their manifest."""
        rules = []
        for placed in self._manifests:
            names = self._listed if placed.top is self.source else placed.top.list().names
            rules += placed.manifest.unmatched(names)
        return rules
