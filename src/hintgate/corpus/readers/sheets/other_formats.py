"""Workbooks of Excel 97 to 2003 and of OpenDocument. Each parser is imported on demand."""

from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.sheets.worksheet import add_sheets


def read_xls(outline: Outline, content: bytes) -> None:
    from hintgate.corpus.readers.sheets.xls import xls_sheets

    add_sheets(outline, xls_sheets(outline, content))


def read_ods(outline: Outline, content: bytes) -> None:
    from hintgate.corpus.readers.sheets.ods import ods_sheets

    add_sheets(outline, ods_sheets(outline, content))
