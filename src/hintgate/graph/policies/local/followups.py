"""Makes a follow-up stand alone. A model rewrites it, from the conversation's own words only."""

from collections.abc import Sequence
from string import Template

from hintgate import prompts
from hintgate.graph.alternatives import chooses
from hintgate.graph.budget import Usage
from hintgate.graph.meter import Meter
from hintgate.graph.policy import Restatement, Turn
from hintgate.reward.neural import Generator
from hintgate.text.answers import contains, normalise
from hintgate.text.terms import is_latin, terms
from hintgate.text.validation import MAX_QUESTION_CHARS

PROMPT = prompts.shipped("complete_question")

_MAX_TERMS = 4  # a question with more says what it is about
_MAX_CHARS = 200
_ANSWER_WORDS = 8
_REWRITES = 4
_REWRITE_TOKENS = 40
_CONTEXT_TURNS = 2
_CONTEXT_CHARS = 400


def restate(model: Generator, question: str, history: Sequence[Turn], meter: Meter) -> Restatement:
    """The follow-up rewritten, or else unchanged with earlier turns as context. It blocks."""
    asked = [turn.text for turn in history if turn.role == "user"]
    reply = history[-1].text if history and history[-1].role == "assistant" else ""
    if asked and chooses(question, reply):
        return Restatement(question=f"{asked[-1]} {question}"[-MAX_QUESTION_CHARS:])
    short = len(terms(question)) <= _MAX_TERMS and len(question) <= _MAX_CHARS
    if not (asked and short and is_latin(question) and is_latin(asked[-1])):
        return in_context(question, history)
    # A chat front end sends earlier follow-ups as they were typed, so those need their own context.
    earlier = " ".join(asked[-2:] if len(terms(asked[-1])) <= 2 else asked[-1:])[-_MAX_CHARS:]
    headline = reply.partition("\n")[0]
    if headline and len(headline.split()) <= _ANSWER_WORDS and not headline.startswith("**"):
        earlier += f" {headline}."
    prompt = Template(PROMPT.text).substitute(earlier=earlier, question=question)
    with meter.calling("local", model.name, PROMPT.version):
        written = model.complete(prompt, _REWRITE_TOKENS, _REWRITES)
        meter.add(Usage.of_local(written), model.name, PROMPT.version)
    faithful = (text for text, _ in written.candidates if _is_faithful(text, question, earlier))
    rewritten = next(faithful, question)
    if set(terms(rewritten)) == set(terms(question)):
        return in_context(question, history)
    return Restatement(question=rewritten)


def in_context(question: str, history: Sequence[Turn]) -> Restatement:
    """The question as it is, to be searched for with the earlier ones too."""
    earlier = [turn.text for turn in history if turn.role == "user"][-_CONTEXT_TURNS:]
    return Restatement(question=question, context=" ".join(earlier)[-_CONTEXT_CHARS:])


def _is_faithful(rewritten: str, question: str, earlier: str) -> bool:
    """Whether it keeps the follow-up's terms (with none, its first word) and invents none."""
    own, allowed = set(terms(question)), set(terms(f"{earlier} {question}"))
    opens_alike = normalise(rewritten).split()[:1] == normalise(question).split()[:1]
    repeats = contains(earlier, rewritten)
    return own <= set(terms(rewritten)) <= allowed and not repeats and (bool(own) or opens_alike)
