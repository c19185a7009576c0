"""Word documents, as they read with all tracked changes accepted.

Mammoth reads paragraphs, tables and links. What it skips or misreads, such as clause numbers,
notes, equations and drawings, is first written into the paragraphs as ordinary text.
"""

from collections.abc import Iterator
from functools import cache

from hintgate.corpus.readers.outline import Outline, tidy
from hintgate.corpus.readers.packages import open_package
from hintgate.corpus.readers.word.changes import keep_visible
from hintgate.corpus.readers.word.conversion import ITEM_STYLE, add_blocks, scratch_outline
from hintgate.corpus.readers.word.drawings import Drawings
from hintgate.corpus.readers.word.fields import NOTE_MARKS, resolve_fields
from hintgate.corpus.readers.word.markup import (
    Element,
    Part,
    R,
    W,
    find,
    is_bold,
    is_on,
    new,
    new_run,
    replace,
    text_of,
    value,
)
from hintgate.corpus.readers.word.notes import Notes
from hintgate.corpus.readers.word.numbering import BULLET, Numbering
from hintgate.corpus.readers.word.runs import simplify_runs, write_equations
from hintgate.corpus.readers.word.styles import Styles
from hintgate.errors import InvalidInput

_DEEPEST_HEADING = 6


def read_word(outline: Outline, content: bytes) -> None:
    with open_package(content, outline.name) as package:
        _Reader(outline, Part(package, "").related("officeDocument", "word/document.xml")).read()
    outline.warnings[:] = dict.fromkeys(outline.warnings)


class _Reader:
    def __init__(self, outline: Outline, main: Part) -> None:
        self._outline, self._main = outline, main
        self._warn = outline.warnings.append
        self._styles = Styles(main.related("styles").parse())
        self._settings = main.related("settings").parse()
        self._numbering = Numbering(main.related("numbering").parse(), self._styles, self._warn)
        self._drawings = Drawings(outline)
        self._notes_of = cache(self._read_notes)

    def read(self) -> None:
        if (body := find(self._main.parse(), "body")) is None:
            cause = f"{self._outline.name} is damaged, or is not what its extension says."
            raise InvalidInput(cause, "Open it and save it again.")
        margins = list(self._margins(body))
        notes = Notes(body, self._settings, self._note_text)
        self._simplify(body, self._main, notes=notes)
        add_blocks(self._outline, _blocks(body))
        # These come last, so that the document still opens with its title.
        seen = set()
        for place in ("header", "footer"):
            self._outline.move_to(place, new_section=True)
            for name in dict.fromkeys(name for kind, name in margins if kind == place):
                root = (part := self._main.sibling(name)).parse()
                self._simplify(root, part, in_margin=True)
                for block in _blocks(root):
                    if (text := tidy(text_of(block))) not in seen:
                        seen.add(text)
                        add_blocks(self._outline, [block])
        self._drawings.warn()

    def _margins(self, body: Element) -> Iterator[tuple[str, str]]:
        """The headers and footers that show. A section keeps those that it does not replace."""
        even_pages = is_on(find(self._settings, "evenAndOddHeaders"))
        current = {}
        for section in body.iter(f"{W}sectPr"):
            for kind in ("header", "footer"):
                for reference in section.iterfind(f"{W}{kind}Reference"):
                    pages = reference.get(f"{W}type", "default")
                    current[kind, pages] = self._main.target(reference.get(f"{R}id"))
            shown = {"first": is_on(find(section, "titlePg")), "default": True, "even": even_pages}
            yield from ((kind, name) for (kind, pages), name in current.items() if shown.get(pages))

    def _read_notes(self, kind: str) -> dict[str, Element]:
        root = (part := self._main.related(f"{kind}s")).parse()
        self._simplify(root, part)
        return {note.get(f"{W}id"): note for note in root.iterfind(W + kind)}

    def _note_text(self, kind: str, note_id: str) -> str:
        if (note := self._notes_of(kind).get(note_id)) is None:
            self._warn(f"A {kind} is marked in the text, but the file does not hold it.")
            return ""
        add_blocks(scratch := scratch_outline(self._outline), _blocks(note))
        return scratch.finish()[1]

    def _simplify(
        self, root: Element, part: Part, notes: Notes | None = None, in_margin: bool = False
    ) -> None:
        keep_visible(root, self._styles, self._warn)
        self._drawings.write(root, part, in_margin)
        write_equations(root)
        resolve_fields(root, part, self._warn, paged=in_margin)
        for paragraph in list(root.iter(f"{W}p")):
            style = value(paragraph, "pPr/pStyle")
            if self._styles.name(style).startswith("toc "):
                paragraph.clear()
                continue
            level = self._styles.heading_level(style) if notes else None
            simplify_runs(paragraph, self._styles, self._warn)
            label = self._label(paragraph, level is not None)
            if notes:
                notes.write(paragraph, level is not None)
            for unwanted in paragraph.findall(f"{W}pPr") + list(paragraph.iter(*NOTE_MARKS)):
                replace(unwanted)
            if in_margin and paragraph.getparent() is root:  # bold text there heads nothing
                for bold in paragraph.findall(f".//{W}b"):
                    replace(bold)
            if label:
                paragraph.insert(0, new_run(f"{label} ", is_bold(paragraph)))
            if level is not None:
                _set_style(paragraph, f"Heading{min(level + 1, _DEEPEST_HEADING)}")
            elif label or style == ITEM_STYLE:
                _set_style(paragraph, ITEM_STYLE)

    def _label(self, paragraph: Element, is_heading: bool) -> str:
        is_empty = not text_of(paragraph).strip()
        if is_empty and find(paragraph, "pPr/sectPr") is not None:
            return ""  # it only holds a section break, and Word does not count it
        label = self._numbering.label(paragraph, is_heading)
        in_cell = paragraph.getparent().tag == f"{W}tc"
        neighbours = (paragraph.getprevious(), paragraph.getnext())
        alone = in_cell and all(other is None or other.tag != f"{W}p" for other in neighbours)
        if label == BULLET and (is_empty or is_heading or alone):
            return ""
        if label == BULLET and in_cell:
            return "•"  # in the middle of a row, a dash would look like a minus
        return label if alone or is_heading or not is_empty else ""


def _blocks(parent: Element) -> list[Element]:
    return list(parent.iterchildren(f"{W}p", f"{W}tbl"))


def _set_style(paragraph: Element, style: str) -> None:
    paragraph.insert(0, new("pPr", new("pStyle", val=style)))
