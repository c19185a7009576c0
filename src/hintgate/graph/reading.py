"""Chooses the passages that a writer or a judge reads, as a pure function of the state."""

from collections.abc import Container, Iterable, Sequence
from itertools import zip_longest

from hintgate.graph.state import Found, State
from hintgate.reward.scorer import Evidence

_IN_A_CHAIN = 0.15
_WORTH_QUOTING = 0.12
_MAX_QUOTED = 3
_MAX_READ = 4
_READ_AGAIN = 3
_WRITER_BYTES = 9000  # some 2,300 tokens: a dozen English passages
_WRITER_PASSAGES = 20
_JUDGED_PASSAGES = 6


def for_quoting(state: State) -> list[Found]:
    """A chain in the order of finding; or else the passages that may answer, best first."""
    path = state.path
    if path.chained:
        likely = [found for found in path.likeliest[:_MAX_READ] if found.score >= _IN_A_CHAIN]
        if len(likely) < 2:  # the link that completed the chain has a low score of its own
            return path.evidence[:_MAX_READ]
        return [found for found in (*path.evidence, *path.pool) if found in likely]
    best = path.chosen[:_MAX_QUOTED]
    return best[:1] + [found for found in best[1:] if (found.signals.choice or 0) >= _WORTH_QUOTING]


def for_chat_model(state: State) -> list[Found]:
    """All that was found, best first: the evidence, then the PRM's and a hint's picks by turns.

    The PRM knows the asker's words only, so it underrates what a model's query finds in others.
    """
    by_id = {found.id: found for found in state.likeliest}
    ranked, leads = list(by_id), [id_ for id_ in state.path.leads if id_ in by_id]
    first = [found.id for found in state.path.evidence]
    if state.best:  # for a second draft, or for the judge of one
        first += [id_ for id_ in state.drafted_from if id_ in by_id]
    elif state.missing:  # what was read did not answer, but its best may be a first step
        first += ranked[:_READ_AGAIN]
        ranked, leads = ([id_ for id_ in ids if id_ not in state.shown] for ids in (ranked, leads))
    return [by_id[id_] for id_ in dict.fromkeys([*first, *interleave([ranked, leads])])]


def within_prompt_limit(evidence: Sequence[Evidence]) -> list[Evidence]:
    """As many passages as fit a writer's prompt, from the front."""
    chosen, room = list[Evidence](), _WRITER_BYTES
    for item in evidence[:_WRITER_PASSAGES]:
        if room <= 0:
            break
        chosen.append(item)
        room -= len(item.passage.under_heading(item.passage.text).encode())
    return chosen


def for_judge(state: State, cited: Container[str]) -> list[Found]:
    """The best of what the writer read, cited or not."""
    by_id = {found.id: found for found in state.likeliest}
    read = [by_id[id_] for id_ in state.drafted_from if id_ in by_id]
    return [found for at, found in enumerate(read) if at < _JUDGED_PASSAGES or found.id in cited]


def interleave(rankings: Iterable[Sequence[str]]) -> list[str]:
    """The first of each, then the second of each, and so on, without repeats."""
    return list(dict.fromkeys(id_ for turn in zip_longest(*rankings) for id_ in turn if id_))
