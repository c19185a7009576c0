"""Puts a run's searches to the critics, for the reviewer to read."""

import logging
from collections.abc import Iterator, Sequence

from hintgate.corpus.documents import Chunk
from hintgate.errors import Unavailable
from hintgate.graph.critics.moves import Critic, Move
from hintgate.graph.meter import Meter
from hintgate.graph.state import Remark, State
from hintgate.graph.writing import Action
from hintgate.reward.scorer import Passage

log = logging.getLogger(__name__)


async def remarks_on(
    critics: Sequence[Critic], state: State, chunks: Sequence[Chunk], meter: Meter
) -> list[Remark]:
    """Each critic's remarks on each search. One that fails says so once, and blocks no review."""
    remarks = []
    for critic in critics:
        for step, move in _moves(state, chunks):
            try:
                new = await critic.remarks(move, meter)
            except Unavailable as error:
                log.warning("The %s gave no remarks: %s", critic.role, error.cause)
                remarks.append(Remark(by=critic.role, text=str(error), score=None, step=step))
                break
            remarks += [remark.model_copy(update={"step": step}) for remark in new]
    return remarks


def _moves(state: State, chunks: Sequence[Chunk]) -> Iterator[tuple[int, Move]]:
    """The searches since the run last started over, each with its `retrieve` step's number."""
    steps = state.steps
    searches = [at for at, step in enumerate(steps) if step.node == "retrieve"]
    first = max((at for at in searches if steps[at].queries == [state.topic]), default=0)
    unclaimed, before, asked = list(chunks), list[Passage](), list[str]()
    for at in (at for at in searches if at >= first):
        found = []
        for kept in steps[at + 1].kept:
            siblings = (other for other in unclaimed if other.document_id == kept.document_id)
            if chunk := next((other for other in siblings if other.heading == kept.title), None):
                unclaimed.remove(chunk)
                found.append(Passage.of(chunk))
        if queries := steps[at].queries:
            hint = (steps[at - 1].hint if at else None) or state.topic
            action = Action(hint=hint, query=queries[0])
            given = {"asked": asked, "before": before, "beside": queries[1:], "found": found}
            yield at, Move.model_validate({"question": state.topic, "action": action, **given})
        before, asked = [*before, *found], [*asked, *queries[:1]]
