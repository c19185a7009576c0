import base64
import struct
from email.message import EmailMessage

import pytest
from compressed_rtf import compress

from hintgate.corpus.readers.files import read
from hintgate.errors import InvalidInput
from tests.reading import texts

END, FREE = 0xFFFFFFFE, 0xFFFFFFFF


def letter(subject, body):
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = (
        subject,
        "ana@example.com",
        "bo@example.com",
    )
    message["Bcc"] = "secret@example.com"
    message.set_content(body)
    return message


def compound_file(tree):
    """A container of short streams. A dictionary is a folder."""
    entries, stored, small = [], bytearray(), []

    def add(name, item, kind=None):
        entry = {"name": name, "kind": kind or (1 if isinstance(item, dict) else 2)}
        entry |= {"right": FREE, "child": FREE, "start": len(small), "size": 0}
        entries.append(entry)
        if isinstance(item, dict):
            for pair in item.items():
                at = len(entries)
                add(*pair)
                entries[at]["right"], entry["child"] = entry["child"], at
        else:
            count, entry["size"] = -(-len(item) // 64), len(item)
            small.extend([*range(len(small) + 1, len(small) + count), END])
            stored.extend(item.ljust(64 * count, b"\0"))

    add("Root Entry", tree, 5)
    entries[0] |= {"start": 3, "size": len(stored)}
    directory = b"".join(
        struct.pack(
            "<64sHBB3I36xIQ",
            *(entry["name"].encode("utf-16-le"), 2 * len(entry["name"]) + 2, entry["kind"], 1),
            *(FREE, entry["right"], entry["child"], entry["start"], entry["size"]),
        )
        for entry in entries
    )
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 0x3E, 4, 0xFFFE, 12, 6, 1, 1, 1, 0, 4096, 2, 1, END, 0, 0
    )
    tables = [struct.pack(f"<{len(table)}I", *table) for table in ([END] * 4, small)]
    sectors = [
        header.ljust(512, b"\xff"),
        tables[0],
        directory.ljust(4096, b"\0"),
        tables[1],
        stored,
    ]
    return b"".join(sector.ljust(4096, b"\xff") for sector in sectors)


def item(header_bytes, numbers=(), **streams):
    fixed = b"".join(struct.pack("<HH4xQ", *number) for number in numbers)
    tree = {"__properties_version1.0": bytes(header_bytes) + fixed}
    for key, value in streams.items():
        wide = isinstance(value, str)
        tree[f"__substg1.0_{key[1:]}{'001F' * wide}"] = value.encode("utf-16-le") if wide else value
    return tree


def test_a_message_gives_its_html_and_what_it_forwards_but_never_bcc():
    message = letter("Café hours", "Plain copy")
    message.add_alternative("<p>We open at <a href='https://example.com/h'>nine</a>.", "html")
    message.add_attachment(b"%PDF", "application", "pdf", filename="メニュー.pdf")
    message.add_attachment(letter("Keys", "Keys are at the desk."))
    reading = read("a.eml", message.as_bytes())
    (document,) = reading.documents
    assert document.title == "Café hours"
    assert "From: ana@example.com; To: bo@example.com" in document.text
    assert "nine (https://example.com/h)" in document.text
    assert (document.layout[-1].section, document.text[-21:]) == ("Keys", "Keys are at the desk.")
    assert "secret" not in document.text
    assert "Plain copy" not in document.text
    assert reading.warnings == ["Attachments were left out: メニュー.pdf."]


@pytest.mark.parametrize(
    ("charset", "content", "text"),
    [
        ("ISO-2022-JP", "会議".encode("iso2022_jp"), "会議"),
        ("ISO-2022-JP", b"\x1b$B-!2q\x1b(B", "①会"),
        ("Shift_JIS", "①髙橋".encode("cp932"), "①髙橋"),
        ("iso-8859-1", "€5".encode("cp1252"), "€5"),
        ("unheard-of", "Zoë".encode(), "Zoë"),
    ],
)
def test_headers_and_bodies_are_decoded(charset, content, text):
    subject = f"=?{charset}?B?{base64.b64encode(content).decode()}?="
    head = f"Subject: Re: {subject}\r\nContent-Type: text/plain; charset={charset}\r\n\r\n"
    assert texts("a.eml", head.encode() + content) == [f"Subject: Re: {text}", text]


def test_flowed_lines_are_joined():
    head = "From: a@example.com\nContent-Type: text/plain; format=flowed; delsp=yes\n\n"
    (document,) = read("a.eml", f"{head}It is 12 \n00 yen.\n> Is  \n> it?".encode()).documents
    assert document.text.endswith("It is 1200 yen.\n> Is it?")


def test_an_outlook_message_gives_its_body_and_what_it_forwards():
    rtf = rb"{\rtf1\fromhtml1{\*\htmltag <p>10<sup>}\htmlrtf Twice\htmlrtf0 3{\*\htmltag </sup>}}"
    inner = item(24, [(3, 0x3FFD, 932)], p001A="IPM.Note", p1000001E="①番".encode("cp932"))
    message = item(32, [(0x40, 0x39, 132223104000000000)], p001A="IPM.Note", p0037="Tanks")
    message |= item(32, p0C1A="Ana", p0E04="Bo", p0E02="Secret", p10090102=compress(rtf)) | message
    message["__attach_version1.0_#00000000"] = item(8, p3707="plan.pdf")
    message["__attach_version1.0_#00000001"] = item(8) | {"__substg1.0_3701000D": inner}
    content = compound_file(message)
    assert texts("a.msg", content) == [
        "Subject: Tanks; From: Ana; To: Bo; Date: Wed, 01 Jan 2020 00:00:00 +0000",
        "10^3",
        "①番",
    ]
    assert read("a.msg", content).warnings == ["Attachments were left out: plan.pdf."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.eml", b"Only words.", "no headers"),
        ("a.eml", b"Content-Type: application/pkcs7-mime\n\nAAAA", "encrypted"),
        ("a.eml", b"Content-Type: message/rfc822\n\n" * 5000, "nested too deeply"),
        ("a.msg", b"Only words.", "damaged"),
        ("a.msg", compound_file(item(32, p001A="IPM.Note.SMIME")), "encrypted"),
        ("a.doc", compound_file({"WordDocument": b"\xec\xa5\xc1" + bytes(8) + b"\1"}), "password"),
        ("a.doc", compound_file({"WordDocument": b"\xdc\xa5\x65" + bytes(9)}), "before 1997"),
    ],
    ids=range(7),
)
def test_an_unreadable_message_or_container_is_refused(name, content, cause):
    with pytest.raises(InvalidInput, match=f"{name} .*{cause}"):
        read(name, content)
