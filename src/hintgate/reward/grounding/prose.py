"""Checks each sentence of cited prose against the passages that it cites, and no others.

It decides only what it is good at. A model judge overrules it, unless a sentence has a flaw.
"""

import re
from dataclasses import replace

from hintgate.reward.grounding.checker import COPIED, SHORT_ANSWER, Checker, Finding, scaled
from hintgate.reward.grounding.figures import wrong_scope_reason
from hintgate.reward.grounding.source import Sentence, Source, context_of, without_lead_in
from hintgate.reward.scorer import LIKELY, Claim, Prose, Statement
from hintgate.text.analysis import analyse
from hintgate.text.answers import opening_yes_no
from hintgate.text.terms import is_latin, script

_FENCE = re.compile(r"[ \t]*(?:`{3,}|~{3,})(?:[a-z+#-]{1,12}(?=\n))?")
_LABEL = re.compile(r"^\s*(?:Command: )?(?:\$ )?")
_UNDECIDED = 0.49


def check_prose(checker: Checker, question: str, prose: Prose) -> list[Claim]:
    sound = [statement for statement in prose.statements if not statement.flaw]
    cited = {tuple(statement.cites) for statement in sound}
    sources = {cites: Source(context_of([prose.sources[at] for at in cites])) for cites in cited}
    pairs = [(sources[tuple(statement.cites)], _as_read(statement)) for statement in sound]
    findings, together = checker.judge(pairs)
    thresholds = checker.thresholds
    long = sum(finding.reason != COPIED for finding in findings) > SHORT_ANSWER
    strays = long and together < scaled(thresholds.sure, thresholds.grounded)
    checked = (
        _if_decidable(finding, statement.text, *pair, question, strays).about(statement, *pair)
        for finding, statement, pair in zip(findings, sound, pairs, strict=True)
    )
    return [_failed(span, span.flaw) if span.flaw else next(checked) for span in prose.statements]


def _if_decidable(
    finding: Finding, written: str, source: Source, sentence: Sentence, question: str, strays: bool
) -> Finding:
    """The finding, or "undecided" wherever the local check is not good enough to decide."""

    def undecided(why: str) -> Finding:
        return Finding(min(finding.score, _UNDECIDED), why)

    text = sentence.words.text
    if _FENCE.match(written):
        if _is_whole_lines_of(source.whole.text, text):
            return Finding(1.0, COPIED)
        return undecided("The code is not whole lines of the source.")
    if opening_yes_no(text):
        return undecided("Word overlap cannot tell a right yes or no from a wrong one.")
    if why := wrong_scope_reason(analyse(question), sentence.words, source):
        return undecided(why)
    if finding.reason == COPIED:
        return finding
    if script(text) != script(source.whole.text):
        return undecided("It is in another language than its source.")
    if finding.conflicts and finding.score < LIKELY:
        return replace(finding, conflicts=finding.restates and is_latin(text))
    return undecided(f"The answer may stray. {finding.reason}") if strays else finding


def _as_read(statement: Statement) -> Sentence:
    if _FENCE.match(statement.text):
        return Sentence.of(_FENCE.sub("", statement.text).strip())
    return Sentence.of(without_lead_in(statement.text))


def _is_whole_lines_of(source: str, code: str) -> bool:
    """Whether the code is whole lines of the source. Part of a command can be another command."""

    def lines(text: str) -> str:
        bare = (" ".join(_LABEL.sub("", line).split()) for line in text.splitlines())
        return "".join(f"\n{line}" for line in bare if line)

    return bool(lines(code)) and f"{lines(code)}\n" in f"{lines(source)}\n"


def _failed(statement: Statement, why: str) -> Claim:
    span = statement.model_dump(include={"text", "start", "end"})
    return Claim(**span, verdict="unsupported", score=0, source=None, reason=why)
