"""The lines of a slide's text box or table cell, with their numbers, links and raised text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from hintgate.corpus.readers.equations import equation_text
from hintgate.corpus.readers.typography import address_after, in_font, lowered, numeral, raised

Element = Any

_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_BRACKETS = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}
_TICKS = ("✓", "✔", "✗", "✘", "☑", "☒", "☐")
_PRIVATE_USE = re.compile(r"[\ue000-\uf8ff]")


def text_lines(body: Element, part: Any, inherited: Sequence[Element] = ()) -> list[str]:
    """`part` resolves the links, and without it they have no address.

    `inherited` are the list styles that apply where the text has none of its own.
    """
    styles = [*body.iterfind("{*}lstStyle"), *inherited]
    counters: dict[int, tuple[tuple[str, int], int]] = {}
    lines = []
    for paragraph in body.iterfind("{*}p"):
        if not (text := _paragraph_text(paragraph, part)).strip():
            continue
        own = paragraph.find("{*}pPr")
        level = 0 if own is None else int(own.get("lvl", 0))
        bullet = _bullet([own, *(style.find(f"{{*}}lvl{level + 1}pPr") for style in styles)])
        last_scheme, number = counters.get(level, (None, 0))
        counters = {outer: count for outer, count in counters.items() if outer < level}
        if bullet is not None and bullet.tag.endswith("buAutoNum"):
            scheme = bullet.get("type", ""), int(bullet.get("startAt", 1))
            number = number + 1 if scheme == last_scheme else scheme[1]
            counters[level] = scheme, number
            text = f"{_label(scheme[0], number)} {text}"
        elif bullet is not None:
            mark = in_font(bullet.get("char", ""), _typeface(bullet.getparent(), "buFont"))
            text = f"{mark} {text}" if mark in _TICKS else text
        lines.append(text)
    return lines


def link_address(properties: Element | None, part: Any) -> str:
    """Where a click on the run or shape with these properties leads, if out of the deck."""
    link = None if properties is None or part is None else properties.find("{*}hlinkClick")
    relation = None if link is None else part.rels.get(link.get(_RELATION))
    return str(relation.target_ref) if relation is not None and relation.is_external else ""


def _paragraph_text(paragraph: Element, part: Any) -> str:
    pieces = []
    for address, linked in groupby(_runs(paragraph, part), key=lambda run: run[0]):
        words = ""
        for shift, runs in groupby(linked, key=lambda run: run[1]):
            pieces.append((shift, text := "".join(run[2] for run in runs)))
            words += text
        if address and words.strip():
            shift, text = pieces.pop()
            pieces += [(shift, text.rstrip()), (0, address_after(words, address))]
            pieces.append((0, text[len(text.rstrip()) :]))
    texts = ["", *(text for _, text in pieces), ""]
    return "".join(
        (raised if shift > 0 else lowered)(texts[at], text, texts[at + 2]) if shift else text
        for at, (shift, text) in enumerate(pieces)
    )


def _runs(paragraph: Element, part: Any) -> Iterator[tuple[str, int, str]]:
    """Each run's address, whether it is raised (1) or lowered (-1), and its text."""
    for run in paragraph:
        tag, properties = str(run.tag).rpartition("}")[2], run.find("{*}rPr")
        if tag == "br":
            yield "", 0, "\n"
        elif tag == "m":
            yield "", 0, " ".join(map(equation_text, run))
        elif tag in ("r", "fld") and (text := run.findtext("{*}t")):
            if properties is None:
                yield "", 0, text
            elif properties.get("strike", "noStrike") == "noStrike":
                shift = float(properties.get("baseline", "0").rstrip("%"))
                address = link_address(properties, part)
                yield address, (shift > 0) - (shift < 0), _drawn(text, properties)


def _drawn(text: str, properties: Element) -> str:
    symbols = _typeface(properties, "sym")
    text = _PRIVATE_USE.sub(lambda found: in_font(found[0], symbols), text)
    return in_font(text, _typeface(properties, "latin"))


def _typeface(properties: Element, tag: str) -> str:
    font = properties.find(f"{{*}}{tag}")
    return "" if font is None else str(font.get("typeface", ""))


def _bullet(levels: Sequence[Element | None]) -> Element | None:
    kinds = ("{*}buAutoNum", "{*}buChar", "{*}buNone", "{*}buBlip")
    stated = (level for level in levels if level is not None)
    return next((bullet for level in stated for bullet in level.iterchildren(*kinds)), None)


def _label(scheme: str, number: int) -> str:
    form = next((form for end, form in _BRACKETS.items() if scheme.endswith(end)), "{}.")
    return form.format(numeral(number, _NUMERALS.get(scheme[:7], "1")))
