from contextlib import closing
from io import BytesIO

import numpy as np
import pytest
from noto_cjk_sans_jp_regular import FONT_PATH
from PIL import ExifTags, Image, ImageDraw, ImageFilter, ImageFont

from hintgate.corpus.limits import MAX_OCR_PAGES
from hintgate.corpus.parsing import File, Parser
from hintgate.corpus.readers.ocr import images
from hintgate.corpus.readers.ocr.figures import marked_text
from hintgate.corpus.readers.ocr.layout import add_pieces
from hintgate.corpus.readers.ocr.lines import Piece
from hintgate.corpus.readers.ocr.models import Letter
from hintgate.corpus.readers.ocr.reader import read_picture
from hintgate.corpus.readers.outline import Outline
from hintgate.errors import InvalidInput, TooLarge

FONT = ImageFont.load_default(24)
FEE = "The fee is $1,250.50 a year."


def picture(text=FEE, font=FONT, mode="RGB", paper="white", ink="black", size=(400, 64)):
    image = Image.new(mode, size, paper)
    ImageDraw.Draw(image).text((16, 14), text, font=font, fill=ink)
    return image


def saved(image, kind="PNG", **options):
    image.save(content := BytesIO(), kind, **options)
    return content.getvalue()


def read(content):
    images.read_image(outline := Outline("scan"), content)
    _, text, layout = outline.finish()
    return text, [region.place for region in layout], outline.warnings


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP", "BMP"])
def test_a_picture_is_read_and_its_place_says_how(kind):
    assert read(saved(picture(), kind)) == (FEE, ["read by OCR"], [])


def test_japanese_needs_no_flag_and_its_lines_are_joined_without_a_space():
    font = ImageFont.truetype(str(FONT_PATH), 24)
    image = picture("駐車場の料金は月額8,400円で\nす。申請は総務部まで。", font, size=(400, 100))
    assert read(saved(image))[0] == "駐車場の料金は月額8,400円です。申請は総務部まで。"


def test_vertical_japanese_is_read_from_the_right():
    font, image = ImageFont.truetype(str(FONT_PATH), 24), Image.new("L", (120, 250), "white")
    for left, column in [(66, "会議室の予約は前"), (26, "日までに行う")]:
        for at, char in enumerate(column):
            ImageDraw.Draw(image).text((left, 14 + 25 * at), char, font=font)
    assert read(saved(image))[0] == "会議室の予約は前日までに行う"


@pytest.mark.parametrize("degrees", [90, 180, 270, 6])
def test_a_turned_page_is_read_in_order(degrees):
    image = picture("Parking costs $45 a\nmonth for all staff.", size=(260, 90))
    turned = image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert read(saved(turned))[0] == "Parking costs $45 a month for all staff."


def test_a_photo_is_shown_as_its_camera_says():
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 2
    mirrored = picture().transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert read(saved(mirrored, "JPEG", exif=exif))[0] == FEE


@pytest.mark.parametrize("ink", [(0, 0, 0), (255, 255, 255)])
def test_text_on_a_transparent_ground_is_read(ink):
    assert read(saved(picture(mode="RGBA", paper=(*ink, 0), ink=ink)))[0] == FEE


def test_sixteen_bits_of_grey_are_not_clipped():
    levels = np.asarray(picture(mode="L")).astype(np.uint16) * 200 + 5000
    assert read(saved(Image.fromarray(levels)))[0] == FEE


def test_a_tiff_has_pages_and_a_blank_one_is_reported():
    blank, last = picture(""), picture("Lunch is free.")
    assert read(saved(picture(), "TIFF", save_all=True, append_images=[blank, last])) == (
        f"{FEE}\n\nLunch is free.",
        ["page 1, read by OCR", "page 3, read by OCR"],
        ["OCR found no text on page 2."],
    )


def test_a_raised_digit_does_not_join_its_figure():
    image = picture("The fine is $700")
    place = (16 + FONT.getlength("The fine is $700"), 13)
    ImageDraw.Draw(image).text(place, "1", font=ImageFont.load_default(15), fill="black")
    assert read(saved(image))[0].startswith("The fine is $700^1")


def test_every_figure_of_a_blurred_page_is_marked():
    blurred = picture("Pay $12 or $47 now").filter(ImageFilter.GaussianBlur(2.2))
    read_picture(outline := Outline("scan"), blurred, "page 3")
    assert outline.finish()[1].count(" [unclear]") == 2
    assert "on page 3 is hard to read" in outline.warnings[0]


def test_a_scanned_table_is_read_by_rows():
    image = Image.new("L", (460, 140), "white")
    rows = [("City", "Nights", "Limit"), ("Bergen", "7", "$340"), ("Porto", "12", "$95")]
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            ImageDraw.Draw(image).text((16 + 160 * across, 14 + 40 * down), cell, font=FONT)
    assert read(saved(image))[0].splitlines() == [
        "City: Bergen; Nights: 7; Limit: $340",
        "City: Porto; Nights: 12; Limit: $95",
    ]


