"""Word."""

import docx
import pytest

from hintgate.corpus.readers.files import read
from hintgate.errors import InvalidInput
from tests.reading import cited, saved, texts
from tests.word_files import field, paragraph, run, table, word_file


def box(text):
    return f"<w:txbxContent><w:p>{run(text)}</w:p></w:txbxContent>"


def test_word_headings_lists_and_tables():
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Leave", 1)
    own = document.styles.add_style("Firm Section", 1)
    own.base_style = document.styles["Heading 2"]
    document.add_paragraph("Booking", own)
    for step in ("Ask <first> & *wait*.", "Then book."):
        document.add_paragraph(step, "List Number")
    grid = document.add_table(3, 3)
    for row, cells in zip(grid.rows, ["Site Grade Days", "Oslo A 25", "x B 30"], strict=True):
        for cell, text in zip(row.cells, cells.split(), strict=True):
            cell.text = text.strip("x")
    grid.cell(1, 0).merge(grid.cell(2, 0))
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
    content = word_file(*(f"<w:p>{runs}</w:p>" for runs in paragraphs))
    assert texts("a.docx", content) == ["有給休暇です。", "☒ Approved", "Rate is 2x", "Seen."]


def warnings_of(content):
    return read("a.docx", content).warnings


def note(number, kind="footnote"):
    return f'<w:r><w:{kind}Reference w:id="{number}"/></w:r>'


def notes(*contents, kind="footnote"):
    return "".join(
        f'<w:{kind} w:id="{number}">{paragraph(content)}</w:{kind}>'
        for number, content in enumerate(contents, 2)
    )


def test_a_note_follows_its_sentence_and_joins_no_figure():
    content = word_file(
        paragraph("Bikes", note(2), style="Heading1"),
        paragraph("The grant is $500", note(3), " a year. Ask early.", note(4), " Keep the bill."),
        paragraph("Locks cost 30", note(2, "endnote"), ". Lamps are free."),
        paragraph("Helmets", style="Heading1"),
        footnotes=notes(
            "Also tandems.", "Before tax.", field('HYPERLINK "https://example.com/f"', "Apply")
        ),
        endnotes=notes("In 2031.", kind="endnote"),
    )
    assert cited("a.docx", content)[:3] == [
        ("Bikes", "[Note 1: Also tandems.]"),
        (
            "Bikes",
            "The grant is $500 [2] a year. [Note 2: Before tax.] Ask early. "
            "[Note 3: Apply (https://example.com/f)] Keep the bill.",
        ),
        ("Bikes", "Locks cost 30. [Note i: In 2031.] Lamps are free."),
    ]


def test_notes_in_tables_with_own_marks_and_cited_twice():
    marked = f'<w:bookmarkStart w:id="1" w:name="_Ref1"/>{note(2)}<w:bookmarkEnd w:id="1"/>'
    star = '<w:r><w:footnoteReference w:customMarkFollows="1" w:id="3"/><w:t>*</w:t></w:r>'
    content = word_file(
        table(
            ["Room", "Rate"],
            ["Attic", run("70") + marked],
            ["Loft", run("90") + field(r"NOTEREF _Ref1 \f \h", "1")],
            ["Barn", run("40") + star],
        ),
        footnotes=notes("With tea.", "* Unheated."),
    )
    assert texts("a.docx", content) == [
        "Room: Attic; Rate: 70 [Note 1: With tea.]",
        "Room: Loft; Rate: 90 [Note 1: With tea.]",
        "Room: Barn; Rate: 40 [Note *: Unheated.]",
    ]


def test_links_keep_their_addresses():
    content = word_file(
        paragraph(f'<w:hyperlink r:id="site" w:anchor="top">{run("Map")}</w:hyperlink>'),
        paragraph(field(r'HYPERLINK "https://example.com/a" \l "b" \o "Tip"', "Two ", "runs")),
        paragraph(
            f'<w:fldSimple w:instr="HYPERLINK mailto:a@example.com">{run("Ada")}</w:fldSimple>'
        ),
        paragraph(
            field(r'HYPERLINK \l "_Top"', "Back"),
            '<w:hyperlink w:anchor="z">' + run(" up") + "</w:hyperlink>",
        ),
        links={"site": "https://example.com/map"},
    )
    assert texts("a.docx", content) == [
        "Map (https://example.com/map#top)",
        "Two runs (https://example.com/a#b)",
        "Ada (mailto:a@example.com)",
        "Back up",
    ]


