"""The parts of a Word file, and small tools for their XML."""

import re
from collections.abc import Iterable
from copy import deepcopy
from typing import Any
from zipfile import ZipFile

import lxml.etree

from hintgate.corpus.readers.packages import parse_xml, relations

Element = Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"

_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


class Part:
    """A member of the archive, such as the body or a header. A missing one is empty."""

    def __init__(self, package: ZipFile, name: str) -> None:
        self._package = package
        self.name = name
        self.relations = relations(package, name)

    def content(self) -> bytes:
        """The XML, with the names of the Strict format changed to the usual ones."""
        try:
            xml = self._package.read(self.name)
        except KeyError:
            return b"<missing/>"
        return _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", xml)

    def parse(self) -> Element:
        return parse_xml(self.content())

    def target(self, relation_id: str | None) -> str:
        relation = self.relations.get(relation_id or "")
        return relation.target if relation else ""

    def sibling(self, name: str) -> "Part":
        return Part(self._package, name)

    def related(self, kind: str, usual_name: str = "") -> "Part":
        names = (relation.target for relation in self.relations.values() if relation.kind == kind)
        return self.sibling(next(names, usual_name or f"word/{kind}.xml"))


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find(W + path.replace("/", f"/{W}"))


def value(element: Element | None, path: str) -> str | None:
    found = find(element, path)
    return None if found is None else str(found.get(f"{W}val", ""))


def integer(element: Element | None, path: str) -> int | None:
    text = value(element, path) or ""
    return int(text) if re.fullmatch(r"-?[0-9]{1,10}", text) else None


def is_on(setting: Element | None) -> bool:
    return setting is not None and setting.get(f"{W}val") not in ("0", "false", "off")


def text_of(element: Element) -> str:
    return "".join(node.text or "" for node in element.iter(f"{W}t"))


def new(name: str, *children: Element, **attributes: str) -> Element:
    element = lxml.etree.Element(W + name, {W + key: text for key, text in attributes.items()})
    element.extend(children)
    return element


def new_text(text: str) -> Element:
    element = new("t")
    element.text = text
    return element


def new_run(text: str, bold: bool = False) -> Element:
    run = new("r", new("rPr", new("b"))) if bold else new("r")
    for at, line in enumerate(text.split("\n")):
        run.extend([new("br"), new_text(line)] if at else [new_text(line)])
    return run


def is_bold(paragraph: Element) -> bool:
    runs = [run for run in paragraph.iter(f"{W}r") if text_of(run).strip()]
    return bool(runs) and all(is_on(find(run, "rPr/b")) for run in runs)


def replace(element: Element, others: Iterable[Element] = ()) -> None:
    """Put the others in the element's place, or just remove it."""
    if (parent := element.getparent()) is not None:
        for other in list(others):
            element.addprevious(other)
        parent.remove(element)


def split_run(run: Element) -> None:
    """Give each thing in the run a run of its own, set in the same way."""
    if len(content := [child for child in run if child.tag != f"{W}rPr"]) > 1:
        properties = run.findall(f"{W}rPr")
        replace(run, [new("r", *deepcopy(properties), child) for child in content])
