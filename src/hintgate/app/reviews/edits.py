"""Works out what an edit will cite, and whether those citations back it."""

import re
from collections.abc import Sequence

from hintgate.app.reviews.answers.backing import BackingCheck
from hintgate.graph.policy import Citation
from hintgate.graph.state import Edit

_REFERENCE = re.compile(r"(\s|(?<=\]))\[(\d{1,2})\]")


async def check_edit(
    backing: BackingCheck,
    question: str,
    edit: Edit,
    drafted: Sequence[Citation],
    outdated: Sequence[Citation],
    pruned: bool,
) -> Edit:
    """Return the edit, checked. `pruned` drops the `drafted` citations it does not need."""
    drafted = drafted if edit.keep_citations else []
    current = [cited for cited in drafted if cited not in outdated]
    result = await backing.of(question, edit.answer, [*current, *edit.citations])
    changes: dict[str, object] = {"backed": bool(result.whole)}
    kept = [cited for at, cited in enumerate(current) if at in result.useful]
    if pruned and kept != drafted:
        changes |= {
            "answer": _renumbered(edit.answer, drafted, kept),
            "keep_citations": False,
            "citations": [*kept, *edit.citations],
        }
    return edit.model_copy(update=changes)


def _renumbered(answer: str, before: Sequence[Citation], kept: Sequence[Citation]) -> str:
    """Renumber each mark such as [2] to match its citation, or remove it with its citation."""

    def mark(match: re.Match[str]) -> str:
        at = int(match[2]) - 1
        if not 0 <= at < len(before) or any(match[0] in cited.quote for cited in before):
            return match[0]
        return f"{match[1]}[{kept.index(before[at]) + 1}]" if before[at] in kept else ""

    return _REFERENCE.sub(mark, answer)
