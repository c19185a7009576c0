"""Checks each sentence of cited prose against the passages that it cites, and no others.

It decides only what it is good at. A model judge overrules it, unless a sentence has a flaw.
"""

import re
from dataclasses import replace

from hintgate.reward.grounding.checker import (
    COPIED,
    SHORT_ANSWER,
    Checker,
    Finding,
    context_of,
    scaled,
)
from hintgate.reward.grounding.figures import misplaced
from hintgate.reward.grounding.source import Sentence, Source, plainly
from hintgate.reward.scorer import LIKELY, Claim, Prose, Statement
from hintgate.text.analysis import analyse
from hintgate.text.answers import opening_yes_no
from hintgate.text.terms import is_latin, script

_FENCE = re.compile(r"[ \t]*(?:`{3,}|~{3,})(?:[a-z+#-]{1,12}(?=\n))?")
_LABEL = re.compile(r"^\s*(?:Command: )?(?:\$ )?")
_UNDECIDED = 0.49


def check_prose(checker: Checker, question: str, prose: Prose) -> list[Claim]:
    sound = [x for x in prose.statements if not x.flaw]
    cited = {tuple(x.cites) for x in sound}
    sources = {x: Source(context_of([prose.sources[at] for at in x])) for x in cited}
    stated = [(sources[tuple(x.cites)], _as_read(x)) for x in sound]
    findings, together = checker.judge(stated)
    thresholds = checker.thresholds
    long = sum(found.reason != COPIED for found in findings) > SHORT_ANSWER
    strays = long and together < scaled(thresholds.sure, thresholds.grounded)
    checked = (
        _within_its_skill(found, statement, *pair, question, strays).about(statement, *pair)
        for found, statement, pair in zip(findings, sound, stated, strict=True)
    )
    return [_failed(x, x.flaw) if x.flaw else next(checked) for x in prose.statements]


def _within_its_skill(
    found: Finding,
    statement: Statement,
    source: Source,
    sentence: Sentence,
    question: str,
    strays: bool,
) -> Finding:
    def undecided(why: str) -> Finding:
        return Finding(min(found.score, _UNDECIDED), why)

    text = sentence.words.text
    if _FENCE.match(statement.text):
        if _whole_lines_of(source.whole.text, text):
            return Finding(1.0, COPIED)
        return undecided("The code is not whole lines of the source.")
    if opening_yes_no(text):
        return undecided("Word overlap cannot tell a right yes or no from a wrong one.")
    if why := misplaced(analyse(question), sentence.words, source):
        return undecided(why)
    if found.reason == COPIED:
        return found
    if script(text) != script(source.whole.text):
        return undecided("It is in another language than its source.")
    if found.conflicts and found.score < LIKELY:
        return replace(found, conflicts=found.restates and is_latin(text))
    return undecided(f"The answer may stray. {found.reason}") if strays else found


def _as_read(statement: Statement) -> Sentence:
    if _FENCE.match(statement.text):
        return Sentence.of(_FENCE.sub("", statement.text).strip())
    return Sentence.of(plainly(statement.text))


def _whole_lines_of(source: str, code: str) -> bool:
    """Part of a command can be another command."""

    def lines(text: str) -> str:
        bare = (" ".join(_LABEL.sub("", line).split()) for line in text.splitlines())
        return "".join(f"\n{line}" for line in bare if line)

    return bool(lines(code)) and f"{lines(code)}\n" in f"{lines(source)}\n"


def _failed(statement: Statement, why: str) -> Claim:
    span = statement.model_dump(include={"text", "start", "end"})
    return Claim(**span, verdict="unsupported", score=0, source=None, reason=why)
