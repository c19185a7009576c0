"""Points a document's address at the page or section that a chunk lies in."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from mdit_py_plugins.anchors.index import slugify

from hintgate.corpus.documents import Block, Document, page_in


def addresses(document: Document, openings: Sequence[Block]) -> list[str | None]:
    """The address of each of these blocks. One that has a fragment already stays as it is."""
    url = document.attributes.url
    if not url or "#" in url:
        return [url] * len(openings)
    fragments = _slugs(openings) if document.markup == "markdown" else _stated(document, openings)
    return [f"{url}#{quote(fragment, safe='=:')}" if fragment else url for fragment in fragments]


def _stated(document: Document, openings: Sequence[Block]) -> Iterator[str]:
    starts = [region.start for region in document.layout]
    for block in openings:
        if page := page_in(block.place):
            yield f"page={page}"
        else:
            yield document.layout[bisect_right(starts, block.start) - 1].anchor if starts else ""


def _slugs(openings: Sequence[Block]) -> Iterator[str]:
    """The anchors that GitHub and most site generators give headings, with repeats numbered."""
    slugs, seen = {"": ""}, Counter[str]()
    for block in openings:
        if block.section not in slugs:
            slug = slugify(block.section.rpartition(" > ")[2])
            slugs[block.section] = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
        yield slugs[block.section]
