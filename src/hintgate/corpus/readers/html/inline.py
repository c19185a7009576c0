"""Turns the markup within a line into plain text: links, raised text, symbols and form fields."""

import re
from contextlib import suppress
from urllib.parse import urldefrag, urljoin

import lxml.etree

from hintgate.corpus.readers.html.elements import (
    HEADINGS,
    INLINE,
    Element,
    append_text,
    block_of,
    is_inside,
    replace_with,
    text_of,
)
from hintgate.corpus.readers.typography import address_after, in_font, lowered, raised

_SHIFTED = re.compile(r"vertical-align\s*:\s*(sup|sub)", re.IGNORECASE)
# As editors and financial filings write it: smaller text, moved up.
_MOVED_UP = re.compile(r"(?<![-\w])top\s*:\s*-[.\d]*[1-9]|vertical-align\s*:\s*(?:text-)?top", re.I)
_SMALLER = re.compile(r"font-size\s*:\s*(?:[5-8]\d(?:\.\d+)?%|0?\.[5-8]\d*em|[4-7](?:\.\d+)?pt|sm)")
_CLASS_RULE = re.compile(r"(?:span)?\.([\w-]+)")
_FONT = re.compile(r"font-family\s*:\s*[\"']?([\w ]+)", re.IGNORECASE)
_NO_VALUE = ("hidden", "password", "submit", "button", "reset", "image", "file", "search")
_BASE_CHARS = 500


def base_address(root: Element) -> str:
    """The page's own address, if it states one."""
    stated = [*root.xpath("//link[@rel='canonical']/@href")[:1], *root.xpath("//base/@href")[:1]]
    base = ""
    for address in stated:
        with suppress(ValueError):
            base = urljoin(base, address.strip())
    return base if len(base) <= _BASE_CHARS else ""


def apply_styles(root: Element) -> None:
    """Mark what CSS raises or lowers as `sup` or `sub`, and read symbol fonts."""
    shifts = {"superscript": "sup", "subscript": "sub"}
    for sheet in root.iter("style"):
        for rule in (sheet.text or "").split("}"):
            selectors, _, declarations = rule.rpartition("{")
            if shift := _SHIFTED.search(declarations):
                classes = (_CLASS_RULE.fullmatch(part.strip()) for part in selectors.split(","))
                shifts |= {name[1]: shift[1].lower() for name in classes if name}
    for element in root.xpath("//*[@style or @class or @face]"):
        if element.tag not in INLINE:
            continue
        style = element.get("style", "")
        font = _FONT.search(style)
        if element.text and (face := font[1] if font else element.get("face")):
            with suppress(ValueError):  # lxml takes no control characters
                element.text = in_font(element.text, face)
        tags = [shifts[name] for name in element.get("class", "").split() if name in shifts]
        tags += [tag.lower() for tag in _SHIFTED.findall(style)]
        tags += ["sup"] if _MOVED_UP.search(style) and _SMALLER.search(style) else []
        if tags and not element.xpath("ancestor::sup|ancestor::sub|.//sup|.//sub"):
            shifted = element.makeelement(tags[0])
            shifted.text, shifted[:] = element.text, list(element)
            element.text, element[:] = None, [shifted]


def write_fields(root: Element) -> None:
    """Show what a form's fields hold."""
    for field in list(root.iter("input", "select")):
        kind, text = field.get("type", "").lower(), ""
        if field.tag == "select":
            text = ", ".join(map(text_of, field.xpath(".//option[@selected]")))
        elif kind in ("checkbox", "radio"):
            ticked, block = field.get("checked") is not None, block_of(field)
            alone = field.getprevious() is None and field.getnext() is None
            if alone and block.tag == "td" and not text_of(block):
                text = "Yes" if ticked else "No"
            elif "toggle" not in field.get("class", "") or is_inside(field, "form", "td"):
                text = "[x]" if ticked else "[ ]"  # the others only fold a menu
        elif kind not in _NO_VALUE:
            text = field.get("value", "")
        replace_with(field, f" {text} ")


def write_addresses(root: Element, base: str) -> None:
    for link in root.xpath("//a[@href]"):
        address, after = link.get("href").strip(), link.getnext()
        continues = after is not None and not link.tail and after.get("href") == link.get("href")
        if continues or address[:1] in ("", "#") or is_inside(link, "pre", *HEADINGS):
            continue
        with suppress(ValueError):
            address = urljoin(base or "https:", address)
            if address.startswith("https:///") or (
                "#" in address and urldefrag(address)[0] == base
            ):
                continue
            if not (text := text_of(link)) and (text := " ".join(link.xpath("img/@alt")).strip()):
                append_text(link, text)
            if text:
                _follow(link, address_after(text, address))


def flatten(root: Element) -> None:
    """Leave only blocks and their text."""
    for span in root.xpath("//span[following-sibling::node()[1][self::span]]"):
        after = span.getnext()
        shifted = span.xpath(".//sup|.//sub") or after.xpath(".//sup|.//sub")
        if (
            not shifted
            and span.text_content()[-1:].isdigit()
            and after.text_content()[:1].isdigit()
        ):
            span.tail = " "  # a style sheet may part them, and two figures must not become a third
    lxml.etree.strip_tags(root, "form", *INLINE)
    for element in reversed(list(root.iter("sup", "sub"))):
        _write_shifted(element)
    lxml.etree.strip_tags(root, "sup", "sub")


def _follow(link: Element, text: str) -> None:
    """Put text after the link's last words, which may be in a block inside it."""
    while len(link) and link[-1].tag in ("p", "div") and not (link[-1].tail or "").strip():
        link = link[-1]
    if is_inside(link, "sup", "sub") or link.find("sup") is not None:
        outer = next(link.iterancestors("sup", "sub"), link)
        outer.tail = text + (outer.tail or "")
    else:
        append_text(link, text)


def _write_shifted(element: Element) -> None:
    previous, following = element.getprevious(), element.getnext()
    text, after = element.text_content(), element.tail or ""
    before = element.getparent().text if previous is None else previous.tail
    tag = element.tag
    if previous is not None and previous.tag == tag and not before and "[" not in text:
        append_text(previous, text, "part")  # one power, written in several pieces
        previous.tail, element.tail, text = after, None, ""
    elif tag == "sub":
        text = lowered(before or ("" if previous is None else previous.text_content()), text, after)
    elif after.strip() in ("/", "⁄") and following is not None and following.tag == "sub":
        text = f" {text}"  # a fraction
    else:
        text = raised(before or "", text, after)
    element.text, element[:] = text, []
