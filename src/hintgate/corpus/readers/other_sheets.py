"""Workbooks of Excel 97 to 2003 and of OpenDocument."""

from hintgate.corpus.readers.outline import Outline


def read_xls(outline: Outline, content: bytes) -> None:
    raise NotImplementedError


def read_ods(outline: Outline, content: bytes) -> None:
    raise NotImplementedError
