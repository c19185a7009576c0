"""The words of a Word file's text boxes, diagrams, charts and icons, and what has no words."""

import re
from collections import Counter

from hintgate.corpus.readers.charts import add_chart
from hintgate.corpus.readers.html.icons import UNNAMED
from hintgate.corpus.readers.outline import Outline, tidy
from hintgate.corpus.readers.word.conversion import ITEM_STYLE, scratch_outline
from hintgate.corpus.readers.word.markup import (
    Element,
    Part,
    R,
    W,
    new,
    new_run,
    new_text,
    replace,
    text_of,
)

_POINTS = {"pt": 1, "in": 72, "cm": 28.35, "mm": 2.835, "px": 0.75}
_EMU_TO_A_POINT = 12700
_ICON_POINTS = 36
_PICTURE_AREA = 72 * 144  # two square inches, in points. A smaller one is a logo or an ornament
_ICON_NAME = re.compile(r"(?!.*\.\w{3,4}$).{1,60}")  # short, and not the name of a file


class Drawings:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._left_out: Counter[str] = Counter()
        self._read: set[str] = set()

    def write(self, root: Element, part: Part, in_margin: bool) -> None:
        """Put what each drawing says after the paragraph that it is anchored in."""
        self._left_out["Embedded documents"] += len(root.findall(f".//{W}altChunk"))
        filled = {cell for cell in root.iter(f"{W}tc") if any(map(text_of, cell.iterfind(f"{W}p")))}
        for drawing in reversed(list(root.iter(f"{W}drawing", f"{W}pict", f"{W}object"))):
            if (anchor := next(drawing.iterancestors(f"{W}p"), None)) is None:
                replace(drawing)
                continue
            blocks = [block for box in drawing.iter(f"{W}txbxContent") for block in box]
            blocks += self._blocks(drawing, part, in_margin)
            for block in reversed(blocks):
                anchor.addnext(block)
            cell = anchor.getparent()
            alone = cell.tag == f"{W}tc" and cell not in filled and not blocks
            name = "" if in_margin else self._name(drawing, alone)
            replace(drawing, [new_text(f" {name} ")] if name else [])

    def warn(self) -> None:
        for kind, count in self._left_out.items():
            if count:
                self._outline.warnings.append(f"{kind} were left out ({count}).")

    def _blocks(self, drawing: Element, part: Part, in_margin: bool) -> list[Element]:
        texts = []
        for node in drawing.iter("{*}relIds", "{*}chart"):
            is_diagram = node.tag.endswith("relIds")
            name = part.target(node.get(f"{R}dm" if is_diagram else f"{R}id"))
            if name in self._read:
                continue
            self._read.add(name)
            scratch = scratch_outline(self._outline)
            if is_diagram:
                points = part.sibling(name).parse().iterfind(".//{*}p")
                scratch.add("list", "\n".join("".join(point.itertext()) for point in points))
            else:
                add_chart(scratch, part.sibling(name).content())
            texts.append(scratch.finish()[1])
            self._left_out["Diagrams and charts that could not be read"] += not texts[-1]
        for art in drawing.iterfind(".//{*}textpath[@string]"):
            if in_margin:
                self._outline.warnings.append(f'The watermark "{art.get("string")}" was left out.')
            else:
                texts.append(art.get("string"))
        for shape in drawing.iter("{*}txBody"):
            texts += ("".join(line.itertext()) for line in shape.iterfind("{*}p"))
        return [
            new("p", new("pPr", new("pStyle", val=ITEM_STYLE)), new_run(text))
            for text in texts
            if text.strip()
        ]

    def _name(self, drawing: Element, alone_in_cell: bool) -> str:
        """What stands for a picture: an icon's description, or a sign that a cell is not blank."""
        if drawing.tag == f"{W}object":
            self._left_out["Embedded objects"] += 1
            return "(embedded object)"
        if next(drawing.iter("{*}blip", "{*}imagedata"), None) is None:
            return ""
        if drawing.find(".//{*}decorative[@val='1']") is not None:
            return ""
        width, height = _size(drawing)
        stated = drawing.xpath("*/*/@descr|*/*/@title|*/@alt")
        name = next(filter(None, map(tidy, stated)), "")
        if max(width, height) <= _ICON_POINTS and _ICON_NAME.fullmatch(name):
            return name if alone_in_cell else f"({name})"
        self._left_out["Pictures"] += alone_in_cell or width * height >= _PICTURE_AREA
        return UNNAMED if alone_in_cell else ""


def _size(drawing: Element) -> list[float]:
    """The width and the height, in points."""
    if (extent := drawing.find("*/{*}extent")) is not None:
        return [float(extent.get(side) or 0) / _EMU_TO_A_POINT for side in ("cx", "cy")]
    style = ";".join(drawing.xpath("*/@style"))
    sides = (
        re.search(rf"(?<![\w-]){side}: *([0-9]*\.?[0-9]+)(\w*)", style)
        for side in ("width", "height")
    )
    return [float(side[1]) * _POINTS.get(side[2], 1) if side else 0 for side in sides]
