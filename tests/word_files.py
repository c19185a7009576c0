"""Builds Word files from pieces of their XML."""

import io
from zipfile import ZipFile

_OPEN = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_OPEN}/officeDocument/2006/relationships"
_LIST = f"{_OPEN}/package/2006/relationships"
_PREFIXES = {
    "w": f"{_OPEN}/wordprocessingml/2006/main",
    "r": _RELATIONS,
    "m": f"{_OPEN}/officeDocument/2006/math",
    "mc": f"{_OPEN}/markup-compatibility/2006",
    "a": f"{_OPEN}/drawingml/2006/main",
    "c": f"{_OPEN}/drawingml/2006/chart",
    "dgm": f"{_OPEN}/drawingml/2006/diagram",
    "wp": f"{_OPEN}/drawingml/2006/wordprocessingDrawing",
    "v": "urn:schemas-microsoft-com:vml",
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
}
NAMESPACES = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _PREFIXES.items())


def run(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*pieces, style=None, settings=""):
    named = f'<w:pStyle w:val="{style}"/>' if style else ""
    runs = "".join(piece if piece.startswith("<") else run(piece) for piece in pieces)
    return f"<w:p><w:pPr>{named}{settings}</w:pPr>{runs}</w:p>"


def table(*rows):
    def cell(content):
        return f"<w:tc>{content if content.startswith('<w:p>') else paragraph(content)}</w:tc>"

    header = "<w:trPr><w:tblHeader/></w:trPr>" if len(rows) > 2 else ""
    lines = (header * (row is rows[0]) + "".join(map(cell, row)) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{line}</w:tr>" for line in lines) + "</w:tbl>"


def field(instruction, *shown):
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    result = mark("separate") + "".join(map(run, shown)) if shown else ""
    return (
        f"{mark('begin')}<w:r><w:instrText> {instruction} </w:instrText></w:r>{result}{mark('end')}"
    )


def word_file(*blocks, links=None, strict=False, **parts):
    """Each of `parts`, such as `styles` or `header1`, has its name as its id."""
    relation = f'<Relationship Id="{{0}}" Type="{_RELATIONS}/{{0}}" Target="{{1}}" {{2}}/>'.format
    listed = [relation(name, f"{name}.xml", "") for name in parts]
    listed += [relation(*link, 'TargetMode="External"') for link in (links or {}).items()]
    namespaces = NAMESPACES
    for name in ("wordprocessingml", "officeDocument") if strict else ():
        namespaces = namespaces.replace(
            f"{_OPEN}/{name}/2006", f"http://purl.oclc.org/ooxml/{name}"
        )
    with ZipFile(file := io.BytesIO(), "w") as package:
        for name, xml in {"document": f"<w:body>{''.join(blocks)}</w:body>", **parts}.items():
            package.writestr(f"word/{name}.xml", f"<w:{name} {namespaces}>{xml}</w:{name}>")
        package.writestr(
            "word/_rels/document.xml.rels",
            f'<Relationships xmlns="{_LIST}">{"".join(listed)}</Relationships>',
        )
    return file.getvalue()
