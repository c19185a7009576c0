"""Compares a folder with what the collection has of it, to find the slips before they do harm."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from hintgate.corpus import access
from hintgate.corpus.attributes import RESTRICTIONS, Attributes
from hintgate.corpus.readers.files import format_of, is_readable, read, stated_attributes
from hintgate.corpus.sources.folders import Folder, Stamp
from hintgate.errors import HintgateError, InvalidInput

_TO_OPEN = 'To open them, state groups: "*" for them, and "*" for a date.'


@dataclass(frozen=True, slots=True)
class Known:
    """A document of the collection."""

    id: str
    part_of: str | None
    source: str | None
    stamp: Stamp
    status: str
    warnings: Sequence[str]
    restrictions: Attributes

    @classmethod
    def of(cls, item: Mapping[str, Any]) -> Self:
        listed = {name: item[name] for name in ("id", "part_of", "source", "status", "warnings")}
        restrictions = Attributes(**{name: item[name] for name in RESTRICTIONS})
        return cls(**listed, stamp=Stamp.parse(item["stamp"]), restrictions=restrictions)

    @property
    def file(self) -> str:
        return self.part_of or self.id


class SyncPlan:
    def __init__(
        self, folder: Folder, known: Mapping[str, Known], encodings: Sequence[str]
    ) -> None:
        self.folder = folder
        self._known = known
        self._encodings = encodings
        self._ours = [one for one in known.values() if one.source == folder.source.address]
        self._present = set(folder.names)
        stored = {one.file for one in self._ours} | known.keys()
        readable = (name for name in folder.names if is_readable(name) or not folder.whole)
        self._new = [name for name in readable if name not in stored]
        self.gone = [one for one in self._ours if folder.whole and one.file not in self._present]
        self.refused: dict[str, InvalidInput] = {}
        """The files that would be opened to more readers, though nobody has said so."""
        self._refuse_uncovered()
        self._refuse_opened()

    @property
    def may_remove(self) -> bool:
        """Not while a file is refused, or the next sync would have forgotten why."""
        return not (self.folder.problems or self.refused)

    def losses(self) -> tuple[int, int]:
        """How many of its documents a sync would lose, and of how many. A move is no loss."""
        rows = defaultdict[str | None, set[str]](set)
        for one in self._ours:
            rows[one.part_of].add(one.id)
        files = [one for one in self._ours if not one.part_of and one.id not in rows]
        row_ids = {one.id for one in self._ours if one.part_of}
        lost = [one for one in files if one.id not in self._present and not self._copies(one)]
        kept = set[str]()
        for name in (name for name in self.folder.names if row_ids and is_readable(name)):
            if format_of(name) == "jsonl":
                kept |= self._rows_kept(name, rows[name])
        return len(lost) + len(row_ids - kept), len(files) + len(row_ids)

    @cached_property
    def moved_from(self) -> set[str]:
        """The folders that no longer exist, and most of whose files are here unchanged."""
        sizes = Counter(one.source for one in self._known.values() if not one.part_of)
        vanished = {old for old in sizes if old and old.startswith("/") and not Path(old).exists()}
        same = Counter(
            one.source
            for one in self._known.values()
            if one.source in vanished and self._content(one.id) == one.stamp.content
        )
        return {old for old in vanished if 2 * same[old] > sizes[old]}

    def wider_copies(self, stored: Container[str]) -> Iterator[Known]:
        """Of these files under other ids, and open to more readers than a manifest now allows."""
        for name, copy in self._under_other_ids:
            replaced = name in stored and copy.id not in stored
            if replaced and access.widens(self.folder.attributes(name), copy.restrictions):
                yield copy

    @cached_property
    def _under_other_ids(self) -> list[tuple[str, Known]]:
        """The same files, as they were ingested from a folder above this one or below it."""
        here = self.folder.source.address
        names = {PurePosixPath(here, name): name for name in self.folder.names}
        others = (one for one in self._known.values() if one.source not in (None, here))
        placed = ((names.get(PurePosixPath(one.source or "", one.id)), one) for one in others)
        return [(name, one) for name, one in placed if name and not one.part_of]

    def _rows_kept(self, name: str, stored: set[str]) -> set[str]:
        """A file that cannot be read whole removes none."""
        before = self._known.get(name)
        if not (before and before.stamp.content == self._content(name)):
            with suppress(HintgateError):
                reading = read(name, self.folder.source.read(name), self._encodings)
                ids = {document.id for document in reading.documents}
                return ids | stored if reading.problems else ids
        return stored

    def _refuse_uncovered(self) -> None:
        for one in self._uncovered:
            if one.file in self._present:
                self.refused[one.file] = InvalidInput(
                    f"{one.file} was restricted by a manifest, and none covers it now.",
                    f"Put back hintgate.yaml or its entry for such files. {_TO_OPEN}",
                )

    def _refuse_opened(self) -> None:
        for name, limits, cause, remedy in self._suspects():
            if name not in self.refused and self._is_wider(name, limits):
                self.refused[name] = InvalidInput(f"{name} was not added: {cause}.", remedy)

    def _suspects(self) -> Iterator[tuple[str, Attributes, str, str]]:
        """New files, each with a restriction that may have been meant for it."""
        restrict = (
            "Restrict it in the manifest, or first remove that with `hintgate documents delete`."
        )
        new = set(self._new)
        for name, one in self._under_other_ids:
            if one.stamp.restricted and name in new:
                yield name, one.restrictions, f"it is the restricted {one.id}", restrict
        moved = set()
        for one in (one for one in self.gone if access.restrictions(one.restrictions)):
            for name in {*self._copies(one), *self._namesakes[PurePosixPath(one.file).name]}:
                moved.add(one.id)
                yield name, one.restrictions, f"it seems to be the restricted {one.file}", restrict
        unexplained = (one for one in self._uncovered if one.id not in moved)
        for one in {repr(one.restrictions): one for one in unexplained}.values():
            cause = f"the manifest no longer covers the restricted {one.file}"
            yield from ((name, one.restrictions, cause, restrict) for name in self._new)
        for rule in self.folder.unmatched if self._new else []:
            cause = f"the manifest restricts {rule.pattern!r}, which matches no file"
            remedy = "If a folder was renamed, correct that entry. Otherwise delete it."
            yield from ((name, rule.attributes, cause, remedy) for name in self._new)

    @cached_property
    def _uncovered(self) -> list[Known]:
        """Those that a manifest restricted, and of which it now says nothing."""
        uncovered = []
        moved = (one for one in self._known.values() if one.source in self.moved_from)
        for one in (*self._ours, *moved):
            if one.stamp.restricted and (self.folder.whole or one.file in self._present):
                with suppress(InvalidInput):  # then the file fails anyway
                    stated = access.restrictions(self.folder.attributes(one.file))
                    uncovered += [one] * any(key not in stated for key in one.stamp.restricted)
        return uncovered

    def _is_wider(self, name: str, limits: Attributes) -> bool:
        with suppress(HintgateError):  # then the file fails anyway
            given = self.folder.attributes(name)
            if access.widens(limits, given):
                own = stated_attributes(name, self.folder.source.read(name), self._encodings)
                return access.widens(limits, access.combined(own, given, name))
        return False

    def _copies(self, one: Known) -> list[str]:
        return self._by_content.get(one.stamp.content, [])

    @cached_property
    def _by_content(self) -> dict[str | None, list[str]]:
        found = defaultdict(list)
        for name in self._new:
            found[self._content(name)].append(name)
        return found

    @cached_property
    def _namesakes(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for name in self._new:
            found[PurePosixPath(name).name].append(name)
        return found

    def _content(self, name: str) -> str | None:
        with suppress(HintgateError):  # it is reported when the file is sent
            return self.folder.content_stamp(name) if name in self._present else None
        return None
