"""A run as a chat completion, whole or in chunks."""

import time
from collections.abc import Iterator
from typing import Any

from hintgate.app.runs import leads
from hintgate.app.runs.schemas import FoundPassage, Run
from hintgate.app.web.chat import markdown
from hintgate.app.web.chat.schemas import Choice, Completion, Message, TokenCounts
from hintgate.errors import Unavailable
from hintgate.graph.policy import Citation


def completion(run: Run) -> Completion:
    if run.status == "failed":
        raise Unavailable(run.reason or "The run failed.", f"The run is {run.id}.")
    usage = run.usage
    return Completion(
        id=f"chatcmpl-{run.id}",
        created=int(time.time()),
        model=run.collection,
        choices=[Choice(message=Message(role="assistant", content=_said(run)))],
        usage=TokenCounts(
            prompt_tokens=usage.input_tokens,
            completion_tokens=usage.output_tokens,
            total_tokens=usage.tokens,
        ),
        hintgate=run,
    )


def chunks(whole: Completion, with_usage: bool) -> Iterator[dict[str, Any]]:
    """The text comes in one piece, since none of it exists for the asker until all has passed."""
    stated = whole.model_dump(mode="json")
    head = {x: stated[x] for x in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    said = stated["choices"][0]["message"]
    yield head | {"choices": [{"index": 0, "delta": said, "finish_reason": None}]}
    ending = [{"index": 0, "delta": {}, "finish_reason": "stop"}]
    yield head | {"choices": ending, "hintgate": stated["hintgate"]}
    if with_usage:
        yield head | {"choices": [], "usage": stated["usage"]}


def _said(run: Run) -> str:
    if run.answer is not None:
        sources = [f"- [{n}] {_source(x)}" for n, x in enumerate(run.citations, 1)]
        answer = markdown.rewrite(run.answer)
        return "\n".join([answer, *(["", "Sources:", *sources] if sources else [])])
    said = markdown.escape(run.reason or "")
    if run.status in ("pending_review", "running"):
        said = f"{said or 'This is taking long.'} The outcome will be at /ask/{run.id}."
    shown = [f"**{leads.LABEL}:**", *map(_lead, run.closest)] if run.closest else []
    return "\n\n".join([said, *shown])


def _lead(passage: FoundPassage) -> str:
    quoted = markdown.block_quote(markdown.rewrite(leads.excerpt(passage.text)))
    return f"{_source(passage)}\n\n{quoted}"


def _source(cited: Citation | FoundPassage) -> str:
    named = markdown.escape(f"{cited.title or cited.document_id}, {cited.location}")
    return markdown.link(named, cited.url) if cited.url else named
