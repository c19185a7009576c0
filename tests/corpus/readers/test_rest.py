from pathlib import Path

import pytest

from tests.reading import cited, texts

PAGE = """\
.. _retries:

Retries
=======

.. toctree::

   other

Call :func:`~client.fetch`, as :ref:`the guide <guide>` says, for |product|_.

.. |product| replace:: Beacon
.. _product: https://example.org

Limits
------

.. py:function:: fetch(url, tries=3)
   :no-index:

   Gives up after **three** tries.

.. versionadded:: 2.1

.. warning:: Each try
   is billed.

.. code-block:: python
   :caption: Example

   fetch("a", tries=1)

===== =====
Plan  Tries
===== =====
Basic 3
===== =====
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_sphinx_markup_is_read_for_its_words(ending):
    found = cited("retries.rst", PAGE.replace("\n", ending))
    assert [text for _, text in found] == [
        "Call client.fetch, as the guide says, for Beacon (https://example.org).",
        "fetch(url, tries=3)",
        "Gives up after three tries.",
        "New in version 2.1",
        "Warning: Each try is billed.",
        'fetch("a", tries=1)',
        "Plan: Basic; Tries: 3",
    ]
    assert found[-1][0] == "Limits"


@pytest.mark.parametrize(
    "directive",
    [
        "include:: secret.txt",
        "raw:: html\n   :file: secret.txt",
        "csv-table::\n   :file: secret.txt",
    ],
)
def test_no_other_file_is_read(directive):
    Path("secret.txt").write_text("hunter2")
    first, *rest = texts("a.rst", f"Kept.\n\n.. {directive}\n")
    assert (first, "hunter2" in str(rest)) == ("Kept.", False)


def test_faulty_markup_and_long_lines_lose_no_text():
    long = "word " * 3000
    said = " ".join(texts("a.rst", f"An *open emphasis and a lost_ link.\n\n{long}end."))
    assert ("open emphasis" in said, "lost" in said, said.endswith("end.")) == (True,) * 3


@pytest.mark.parametrize(
    ("markup", "kept"),
    [
        (":file:`~/.bashrc`", "~/.bashrc"),
        (":code:`!=`", "!="),
        (":samp:`git clone <url>`", "git clone <url>"),
        (r":file:`C:\Users`", r"C:\Users"),
        (".. autoclass:: Client\n\n   Close it after use.", "Close it after use."),
        ("+---+---+\n| Pro | $25 |\n+---+---+", "Pro | $25"),
        (".. list-table::\n\n   * - Plan\n     - Price\n   * - Pro costs $25", "Pro costs $25"),
    ],
)
def test_an_authors_words_are_kept_as_written(markup, kept):
    assert kept in " ".join(texts("a.rst", f"{markup}\n"))


def test_footnotes_numbers_and_icons():
    page = (
        "It is $70 [1]_ for 10\\ :sup:`3` of CO\\ :sub:`2`.\n\nc. Ask\nd. Book\n\n.. [1] Net.\n\n"
        ".. |y| image:: tick.svg\n   :alt: Yes\n\n.. image:: team.png\n   :alt: Our team\n\n"
        "====== ====\nOption Free\n====== ====\nExport |y|\n====== ====\n"
    )
    assert texts("a.rst", page) == [
        "It is $70 [1] for 10^3 of CO2.\n[1] Net.",
        "c. Ask\nd. Book",
        "Option: Export; Free: Yes",
    ]
