"""Puts words in the place of icons, so that a tick and a cross do not both read as nothing."""

import re
from collections.abc import Callable
from functools import cache

from hintgate.corpus.readers.html.elements import (
    HEADINGS,
    Element,
    append_text,
    block_of,
    is_inside,
    replace_with,
    text_of,
)
from hintgate.corpus.readers.outline import tidy

UNNAMED = "(picture)"

# The parts of the names that icon sets give to their ticks and crosses.
_MARKS = {
    **dict.fromkeys(("check", "checkmark", "tick", "done", "ok", "yes"), "Yes"),
    **dict.fromkeys(("times", "xmark", "x", "cross", "close", "cancel", "clear", "no"), "No"),
    **dict.fromkeys(("ban", "remove"), "No"),
}
_SETS = frozenset(
    """
    bi bx bxs codicon dashicons el fa feather fi glyphicon heroicon i ic ico icon icons ion la
    lucide mdi octicon ph pi ri tabler ti uil
    """.split()  # noqa: SIM905
)
_VARIANTS = frozenset(
    """
    alt big black blue bold box circle fill filled gray green grey heavy large lg line mark o
    outline outlined red round rounded sign sm small solid square white
    """.split()  # noqa: SIM905
)
_NAMING = ("class", "data-icon", "data-lucide", "data-feather", "data-testid", "icon", "name")
_LIGATURES = re.compile(r"material-(?:icons|symbols)|google-symbols|^(?:mat|md)-icon ")
_ICON_CLASS = re.compile(r"icon|emoji|emoticon|(?:^| )(?:fa|bi|mdi|bx|ti|pi|ri|la)-", re.I)
_FOR_SCREEN_READERS = re.compile(r"sr-only|visually-?hidden|screen-?reader|show-for-sr", re.I)
_PRIVATE_USE = re.compile(r"[\ue000-\uf8ff]")
_NO_NAME = re.compile(r".*\.(?:png|gif|jpe?g|svg|webp)|icon|image", re.IGNORECASE)
_INVISIBLE_STYLE = re.compile(
    r"(?<![-\w])(?:visibility\s*:\s*(?:hidden|collapse)|opacity\s*:\s*0(?:\.0+)?(?![.\d]))", re.I
)
_INVISIBLE_CLASSES = frozenset({"invisible", "opacity-0"})
_WRAPPERS = 3
_LABEL_CHARS = 120
_ICON_PIXELS = 48


def name_icons(root: Element, holds_data: Callable[[Element], bool]) -> int:
    """Name the icons that say something. Returns how many cells hold only a nameless one."""
    holds_data, words_in = cache(holds_data), cache(text_of)
    labels = {element.get("id"): element for element in root.xpath("//*[@id][not(*)][text()]")}
    icons = [element for element in root.iter("{*}*") if _is_icon(element)]
    found = [(icon, _label(icon, labels), _mark(icon)) for icon in icons if _is_visible(icon)]
    for icon in icons:
        if len(icon) or (icon.text or "").strip():  # a drawing, a ligature or a glyph
            icon.set("role", "img")
            icon.text, icon[:] = " ", []
    spoken = {
        block_of(element)
        for element in root.xpath("//*[@class][text()]")
        if _FOR_SCREEN_READERS.search(element.get("class"))
    }
    nameless, named = set(), []
    for icon, label, mark in found:
        cell = _data_cell(icon, holds_data)
        block = block_of(icon)
        around = words_in(block)
        repeats = label and f"{around[: len(label) + 1].lower()} ".startswith(f"{label.lower()} ")
        is_control = cell is not None and is_inside(icon, "button") and words_in(cell)
        if block in spoken or repeats or is_control:
            continue
        if cell is None and not _says_something(icon, label, mark, bool(around)):
            continue
        if name := label or mark:
            named.append((icon, f" ({name}) " if around and name[0].isalnum() else f" {name} "))
        elif cell is not None and not _is_spacer(icon):
            nameless.add(cell)
    for icon, text in named:
        replace_with(icon, text)
    for cell in root.xpath("//td[@class or @title or @aria-label][not(normalize-space())]"):
        name = cell.get("aria-label") or _meaning(cell.get("class", ""), bare=True)
        if (name := name or cell.get("title")) and _is_visible(cell):
            append_text(cell, name if holds_data(_table_of(cell)) else "")
    blank = [cell for cell in nameless if not text_of(cell)]
    for cell in blank:
        append_text(cell, UNNAMED)
    return len(blank)


def _is_icon(element: Element) -> bool:
    tag = element.tag
    if tag in ("img", "svg"):
        return not is_inside(element, "svg")
    if len(element) or not (tag in ("i", "span", "em", "div") or tag.endswith("-icon")):
        return False
    if _PRIVATE_USE.sub("", element.text or "").strip():
        return bool(_LIGATURES.search(f"{tag} {element.get('class', '')}"))
    return bool(element.attrib) and not is_inside(element, "svg")


