"""Word's automatic numbers."""

import pytest

from hintgate.corpus.readers.files import read
from hintgate.corpus.readers.numerals import numeral
from tests.reading import cited, texts
from tests.word_files import paragraph, table, word_file


def level(depth, pattern, style="decimal", start=1, more=""):
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/>'
        f'{more}<w:lvlText w:val="{pattern}"/></w:lvl>'
    )


def instance(number, of, overrides=""):
    return f'<w:num w:numId="{number}"><w:abstractNumId w:val="{of}"/>{overrides}</w:num>'


def listed(number, *levels):
    definition = f'<w:abstractNum w:abstractNumId="{number}">{"".join(levels)}</w:abstractNum>'
    return definition + instance(number, number)


def place(number, depth=0):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'


def item(text, depth=0, number=1, **options):
    return paragraph(text, settings=place(number, depth), **options)


def restart(depth, start=1):
    return f'<w:lvlOverride w:ilvl="{depth}"><w:startOverride w:val="{start}"/></w:lvlOverride>'


def labels(numbering, *places):
    items = (item("@", *(at if isinstance(at, tuple) else [at])) for at in places)
    (text,) = texts("a.docx", word_file(*items, numbering=numbering))
    return [line.removesuffix(" @") for line in text.splitlines()]


CONTRACT = listed(
    1,
    level(0, "%1.", start=7),
    level(1, "%1.%2"),
    level(2, "(%3)", "lowerLetter"),
    level(3, "(%4)", "lowerRoman"),
)
STEPS = listed(1, level(0, "%1."), level(1, "%2.", "lowerLetter"))


def test_sub_clauses_are_written_as_they_are_cited():
    expected = "7. 7.1 7.2 7.2(a) 7.2(b) 7.2(b)(i) 7.3 7.3(a) 8. 8(a) 8.2"
    assert labels(CONTRACT, 0, 1, 1, 2, 2, 3, 1, 2, 0, 2, 1) == expected.split()
    assert labels(STEPS, 0, 1, 1, 0, 1) == ["1.", "1.a.", "1.b.", "2.", "2.a."]


def test_a_list_of_its_own_belongs_only_to_a_clause_just_above():
    numbering = CONTRACT + listed(2, level(0, "(%1)", "lowerLetter")) + instance(3, 2, restart(0))
    assert labels(numbering, 0, 1, (0, 2), (0, 2), 1) == ["7.", "7.1", "7.1(a)", "7.1(b)", "7.2"]
    assert labels(numbering, 0, (0, 2), 1, (0, 2)) == ["7.", "7(a)", "7.1", "(b)"]
    other = CONTRACT + listed(2, level(0, "%1.", start=30))
    assert labels(other, 0, 1, (0, 2), 2) == ["7.", "7.1", "30.", "30(a)"]
    blocks = [item("Fees"), item("Rent", number=2), paragraph("Notes."), item("Keys", number=3)]
    assert texts("a.docx", word_file(*blocks, numbering=numbering))[-1] == "(a) Keys"


def test_a_list_goes_on_after_a_note_or_a_table_unless_it_is_restarted():
    content = word_file(
        item("Drain"),
        paragraph("It is hot."),
        item("Rinse"),
        table(["Tank", "Large"]),
        item("Fill", number=2),
        paragraph("Later."),
        item("Lock", number=3),
        item("Leave", number=3),
        numbering=STEPS + instance(2, 1) + instance(3, 1, restart(0)),
    )
    text = read("a.docx", content).documents[0].text
    numbered = [line for line in text.splitlines() if line[:1].isdigit()]
    assert numbered == ["1. Drain", "2. Rinse", "3. Fill", "1. Lock", "2. Leave"]


