"""Works out what an edit will cite, and whether those citations back it."""

import re
from collections.abc import Sequence

from hintgate.app.reviews.answers.backing import BackingCheck
from hintgate.graph.policy import Citation
from hintgate.graph.state import Edit

_REFERENCE = re.compile(r"(\s|(?<=\]))\[(\d{1,2})\]")


async def checked(
    backing: BackingCheck,
    question: str,
    edit: Edit,
    drafted: Sequence[Citation],
    outdated: Sequence[Citation],
    pruned: bool,
) -> Edit:
    """`drafted` are the draft's citations. `pruned` keeps only those of them that back the edit."""
    drafted = drafted if edit.keep_citations else []
    standing = [cited for cited in drafted if cited not in outdated]
    found = await backing.of(question, edit.answer, [*standing, *edit.citations])
    changes: dict[str, object] = {"backed": bool(found.whole)}
    kept = [cited for at, cited in enumerate(standing) if at in found.useful]
    if pruned and kept != drafted:
        changes |= {
            "answer": _renumbered(edit.answer, drafted, kept),
            "keep_citations": False,
            "citations": [*kept, *edit.citations],
        }
    return edit.model_copy(update=changes)


def _renumbered(answer: str, before: Sequence[Citation], kept: Sequence[Citation]) -> str:
    """A mark such as [2] follows its citation, or goes with it."""

    def mark(found: re.Match[str]) -> str:
        at = int(found[2]) - 1
        if not 0 <= at < len(before) or any(found[0] in cited.quote for cited in before):
            return found[0]
        return f"{found[1]}[{kept.index(before[at]) + 1}]" if before[at] in kept else ""

    return _REFERENCE.sub(mark, answer)