def test_raised_and_lowered_runs():
    styles = (
        '<w:style w:styleId="Up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
        '<w:style w:styleId="Power"><w:basedOn w:val="Up"/></w:style>'
    )
    lifted = '<w:position w:val="6"/>'
    content = word_file(
        paragraph("10", run("3", '<w:rStyle w:val="Power"/>'), " cells"),
        paragraph("$500", run("1", lifted)),
        paragraph("Less CO", run("2", '<w:vertAlign w:val="subscript"/>')),
        paragraph(run("Gate 1", lifted), run("2", lifted)),
        styles=styles,
    )
    assert texts("a.docx", content) == ["10^3 cells", "$500^1", "Less CO2", "Gate 12"]


def test_symbols_form_fields_and_breaks():
    def form(settings, name):
        return field(name).replace(
            '"begin"/>', f'"begin"><w:ffData>{settings}</w:ffData></w:fldChar>'
        )

    entries = '<w:result w:val="1"/><w:listEntry w:val="Tea"/><w:listEntry w:val="Milk"/>'
    content = word_file(
        paragraph('<w:r><w:sym w:font="Wingdings" w:char="F0FB"/></w:r>', " Pets"),
        paragraph(run("ü", '<w:rFonts w:ascii="Wingdings"/>'), " Müsli"),
        paragraph(run("P", '<w:rFonts w:ascii="Wingdings 2"/>'), field(r'SYMBOL 179 \f "Symbol"')),
        paragraph(form("<w:checkBox><w:checked/></w:checkBox>", "FORMCHECKBOX"), " Paid"),
        paragraph(form(f"<w:ddList>{entries}</w:ddList>", "FORMDROPDOWN")),
        paragraph(field(r"EQ \* jc2 \o\ad(\s\up 9(けい),経)"), "費"),
        paragraph(
            "A", "<w:r><w:noBreakHyphen/></w:r>", "1", '<w:r><w:br w:type="page"/></w:r>', "2"
        ),
    )
    expected = ["✗ Pets", "✓ Müsli", "✓≥", "☒ Paid", "Milk", "経費", "A-1\n2"]
    assert texts("a.docx", content) == expected


def section(*references, settings=""):
    listed = "".join(
        f'<w:{name[:6]}Reference w:type="{pages}" r:id="{name}"/>' for name, pages in references
    )
    return f"<w:sectPr>{listed}{settings}</w:sectPr>"


def test_headers_and_footers_that_show_are_read_once_and_are_no_title():
    own = paragraph(run("Form QA-7", "<w:b/>"), style="Heading1")
    content = word_file(
        paragraph("Ladders", style="Heading1"),
        paragraph("Look first.", settings=section(("header1", "default"), ("header3", "first"))),
        section(("header2", "default"), ("footer1", "default")),
        header1=own,
        header2=own + paragraph("Issue 4"),
        header3=paragraph("Never shown"),
        footer1=paragraph("Owner: Bo"),
    )
    assert read("a.docx", content).documents[0].title == "Ladders"
    assert cited("a.docx", content)[1:] == [
        ("header", "Form QA-7"),
        ("header", "Issue 4"),
        ("footer", "Owner: Bo"),
    ]


@pytest.mark.parametrize(
    ("footer", "kept"),
    [
        ("Page # of #", []),
        ("- # -", []),
        ("# | Page", []),
        ("#/# ページ", []),
        ("Issue 4\tPage #", ["Issue 4"]),
        ("Issue 4 – Seite # von #", ["Issue 4"]),
        ("Confidential #", ["Confidential"]),
        ("#\t12 May 2031", ["12 May 2031"]),
    ],
)
def test_page_numbers_are_taken_out_of_footers(footer, kept):
    signs = {"#": field("PAGE", "7"), "\t": "<w:r><w:tab/></w:r>"}
    content = word_file(
        paragraph("Text."),
        section(("footer1", "default")),
        footer1=paragraph(*(signs.get(character, character) for character in footer)),
    )
    assert texts("a.docx", content) == ["Text.", *kept]