def test_overrides_legal_numbers_and_levels_that_do_not_restart():
    moved = CONTRACT + instance(2, 1, restart(0, 12) + restart(1, 4))
    assert labels(moved, 0, (1, 2), (1, 2)) == ["7.", "12.4", "12.5"]
    redrawn = f'<w:lvlOverride w:ilvl="0">{level(0, "Step %1:")}</w:lvlOverride>'
    assert labels(STEPS + instance(2, 1, redrawn), 0, (0, 2)) == ["1.", "Step 2:"]
    legal = level(1, "%1.%2", "decimalZero", more='<w:isLgl/><w:lvlRestart w:val="0"/>')
    articles = listed(1, level(0, "Article %1", "upperRoman"), legal)
    assert labels(articles, 0, 1, 0, 1) == ["Article I", "1.01", "Article II", "2.02"]


def test_headings_are_numbered_through_their_styles():
    numbered = '<w:pPr><w:numPr><w:numId w:val="2"/></w:numPr></w:pPr>'
    styles = (
        f'<w:style w:styleId="a1"><w:name w:val="heading 1"/>{numbered}</w:style>'
        '<w:style w:styleId="a2"><w:name w:val="heading 2"/><w:basedOn w:val="a1"/></w:style>'
        f'<w:style w:styleId="Rules"><w:pPr>{place(1)}</w:pPr></w:style>'
    )
    numbering = listed(
        1,
        level(0, "第%1章", "japaneseCounting", 10),
        level(1, "第%2条", "decimalFullWidth", more='<w:pStyle w:val="a2"/>'),
        level(2, "（%3）", "aiueoFullWidth"),
    ) + listed(2, '<w:numStyleLink w:val="Rules"/>')
    content = word_file(
        item("前文", number=0, style="a1"),
        paragraph("総則", style="a1"),
        paragraph("目的", style="a2"),
        item("安全", 2),
        styles=styles,
        numbering=numbering,
    )
    assert cited("a.docx", content) == [
        ("line 1", "前文"),
        ("第十章 総則 > 第１条 目的", "第１条（ア） 安全"),
    ]


def test_cells_are_numbered_and_deleted_items_are_not():
    rows = table(["No", "Task"], [item(""), "Sweep"], [item(""), "Mop"])
    deleted = paragraph(
        "<w:del><w:r><w:delText>Wax</w:delText></w:r></w:del>",
        settings=f"{place(1)}<w:rPr><w:del/></w:rPr>",
    )
    assert texts("a.docx", word_file(rows, deleted, item("Dust"), numbering=STEPS)) == [
        "No: 1.; Task: Sweep",
        "No: 2.; Task: Mop",
        "3. Dust",
    ]


def test_a_bullet_that_is_a_tick_or_a_cross_is_kept():
    font = '<w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr>'
    signs = enumerate("\uf0fc\uf0fb\uf0a7")
    bullets = listed(1, *(level(depth, sign, "bullet", more=font) for depth, sign in signs))
    assert labels(bullets, 0, 1, 2) == ["✓", "✗", "-"]


def test_an_unknown_format_is_counted_in_figures_with_a_warning():
    content = word_file(item("Rice"), numbering=listed(1, level(0, "%1.", "thaiCounting")))
    assert texts("a.docx", content) == ["1. Rice"]
    assert "thaiCounting" in read("a.docx", content).warnings[0]


@pytest.mark.parametrize(
    ("number", "style", "shown"),
    [
        (28, "lowerLetter", "bb"),
        (49, "upperRoman", "XLIX"),
        (112, "ordinal", "112th"),
        (21, "cardinalText", "Twenty-one"),
        (12, "ordinalText", "Twelfth"),
        (20, "ordinalText", "Twentieth"),
        (121, "japaneseCounting", "百二十一"),
        (20, "ideographDigital", "二〇"),
        (3, "irohaFullWidth", "ハ"),
        (20, "decimalEnclosedCircle", "⑳"),
        (21, "decimalEnclosedCircle", "21"),
        (2_000_000_000, "lowerLetter", "2000000000"),
    ],
)
def test_formats(number, style, shown):
    assert numeral(number, style) == shown
