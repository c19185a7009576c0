"""Puts a run's searches to the critics, for the reviewer to read."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from hintgate.corpus.documents import Chunk
from hintgate.errors import Unavailable
from hintgate.graph.critics.moves import Critic, Move
from hintgate.graph.meter import Meter
from hintgate.graph.state import Remark, State
from hintgate.graph.writing import Action
from hintgate.reward.scorer import Passage

log = logging.getLogger(__name__)


async def remarks_on(
    critics: Sequence[Critic], state: State, chunks: Mapping[str, Chunk], meter: Meter
) -> list[Remark]:
    """A critic that fails says so once, and keeps no draft from its review."""
    remarks = []
    for critic in critics:
        for step, move in _moves(state, chunks):
            try:
                said = await critic.remarks(move, meter)
            except Unavailable as error:
                log.warning("The %s gave no remarks: %s", critic.role, error.cause)
                remarks.append(Remark(by=critic.role, text=str(error), score=None, step=step))
                break
            remarks += [x.model_copy(update={"step": step}) for x in said]
    return remarks


def _moves(state: State, chunks: Mapping[str, Chunk]) -> Iterator[tuple[int, Move]]:
    """Those since the last review, each with the number of its `retrieve` step."""
    steps = state.steps
    first = max((at for at, step in enumerate(steps) if step.node == "review"), default=0)
    evidence = [Passage.of(chunks[x.id]) for x in state.path.evidence if x.id in chunks]
    asked, kept = list[str](), 0
    for at, step in enumerate(steps):
        if at >= first and step.node == "retrieve" and step.queries:
            hint = (steps[at - 1].hint if at else None) or state.topic
            before, kept = evidence[:kept], kept + len(steps[at + 1].kept)
            move = Move(
                question=state.topic,
                asked=asked,
                before=before,
                action=Action(hint=hint, query=step.queries[0]),
                found=evidence[len(before) : kept],
            )
            yield at, move
            asked = [*asked, step.queries[0]]