def _is_visible(icon: Element) -> bool:
    """Only the icon and its own wrappers count: a whole section may be hidden just to fade in."""
    element = icon
    for _ in range(_WRAPPERS):
        by_class = _INVISIBLE_CLASSES.intersection(element.get("class", "").split())
        if by_class or _INVISIBLE_STYLE.search(element.get("style", "")):
            return False
        outer = element.getparent()
        alone = element.getprevious() is None and element.getnext() is None
        if outer is None or not alone or f"{outer.text or ''}{element.tail or ''}".strip():
            break
        element = outer
    return True


def _label(icon: Element, labels: dict[str, Element]) -> str:
    """What the page calls the icon, on the icon itself or on a wrapper that holds nothing else."""
    names = [icon.get("aria-label"), icon.get("alt"), icon.findtext("title"), icon.get("title")]
    names += [labels[id_].text for id_ in icon.get("aria-labelledby", "").split() if id_ in labels]
    wrapper = icon.getparent()
    alone = icon.getprevious() is None and icon.getnext() is None
    if alone and not f"{wrapper.text or ''}{icon.tail or ''}".strip():
        names += [wrapper.get("aria-label"), wrapper.get("title")]
    short = (tidy(name) for name in names if name and len(name) <= _LABEL_CHARS)
    return next((name for name in short if name and not _NO_NAME.fullmatch(name)), "")


def _mark(icon: Element) -> str:
    """Yes or No, if the icon's class, ligature or file is that of a tick or a cross."""
    names = " ".join(icon.get(attribute, "") for attribute in _NAMING)
    files = [icon.get("src", ""), *(use.get("href") or use.get("xlink:href", "") for use in icon)]
    stems = (re.split(r"[/#]", file[-200:].partition("?")[0])[-1].split(".")[0] for file in files)
    drawn = icon.tag not in ("span", "div") or "icon" in names or is_inside(icon, "td")
    own = " ".join(stem for stem in stems if len(stem) > 1)
    ligature = f"icon-{(icon.text or '').strip()}"
    return _meaning(f"{ligature} {names}", bare=drawn) or _meaning(own, bare=True)


def _meaning(names: str, bare: bool) -> str:
    """`bare` accepts a name such as `check` that does not say which set of icons it is from."""
    meanings = set()
    for name in re.sub(r"(?<=[a-z])(?=[A-Z])", "-", names).lower().split():
        parts = re.findall(r"[a-z]+", name)
        own = [part for part in parts if part not in _SETS and part not in _VARIANTS]
        if len(own) == 1 and own[0] in _MARKS:
            from_a_set = not _SETS.isdisjoint(parts)
            # Such as no-icon, x-small, col-2x and clear, which style something else.
            styles = (parts[0] in ("no", "x") and len(parts) > 1) or re.search(r"\dx", name)
            if not styles and (from_a_set or (bare and name != "clear")):
                meanings.add(_MARKS[own[0]])
    return meanings.pop() if len(meanings) == 1 else ""


def _says_something(icon: Element, label: str, mark: str, beside_text: bool) -> bool:
    """Whether an icon outside a table is content. Photographs, logos and controls are not."""
    if is_inside(icon, "button", "a", "summary", *HEADINGS):
        return False
    if mark or _meaning(label.replace(" ", "-"), bare=True):
        return True
    small = 0 < _pixels(icon) <= _ICON_PIXELS or _ICON_CLASS.search(icon.get("class", ""))
    listed = is_inside(icon, "li", "dd") and len(label.split()) <= 3
    return bool(label) and (
        not any(map(str.isalnum, label)) or listed or bool(small and beside_text)
    )


def _is_spacer(icon: Element) -> bool:
    if icon.tag in ("span", "div", "em"):
        return not (_ICON_CLASS.search(icon.get("class", "")) or icon.get("role") == "img")
    return 0 < _pixels(icon) < 4 or bool(re.search(r"spacer|blank", icon.get("src", "")[-40:]))


def _pixels(icon: Element) -> int:
    sizes = (re.match(r"[0-9]{1,5}", icon.get(side, "")) for side in ("width", "height"))
    return min((int(size[0]) for size in sizes if size), default=0)


def _data_cell(icon: Element, holds_data: Callable[[Element], bool]) -> Element | None:
    cell = next(icon.iterancestors("td", "th"), None)
    return cell if cell is not None and holds_data(_table_of(cell)) else None


def _table_of(cell: Element) -> Element:
    return next(cell.iterancestors("table"), cell)
