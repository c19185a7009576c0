import io
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from hintgate.corpus.readers.files import read
from hintgate.errors import InvalidInput
from tests.reading import cited

SPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        "o": "office",
        "t": "text",
        "s": "style",
        "g": "table",
        "d": "drawing",
    }.items()
)
STYLES = """
<s:style s:name="up" s:family="text"><s:text-properties s:text-position="33% 58%"/></s:style>
<s:style s:name="off" s:family="text"><s:text-properties t:display="none"/></s:style>
<s:style s:name="off" s:family="drawing-page">
<s:drawing-page-properties s:visibility="hidden"/></s:style>
<t:outline-style><t:outline-level-style t:level="1" s:num-format="I" s:num-suffix="."/>
</t:outline-style>
<t:list-style s:name="L">
<t:list-level-style-number t:level="1" s:num-format="1" s:num-suffix="." t:start-value="4"/>
<t:list-level-style-number t:level="2" s:num-format="a" s:num-prefix="(" s:num-suffix=")"/>
</t:list-style>"""


def package(body, kind="text", prolog="", parts=()):
    content = (
        f"<o:automatic-styles>{STYLES}</o:automatic-styles><o:body><o:{kind}>{body}</o:{kind}>"
    )
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", f"{prolog}<o:all {SPACES}>{content}</o:body></o:all>")
        for name, xml in parts:
            archive.writestr(name, xml)
    return file.getvalue()


def lines(body, **options):
    (document,) = read("a.odt", package(body, **options)).documents
    return [line for line in document.text.splitlines() if line]


def items(text, marks="", inner=""):
    return f"<t:list {marks}><t:list-item><t:p>{text}</t:p>{inner}</t:list-item></t:list>"


def cell(text, marks=""):
    return f"<g:table-cell {marks}><t:p>{text}</t:p></g:table-cell>"


def table(*rows, marks=""):
    return (
        f"<g:table>{''.join(f'<g:table-row {marks}>{row}</g:table-row>' for row in rows)}</g:table>"
    )


def test_headings_and_lists_have_their_numbers():
    style = 't:style-name="L"'
    body = "<t:h>Oars</t:h>" + items("Row", f'{style} xml:id="one"', items("Left"))
    body += (
        items("Anew", style) + "<t:h>Sails</t:h>" + items("On", f'{style} t:continue-list="one"')
    )
    assert lines(body) == ["I. Oars", "4. Row", "4(a) Left", "4. Anew", "II. Sails", "5. On"]


def test_a_paragraph_keeps_powers_links_notes_and_boxes_and_loses_what_is_unseen():
    body = """<t:tracked-changes><t:changed-region t:id="c"><t:deletion><t:p>Old</t:p></t:deletion>
    </t:changed-region></t:tracked-changes>
    <t:p>Pay $9<t:note><t:note-citation>1</t:note-citation><t:note-body><t:p>Net.</t:p>
    </t:note-body></t:note> for 10<t:span t:style-name="up">3</t:span><t:span t:style-name="off">
    Unseen</t:span><o:annotation><t:p>Really?</t:p></o:annotation>.
    See <t:a href="https://example.com">us</t:a>.
    <d:frame><d:text-box><t:p>Boxed.</t:p></d:text-box></d:frame></t:p>"""
    assert lines(body) == [
        "Pay $9 [1] for 10^3. [Note 1: Net.] See us (https://example.com).",
        "Boxed.",
    ]
    assert read("a.odt", package(body)).warnings == ["These were left out: comments, hidden text."]


def test_page_headers_and_formulas_are_read():
    header = "<s:master-page><s:header><t:p>Form 12</t:p></s:header></s:master-page>"
    parts = {
        "styles.xml": f"<o:all {SPACES}><o:master-styles>{header}</o:master-styles></o:all>",
        "Object 1/content.xml": "<math><annotation>{a} over {2}</annotation></math>",
    }
    body = '<t:p>Half is<d:frame><d:object href="./Object 1"/></d:frame></t:p>'
    assert lines(body, parts=parts.items()) == ["Form 12", "Half is {a} over {2}"]


def test_spanned_and_repeated_cells_keep_their_columns():
    body = table(
        cell("Pier") + cell("Day") + cell("Night"),
        cell("East", 'g:number-rows-spanned="2"') + cell("7", 'g:number-columns-repeated="2"'),
        "<g:covered-table-cell/><g:table-cell/>" + cell("9"),
    )
    assert lines(body) == ["Pier: East; Day: 7; Night: 7", "Pier: East; Night: 9"]


def test_slides_are_read_from_the_top_with_their_notes():
    def box(text, top, role=""):
        place = f'x="1cm" y="{top}cm" width="9cm" height="1cm" class="{role}"'
        return f"<d:frame {place}><d:text-box><t:p>{text}</t:p></d:text-box></d:frame>"

    shapes = box("Last.", 9) + box("First.", 3) + box("Tides", 1, "title") + box("2", 12, "footer")
    pages = f'<d:page d:style-name="off">{box("Draft.", 1)}</d:page>'
    pages += f"<d:page>{shapes}<d:notes>{box('Smile.', 1, 'notes')}</d:notes></d:page>"
    content = package(pages, "presentation")
    places, said = zip(*cited("a.odp", content), strict=True)
    assert said == ("First.", "Last.", "Notes: Smile.")
    assert all("slide 2" in place for place in places)
    assert read("a.odp", content).warnings == ["The hidden slide 1 was left out."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (package("", parts=[("META-INF/manifest.xml", "<encryption-data/>")]), "password"),
        (package("<t:p/>" * 1_000_000), "times its size"),
        (package(table(cell("a"), marks='g:number-rows-repeated="999999999"')), "repeated cells"),
        (package("<t:section>" * 5000 + "</t:section>" * 5000), "damaged"),
        (package("<t:p>&a;</t:p>", prolog='<!DOCTYPE a [<!ENTITY a "Expanded">]>'), "no text"),
    ],
    ids=range(5),
)
def test_a_locked_or_hostile_file_is_refused(content, cause):
    with pytest.raises(InvalidInput, match=f"a.odt .*{cause}"):
        read("a.odt", content)
