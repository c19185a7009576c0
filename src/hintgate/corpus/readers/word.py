"""Word documents, as they read with all tracked changes accepted."""

import io
from collections.abc import Iterator
from zipfile import ZipFile

import lxml.etree
import mammoth

from hintgate.corpus.readers.html import read_html
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.packages import open_package, parse_xml

_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)),
        "p[style-name^='List Bullet'] => ul > li:fresh",
        "p[style-name^='List Number'] => ol > li:fresh",
        "p[style-name^='toc '] => !",
    ]
)
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_CHECKBOX = "{http://schemas.microsoft.com/office/word/2010/wordml}checkbox"
_BOXES = f".//{_W}txbxContent"
_BODY, _STYLES_PART = "word/document.xml", "word/styles.xml"


def read_word(outline: Outline, content: bytes) -> None:
    with open_package(content, outline.name) as package:
        converted = mammoth.convert_to_html(
            _simplified(package),
            style_map="\n".join([_STYLES, *_outline_styles(package)]),
            include_embedded_style_map=False,
            convert_image=lambda image: [],
        )
    read_html(outline, f"<html><body>{converted.value}</body></html>")


def _outline_styles(package: ZipFile) -> Iterator[str]:
    """Style mappings for custom headings, known by their outline level or by what they extend."""
    styles = parse_xml(package.read(_STYLES_PART)) if _STYLES_PART in package.namelist() else []
    for style in styles:
        level, parent = style.find(f"{_W}pPr/{_W}outlineLvl"), style.find(f"{_W}basedOn")
        number = "" if parent is None else parent.get(f"{_W}val", "").partition("Heading")[2]
        if level is not None:
            number = str(int(level.get(f"{_W}val")) + 1)
        if number in set("12345") and (name := style.get(f"{_W}styleId", "")).isalnum():
            yield f"p.{name} => h{int(number) + 1}:fresh"


def _simplified(package: ZipFile) -> io.BytesIO:
    """A copy with text boxes, fields and equations as ordinary text, since Mammoth skips some."""
    copy = io.BytesIO()
    with ZipFile(copy, "w") as simple:
        for member in package.namelist():
            if member.endswith((".xml", ".rels")):
                xml = package.read(member)
                simple.writestr(member, _unboxed(xml) if member == _BODY else xml)
    return copy


def _unboxed(xml: bytes) -> bytes:
    root = parse_xml(xml)
    for box in reversed(root.findall(_BOXES)):
        # A box is usually written twice, once more for older readers.
        old = next(box.iterancestors(_FALLBACK), None)
        twice = old is not None and len(old.getparent().findall(_BOXES)) > len(old.findall(_BOXES))
        deleted = next(box.iterancestors(f"{_W}del", f"{_W}moveFrom"), None) is not None
        anchor = next(box.iterancestors(f"{_W}p"), None)
        for block in reversed(list(box)):
            box.remove(block)
            if anchor is not None and not twice and not deleted:
                anchor.addnext(block)
    for ruby in root.findall(f".//{_W}ruby"):  # furigana: the word is kept, and its sound is not
        for run in reversed(ruby.findall(f"{_W}rubyBase/{_W}r")):
            ruby.getparent().addnext(run)
    for equation in root.findall(".//{*}oMathPara") + root.findall(".//{*}oMath"):
        equation.addprevious(run := lxml.etree.Element(f"{_W}r"))
        symbols = (node.text or "" for node in equation.iter("{*}t"))
        lxml.etree.SubElement(run, f"{_W}t").text = " ".join(symbols)
        equation.clear()
    hidden = root.findall(f".//{_W}r/{_W}rPr/{_W}vanish")
    for mark in hidden + root.findall(f".//{_W}showingPlcHdr"):
        if mark.get(f"{_W}val") not in ("0", "false"):
            mark.getparent().getparent().clear()  # hidden text, or a field that is not filled in
    # Without its mark a check box is plain text, which shows whether it is ticked.
    lxml.etree.strip_elements(root, _CHECKBOX)
    lxml.etree.strip_tags(root, f"{_W}fldSimple", f"{_W}customXml")
    return bytes(lxml.etree.tostring(root))
