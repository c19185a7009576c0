"""Ingesting files beside an earlier release, on Linux: `benchmarks/parsing.py CORPUS PROGRAM`.

CORPUS is JSON Lines of paragraphs, which are made into a PDF and a Word file of two sizes. PROGRAM
is that release's `hintgate`. Memory is what the parser's process takes over a file of one section.
"""

import io
import os
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import docx
import psutil
from against_release import peak_megabytes
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate
from served import HINTGATE, header, row, server, timed

from hintgate.training.data.datasets import read_corpus

SECTIONS = (80, 800)


def pdf(sections):
    file, styles, story = io.BytesIO(), getSampleStyleSheet(), []
    for section in sections:
        story.append(Paragraph(escape(section.title), styles["Heading2"]))
        story.append(Paragraph(escape(section.text), styles["Normal"]))
    SimpleDocTemplate(file).build(story)
    return file.getvalue()


def word(sections):
    file, document = io.BytesIO(), docx.Document()
    for section in sections:
        document.add_heading(section.title, 2)
        document.add_paragraph(section.text)
    document.save(file)
    return file.getvalue()


def ingest(client, name, content):
    client.put(f"/documents/{name}", content=content).raise_for_status()
    assert client.get("/collections/default", params={"wait": 280}).json()["failed"] == 0


def measure(program, suffix, files):
    """Seconds and megabytes for each file but the first, which warms up."""
    figures = []
    with (
        tempfile.TemporaryDirectory() as home,
        server(program, os.environ | {"HINTGATE_HOME": home}) as client,
    ):
        for number, content in enumerate(files):
            seconds, _ = timed(ingest, client, f"{number}.{suffix}", content)
            parsers = psutil.Process(client.pid).children()
            figures.append((seconds, max(peak_megabytes(parser.pid) for parser in parsers)))
    return [(seconds, peak - figures[0][1]) for seconds, peak in figures[1:]]


def main(corpus, release):
    paragraphs = [each for each in read_corpus(corpus).values() if each.text.isascii()]
    header("file", "seconds: the release, now", "times", "parser's MB: the release, now")
    for suffix, write in {"pdf": pdf, "docx": word}.items():
        files = [write(paragraphs[count : 2 * count]) for count in (1, *SECTIONS)]
        sides = [measure(program, suffix, files) for program in (release, HINTGATE)]
        for content, then, now in zip(files[1:], *sides, strict=True):
            seconds, memory = f"{then[0]:.1f}, {now[0]:.1f}", f"{then[1]:.0f}, {now[1]:.0f}"
            row(
                f"{suffix}, {len(content) / 1e3:.0f} KB", seconds, f"{now[0] / then[0]:.2f}", memory
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