def drawing(inner, size=4_000_000, description=""):
    frame = f'<wp:extent cx="{size}" cy="{size}"/><wp:docPr descr="{description}"/>'
    return f"<w:r><w:drawing><wp:inline>{frame}{inner}</wp:inline></w:drawing></w:r>"


def test_diagrams_and_charts_are_read_where_they_stand():
    def cache(name, text):
        point = f'<c:pt idx="0"><c:v>{text}</c:v></c:pt>'
        return f"<c:{name}><c:strRef><c:strCache>{point}</c:strCache></c:strRef></c:{name}>"

    points = "".join(
        f'<dgm:pt modelId="{step}"><dgm:t><a:p><a:r><a:t>{step}</a:t></a:r></a:p></dgm:t></dgm:pt>'
        for step in ("Wash", "Dry")
    )
    series = f"<c:ser>{cache('tx', 'Loads')}{cache('cat', 'May')}{cache('val', 12)}</c:ser>"
    content = word_file(
        paragraph(drawing('<dgm:relIds r:dm="data1"/>')),
        paragraph("Then fold.", drawing('<c:chart r:id="chart1"/>')),
        data1=f"<dgm:ptLst>{points}</dgm:ptLst>",
        chart1=f"<c:chart><c:plotArea><c:barChart>{series}</c:barChart></c:plotArea></c:chart>",
    )
    assert texts("a.docx", content) == ["Wash\nDry", "Then fold.", "May; Loads: 12"]
    assert warnings_of(content) == []


def test_what_is_left_out_is_named_but_an_ornament_is_not():
    content = word_file(
        paragraph("Plan", drawing("<a:blip/>"), drawing("<a:blip/>", 600_000)),
        paragraph("<w:r><w:object/></w:r>", run("Old", "<w:strike/>"), run("Aside", "<w:vanish/>")),
        '<w:altChunk r:id="page"/>',
    )
    assert sorted(warnings_of(content)) == [
        "Embedded documents were left out (1).",
        "Embedded objects were left out (1).",
        "Hidden text was left out.",
        "Pictures were left out (1).",
        "Struck-through text was left out.",
    ]


def test_icons_in_cells_late_rows_and_unfilled_cells_keep_their_columns():
    rows = table(
        ["Hall", "Ramp", "Seats"],
        ["East", drawing("<a:blip/>", 200_000, "Tick"), "80"],
        ["West", "Choose", "60"],
        ["No", "20"],
    )
    prompt = f"<w:tc>{paragraph('Choose')}</w:tc>"
    control = (
        f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{prompt}</w:sdtContent></w:sdt>"
    )
    late = f"<w:tc>{paragraph('No')}"
    rows = rows.replace(prompt, control).replace(
        late, f'<w:trPr><w:gridBefore w:val="1"/></w:trPr>{late}'
    )
    east, west, last = texts("a.docx", word_file(rows))
    assert east == "Hall: East; Ramp: Tick; Seats: 80"
    assert west.endswith("Seats: 60")
    assert last.endswith("Ramp: No; Seats: 20")


def test_a_table_in_a_cell_stays_in_its_row():
    inner = table(["Weekdays", "9 hours"], ["Sundays", "4 hours"])
    outer = table(["Shop", "Staff", "Open"], ["Quay", "6", "INNER"], ["Mill", "3", "Never"])
    quay, mill = texts("a.docx", word_file(outer.replace(paragraph("INNER"), inner + "<w:p/>")))
    assert quay.startswith("Shop: Quay; Staff: 6; Open: ")
    assert "Sundays: 4 hours" in quay
    assert mill == "Shop: Mill; Staff: 3; Open: Never"


def test_the_strict_format_reads_the_same():
    content = word_file(paragraph("Fee", note(2)), footnotes=notes("Net."), strict=True)
    assert texts("a.docx", content) == ["Fee [Note 1: Net.]"]


def test_another_kind_of_archive_is_refused():
    with pytest.raises(InvalidInput, match="not what its extension says"):
        read("a.docx", b"PK\x05\x06" + bytes(18))
