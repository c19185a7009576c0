import sys
from contextlib import closing

import pytest

from hintgate.corpus.parsing import File, Parser

TROUBLED = """
import os, re
from hintgate.corpus import parsing

def work(item, encodings):
    print("noise")
    if item.name == "hangs.txt":
        re.match("(a*)*b", "a" * 99)  # without ever letting go of the GIL
    if item.name == "crashes.txt":
        os.abort()
    if item.name == "swells.txt":
        raise MemoryError
    return parsing.parse(item, encodings)

parsing.serve(work)
"""


@pytest.mark.parametrize(
    ("name", "seconds", "cause"),
    [
        ("hangs.txt", 2, "was not read within 2 s"),
        ("crashes.txt", 60, "crashed its parser"),
        ("swells.txt", 60, "needs too much memory"),
    ],
)
def test_a_parser_in_trouble_takes_down_only_its_own_file(name, seconds, cause):
    with closing(Parser(seconds, command=[sys.executable, "-c", TROUBLED])) as parser:
        assert parser.parse(File(name, b"Text.")).error.startswith(f"{name} {cause}")
        assert parser.parse(File("next.txt", b"Fine.")).chunks[0].text == "Fine."


SCANNING = """
import time
from hintgate.corpus import parsing, time_limit

def work(item, encodings):
    for page in range(4):
        time_limit.restart()
        time.sleep(0.3)
    return parsing.Parsed(skipped=4)

parsing.serve(work)
"""


def test_each_scanned_page_has_the_whole_time_limit():
    with closing(Parser(1, command=[sys.executable, "-c", SCANNING])) as parser:
        assert parser.parse(File("scan.tiff", b"")).skipped == 4
