"""What every step of reading HTML needs to know about elements."""

from collections.abc import Iterator
from typing import Any

from hintgate.corpus.readers.outline import tidy

Element = Any

INLINE = frozenset(
    """
    a abbr b bdi big cite code data em font i ins kbd label mark nobr q ruby samp small span strong
    time tt u var wbr
    """.split()  # noqa: SIM905
)
HEADINGS = {f"h{level}": level for level in range(1, 8)}  # h7 is a paragraph all in bold


def text_of(element: Element, without: tuple[str, ...] = ()) -> str:
    """The words on one line, with a space where a block starts or ends."""

    def pieces(node: Element) -> Iterator[str]:
        yield node.text or "" if isinstance(node.tag, str) else ""
        for child in node:
            gap = "" if child.tag in INLINE or child.tag in ("sup", "sub") else " "
            if child.tag not in without:
                yield from (gap, *pieces(child), gap)
            yield child.tail or ""

    return tidy("".join(pieces(element)))


def replace_with(element: Element, text: str) -> None:
    """Put text in the element's place. Removing it would copy its neighbours' text each time."""
    element.clear(keep_tail=True)
    element.tag, element.text = "data", text


def append_text(element: Element, text: str, tag: str = "data") -> None:
    element.append(child := element.makeelement(tag))
    child.text = text


def block_of(element: Element) -> Element:
    """The nearest element around this one that is not part of a line."""
    inline = INLINE | {"sup", "sub"}
    return next((outer for outer in element.iterancestors() if outer.tag not in inline), element)


def is_inside(element: Element, *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None