@pytest.mark.parametrize(
    ("text", "doubted", "expected"),
    [
        ("Pay $1,250 by May.", ",", "Pay $1,250 [unclear] by May."),
        ("Pay $1,250 by May.", "y", "Pay $1,250 by May."),
        ("月額8,400円", "4", "月額8,400 [unclear]円"),
        ("Pay 1O0 or l5 or $SO.", "", "Pay 1O0 [unclear] or l5 [unclear] or $SO [unclear]."),
        ("Pay 46, 163 now", "", "Pay 46, 163 [unclear] now"),
        ("ISO9001, B12, S3, 5lb, 2nd, May 3, 2031", "", "ISO9001, B12, S3, 5lb, 2nd, May 3, 2031"),
        ("A 1½ inch pipe", "", "A 1½ [unclear] inch pipe"),
        ("10⁻³ m²", "", "10^-3 m^2"),
    ],
)
def test_only_doubtful_figures_are_marked(text, doubted, expected):
    letters = [Letter(char, 20 * at, 0.6 if char in doubted else 1) for at, char in enumerate(text)]
    assert marked_text(Image.new("RGB", (900, 48), "white"), letters, False) == expected


def laid_out(*placed):
    pieces = [Piece(text, left, left + 9 * len(text), top, top + 20) for left, top, text in placed]
    add_pieces(outline := Outline("scan"), pieces)
    return [line for line in outline.finish()[1].splitlines() if line]


@pytest.mark.parametrize("offset", [0, 12])
def test_columns_are_read_one_after_the_other(offset):
    assert laid_out(
        (0, 0, "These rules apply to everyone who works at the harbour office."),
        (0, 30, "Visitors sign in at the desk"),
        (300, 30 + offset, "Bicycles stay in the yard and"),
        (0, 54, "and wear a badge all day."),
        (300, 54 + offset, "are locked to the railings."),
    )[1:] == [
        "Visitors sign in at the desk and wear a badge all day.",
        "Bicycles stay in the yard and are locked to the railings.",
    ]


def test_labels_and_values_side_by_side_are_not_taken_for_a_table():
    rows = [("Buyer", "Ekdal", "Carrier", "Nordfrakt"), ("Order", "881", "Crates", "14")]
    placed = [
        (150 * at, 30 * down, text) for down, row in enumerate(rows) for at, text in enumerate(row)
    ]
    assert laid_out(*placed) == ["Buyer; Ekdal; Carrier; Nordfrakt", "Order; 881; Crates; 14"]


@pytest.mark.parametrize(
    ("drop", "expected"),
    [
        (22, "Item: Desk lamp with shade; Use: Reading at night; Price: 40"),
        (36, "Item; Use; Price"),  # as far below as any row, so it may be a row of its own
    ],
)
def test_the_second_line_of_a_cell_is_never_paired_with_the_header(drop, expected):
    rows = {
        0: ("Item", "Use", "Price"),
        36: ("Desk lamp", "Reading", "40"),
        36 + drop: ("with shade", "at night"),
        72 + drop: ("Stool", "Sitting", "25"),
    }
    placed = [(150 * at, top, text) for top, row in rows.items() for at, text in enumerate(row)]
    assert laid_out(*placed)[0] == expected


def test_short_cells_far_apart_stay_in_their_rows():
    image = Image.new("L", (1300, 120), "white")
    for down, row in enumerate([("Buyer", "Ekdal", "Van"), ("Order", "Urgent", "Rail")]):
        for across, cell in enumerate(row):
            ImageDraw.Draw(image).text((16 + 580 * across, 24 + 34 * down), cell, font=FONT)
    turned = image.rotate(1, Image.Resampling.BICUBIC, fillcolor="white")
    assert read(saved(turned))[0] == "Buyer; Ekdal; Van\nOrder; Urgent; Rail"


def test_a_fax_and_a_picture_of_one_pixel_are_read():
    assert read(saved(picture().resize((400, 32)), "TIFF", dpi=(204, 98)))[0] == FEE
    assert read(saved(Image.new("P", (1, 1)))) == ("", [], ["OCR found no text in the picture."])


@pytest.mark.parametrize("side", [9_500, 14_000])
def test_a_picture_of_too_many_pixels_is_refused_before_it_is_decoded(side):
    content = bytearray(saved(Image.new("1", (8, 8)), "BMP"))
    content[18:26] = side.to_bytes(4, "little") * 2
    with pytest.raises(TooLarge, match="more than 80,000,000 pixels"):
        read(bytes(content))


def test_too_many_pages_are_refused_before_any_is_read():
    dot = Image.new("1", (1, 1))
    with pytest.raises(TooLarge, match="more than 500 pages"):
        read(saved(dot, "TIFF", save_all=True, append_images=[dot] * MAX_OCR_PAGES))


@pytest.mark.parametrize(
    "content",
    [b"words", saved(picture())[:300], saved(picture(), "GIF")],
    ids=["text", "cut short", "gif"],
)
def test_a_damaged_picture_is_refused(content):
    with pytest.raises(InvalidInput, match="scan is damaged, or is not a PNG"):
        read(content)


def test_ocr_runs_within_the_limits_of_the_parsing_process():
    with closing(Parser(120)) as parser:
        assert parser.parse(File("fee.png", saved(picture()))).chunks[0].text == FEE
