"""The items of HTML lists, numbered as a browser numbers them."""

import re
from collections.abc import Iterator

from hintgate.corpus.readers.html.elements import Element, text_of
from hintgate.corpus.readers.outline import tidy
from hintgate.corpus.readers.typography import numeral

_NAMED_STYLE = re.compile(r"(lower|upper)-?(alpha|latin|roman)")


def item_lines(element: Element) -> Iterator[str]:
    numbers = item_numbers(element)
    if loose := tidy(element.text or ""):
        yield loose
    for item in element:
        if item.tag in ("ul", "ol"):
            yield from item_lines(item)
            yield item.tail or ""
            continue
        if text := f"{text_of(item, without=('ul', 'ol'))} {item.tail or ''}".strip():
            yield f"{numbers.get(item, '-')} {text}"
        for nested in item.iter("ul", "ol"):
            if next(nested.iterancestors("ul", "ol")) is element:
                yield from item_lines(nested)


def item_numbers(element: Element) -> dict[Element, str]:
    """Each item's number, such as `3.` or `b.`, if the list has numbers."""
    items = element.findall("li") if element.tag == "ol" else []
    step = 1 if element.get("reversed") is None else -1
    number = _integer(element, "start", 1 if step == 1 else len(items))
    numbers, style = {}, _style(element)
    for item in items:
        number = _integer(item, "value", number)
        numbers[item] = f"{numeral(number, _style(item) or style)}."
        number += step
    return numbers


def _style(element: Element) -> str:
    if named := _NAMED_STYLE.search(f"{element.get('style', '')} {element.get('class', '')}"):
        letter = "i" if named[2] == "roman" else "a"
        return letter.upper() if named[1] == "upper" else letter
    return str(element.get("type", ""))


def _integer(element: Element, attribute: str, default: int) -> int:
    match = re.match(r"\s*(-?[0-9]{1,9})", element.get(attribute, ""))
    return int(match[1]) if match else default
