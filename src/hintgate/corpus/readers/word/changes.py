"""Leaves in a part of a Word file only what shows with all tracked changes accepted."""

from collections.abc import Callable

import lxml.etree

from hintgate.corpus.readers.word.markup import Element, W, find, is_on, replace, text_of, value
from hintgate.corpus.readers.word.styles import Styles, settings_of

_WRAPPERS = ("ins", "moveTo", "sdt", "sdtContent", "smartTag", "customXml", "dir", "bdo")
_UNSEEN = ("del", "moveFrom", "sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr", "proofErr", "rt")
_FIELD_PARTS = (f"{W}fldChar", f"{W}instrText", f"{W}rPr")


def keep_visible(root: Element, styles: Styles, warn: Callable[[str], None]) -> None:
    for choices in reversed(root.findall(".//{*}AlternateContent")):
        replace(choices, _chosen(choices))
    for mark in root.findall(f".//{W}trPr/{W}del") + root.findall(f".//{W}tcPr/{W}cellDel"):
        replace(mark.getparent().getparent())
    for mark in filter(is_on, root.findall(f".//{W}sdtPr/{W}showingPlcHdr")):
        for run in mark.getparent().getparent().findall(f".//{W}r"):
            replace(run)  # the prompt of a field that is not filled in
    if next(root.iter(f"{W}commentReference"), None) is not None:
        warn("Comments were left out.")
    unended = []
    for paragraph in list(root.iter(f"{W}p")):
        inherited = styles.run_settings(value(paragraph, "pPr/pStyle"))
        mark = inherited | settings_of(find(paragraph, "pPr"))
        if "del" in mark or "moveFrom" in mark or is_on(mark.get("vanish")):
            unended.append((paragraph, "del" in mark or "moveFrom" in mark))
    lxml.etree.strip_elements(root, *(W + name for name in (*_UNSEEN, "commentReference")))
    lxml.etree.strip_tags(root, *(W + name for name in _WRAPPERS))
    for ruby in root.findall(f".//{W}r/{W}ruby"):  # furigana: the word is kept, its sound is not
        replace(ruby, ruby.findall(f"{W}rubyBase/{W}r/{W}t"))
    if _remove_hidden(root, styles):
        warn("Hidden text was left out.")
    _join_unended(unended)


def _chosen(choices: Element) -> list[Element]:
    """One copy of what is written twice, the second time for older programs."""
    newer, older = choices.find("{*}Choice"), choices.find("{*}Fallback")
    for telling in ("txbxContent", "drawing", "oMath"):
        for option in (newer, older):
            if option is not None and option.find(f".//{{*}}{telling}") is not None:
                return list(option)
    return next((list(option) for option in (older, newer) if option is not None), [])


def _remove_hidden(root: Element, styles: Styles) -> bool:
    had_text = False
    for paragraph in list(root.iter(f"{W}p")):
        inherited = styles.run_settings(value(paragraph, "pPr/pStyle"))
        for run in paragraph.findall(f"{W}r") + paragraph.findall(f"*/{W}r"):
            settings = inherited | styles.run_settings(value(run, "rPr/rStyle")) | settings_of(run)
            if is_on(settings.get("vanish")):
                had_text |= bool(text_of(run).strip())
                run[:] = [child for child in run if child.tag in _FIELD_PARTS]
    return had_text


def _join_unended(unended: list[tuple[Element, bool]]) -> None:
    """Run a paragraph whose end was deleted into the next. It takes no number of its own."""
    for paragraph, deleted in reversed(unended):
        following = next(paragraph.itersiblings(f"{W}p", f"{W}tbl"), None)
        content = [child for child in paragraph if child.tag != f"{W}pPr"]
        if following is not None and following.tag == f"{W}p":
            if deleted or not text_of(paragraph).strip():
                following[:0] = content
                replace(paragraph)
        elif not text_of(paragraph).strip():
            paragraph[:] = content
