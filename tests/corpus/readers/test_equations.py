"""Equations of Word and PowerPoint."""

import pytest

from hintgate.corpus.readers.equations import equation_text
from hintgate.corpus.readers.packages import parse_xml
from tests.word_files import NAMESPACES


def sign(text):
    return text if text.startswith("<") else f"<m:r><m:t>{text}</m:t></m:r>"


def shape(name, settings="", **parts):
    inside = "".join(f"<m:{part}>{sign(text)}</m:{part}>" for part, text in parts.items())
    return f"<m:{name}><m:{name}Pr>{settings}</m:{name}Pr>{inside}</m:{name}>"


HALF = shape("f", num="1", den="2")


@pytest.mark.parametrize(
    ("pieces", "written"),
    [
        (["pay=12×", shape("f", num="days", den="365")], "pay=12×days/365"),
        ([shape("f", num="a+b", den="2c")], "(a+b)/(2c)"),
        ([shape("f", num="(a)+(b)", den=shape("d", e="c-d"))], "((a)+(b))/(c-d)"),
        ([shape("f", num=HALF, den="3")], "(1/2)/3"),
        (["3", HALF], "3 1/2"),
        (["6÷", HALF], "6÷(1/2)"),
        ([HALF, "m", shape("sSup", e="v", sup="2")], "(1/2)mv^2"),
        (["1", shape("sSup", e="0", sup="3")], "10^3"),
        ([shape("sSup", e="10", sup="-3"), "5"], "10^-3 5"),
        ([shape("sSup", e=shape("d", e="1+r"), sup="n-1")], "(1+r)^(n-1)"),
        ([shape("sSub", e="H", sub="2"), "O"], "H2O"),
        ([shape("sSub", e="101", sub="2")], "101_2"),
        ([shape("sSubSup", e="𝑎", sub="i", sup="2")], "a_i^2"),
        ([shape("rad", deg="", e="a+b")], "√(a+b)"),
        (["2", shape("rad", deg="3", e="8")], "2 8^(1/3)"),
        ([shape("d", '<m:begChr m:val="|"/><m:endChr m:val="|"/>', e="a")], "|a|"),
        ([shape("nary", '<m:chr m:val="∑"/>', sub="i=1", sup="n", e="i+1")], "∑_(i=1)^n (i+1)"),
        (["r", shape("func", fName="cos", e="2t")], "r cos(2t)"),
    ],
)
def test_an_equation_keeps_its_meaning(pieces, written):
    xml = f"<m:oMath {NAMESPACES}>{''.join(map(sign, pieces))}</m:oMath>"
    assert equation_text(parse_xml(xml.encode())) == written
