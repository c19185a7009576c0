"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option


class Strategy(StrEnum):
    ONE_SHOT = "one-shot"
    HINT = "hint"
    BEAM = "beam"


Collection = Annotated[str, Option(help="The collection of documents.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")]
Force = Annotated[bool, Option("--force", help="Replace the file if it exists.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="For every random choice.")]
Sets = Annotated[list[Path] | None, Argument(help="Training sets, or folders of them.")]
_LABELLED = "JSON Lines, or a CSV of question and answer."
MaybeQuestions = Annotated[Path | None, Argument(help=_LABELLED)]
Marker = Annotated[
    str | None,
    Option(metavar="MODEL", help="A hosted model that marks each draft against the reference."),
]
Limit = Annotated[int | None, Option(min=1, help="Only the first N questions.")]
Jobs = Annotated[int, Option(min=1, help="Questions at once. More inflates latency.")]
ChosenStrategy = Annotated[
    Strategy | None, Option(help="How to search. Left out: HINTGATE_STRATEGY, which is hint.")
]
Question = Annotated[str, Argument(help="The question, in quotes.")]
Filter = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Only documents with this metadata. Repeatable."),
]
AsOf = Annotated[
    str | None, Option(metavar="YYYY-MM-DD", help="Use what was in force then. Left out: today.")
]
Groups = Annotated[list[str] | None, Option(help="Read only as a member of this. Repeatable.")]
Embedder = Annotated[
    str | None, Option(help="english, multilingual, bedrock:MODEL or openai:MODEL.")
]
Multilingual = Annotated[bool, Option("--multilingual", help="Short for --embedder multilingual.")]


def refuse(context: Context, because: str, *names: str) -> None:
    """Reject any of these options that was given, since it would have no effect."""
    for name in names:
        source = context.get_parameter_source(name)
        if source and source.name == "COMMANDLINE":
            raise BadParameter(f"--{name.replace('_', '-')} has no effect {because}.")


def embedder_choice(embedder: str | None, multilingual: bool) -> str | None:
    if multilingual and embedder not in (None, "multilingual"):
        raise BadParameter("Give either --embedder or --multilingual.")
    return "multilingual" if multilingual else embedder


def question_request(
    question: str,
    collection: str,
    strategy: Strategy | None,
    pairs: list[str] | None,
    as_of: str | None,
    groups: list[str] | None,
) -> dict[str, Any]:
    from hintgate.corpus.attributes import metadata_of

    scope = {"filter": metadata_of(pairs or []), "as_of": as_of, "groups": groups or None}
    return {"question": question, "collection": collection, "strategy": strategy, **scope}
