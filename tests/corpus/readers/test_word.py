"""Word."""

import docx
from docx.oxml import parse_xml

from hintgate.corpus.readers.files import read
from tests.reading import cited, saved, texts

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:v="urn:schemas-microsoft-com:vml" '
    'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
)


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def box(text):
    return f"<w:txbxContent><w:p>{run(text)}</w:p></w:txbxContent>"


def word_file(*blocks):
    document = docx.Document()
    for block in reversed(list(parse_xml(f"<w:body {NAMESPACES}>{''.join(blocks)}</w:body>"))):
        document.element.body.insert(0, block)
    return saved(document)


def test_word_headings_lists_and_tables():
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Leave", 1)
    own = document.styles.add_style("Firm Section", 1)
    own.base_style = document.styles["Heading 2"]
    document.add_paragraph("Booking", own)
    for step in ("Ask <first> & *wait*.", "Then book."):
        document.add_paragraph(step, "List Number")
    table = document.add_table(3, 3)
    for row, cells in zip(table.rows, ["Site Grade Days", "Oslo A 25", "x B 30"], strict=True):
        for cell, text in zip(row.cells, cells.split(), strict=True):
            cell.text = text.strip("x")
    table.cell(1, 0).merge(table.cell(2, 0))
    assert read("a.docx", saved(document)).documents[0].title == "Handbook"
    assert cited("a.DOCX", saved(document)) == [
        ("Leave > Booking", "1. Ask <first> & *wait*.\n2. Then book."),
        ("Leave > Booking", "Site: Oslo; Grade: A; Days: 25"),
        ("Leave > Booking", "Site: Oslo; Grade: B; Days: 30"),
    ]


def test_tracked_insertions_are_kept_and_deletions_dropped():
    changes = (
        f"<w:p>{run('Leave is ')}<w:del><w:r><w:delText>20</w:delText></w:r></w:del>"
        f"<w:ins>{run('25')}</w:ins>{run(' days.')}<w:moveFrom>{run('Moved.')}</w:moveFrom></w:p>"
        f"<w:p><w:moveTo>{run('Moved.')}</w:moveTo></w:p>"
    )
    assert texts("a.docx", word_file(changes)) == ["Leave is 25 days.", "Moved."]


def test_text_boxes_content_controls_and_fields_are_read_once():
    modern = "<w:drawing><wps:wsp><wps:txbx>{}</wps:txbx></wps:wsp></w:drawing>".format
    older = "<w:pict><v:shape><v:textbox>{}</v:textbox></v:shape></w:pict>".format
    both = (
        f'<mc:AlternateContent><mc:Choice Requires="wps">{modern(box("Both."))}</mc:Choice>'
        f"<mc:Fallback>{older(box('Both.'))}</mc:Fallback></mc:AlternateContent>"
    )
    content = word_file(
        *(
            f"<w:p><w:r>{drawing}</w:r></w:p>"
            for drawing in (both, modern(box("New.")), older(box("Old.")))
        ),
        f"<w:sdt><w:sdtContent><w:p>{run('Block.')}</w:p></w:sdtContent></w:sdt>",
        f"<w:p>{run('Owner: ')}<w:sdt><w:sdtContent>{run('Ada')}</w:sdtContent></w:sdt></w:p>",
        f'<w:p>{run("Due ")}<w:fldSimple w:instr="DATE">{run("1 May")}</w:fldSimple></w:p>',
    )
    assert texts("a.docx", content) == [
        "Both.",
        "New.",
        "Old.",
        "Block.",
        "Owner: Ada",
        "Due 1 May",
    ]


def test_furigana_check_boxes_equations_and_hidden_text():
    w14 = 'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
    math = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
    control = "<w:sdt><w:sdtPr>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>".format
    ruby = f"<w:ruby><w:rt>{run('ゆう')}</w:rt><w:rubyBase>{run('有給')}</w:rubyBase></w:ruby>"
    paragraphs = [
        f"<w:r>{ruby}</w:r>{run('休暇です。')}",
        control(f"<w14:checkbox {w14}/>", run("☒")) + run(" Approved"),
        f"{run('Rate is ')}<m:oMath {math}><m:r><m:t>2x</m:t></m:r></m:oMath>",
        f"{run('Seen.')}<w:r><w:rPr><w:vanish/></w:rPr><w:t>Hidden.</w:t></w:r>",
        control("<w:showingPlcHdr/>", run("Click here.")),
    ]
    content = word_file(*(f"<w:p>{paragraph}</w:p>" for paragraph in paragraphs))
    assert texts("a.docx", content) == ["有給休暇です。", "☒ Approved", "Rate is 2x", "Seen."]
