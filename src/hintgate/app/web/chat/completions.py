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
    return Completion(
        id=f"chatcmpl-{run.id}",
        created=int(time.time()),
        model=run.collection,
        choices=[Choice(message=Message(role="assistant", content=_content(run)))],
        usage=TokenCounts(
            prompt_tokens=run.usage.input_tokens,
            completion_tokens=run.usage.output_tokens,
            total_tokens=run.usage.tokens,
        ),
        hintgate=run,
    )


def chunks(reply: Completion, with_usage: bool) -> Iterator[dict[str, Any]]:
    """Yields the stream's chunks. One holds all the text, which is released only as a whole."""
    body = reply.model_dump(mode="json")
    head = {key: body[key] for key in ("id", "created", "model")}
    head["object"] = "chat.completion.chunk"
    message = body["choices"][0]["message"]
    yield head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]}
    ending = [{"index": 0, "delta": {}, "finish_reason": "stop"}]
    yield head | {"choices": ending, "hintgate": body["hintgate"]}
    if with_usage:
        yield head | {"choices": [], "usage": body["usage"]}


def _content(run: Run) -> str:
    if run.answer is not None:
        sources = [f"- [{n}] {_source(cited)}" for n, cited in enumerate(run.citations, 1)]
        answer = markdown.rewrite(run.answer)
        return "\n".join([answer, *(["", "Sources:", *sources] if sources else [])])
    reason = markdown.escape(run.reason or "")
    if run.status in ("pending_review", "running"):
        reason = f"{reason or 'This is taking long.'} The outcome will be at /ask/{run.id}."
    closest = [f"**{leads.LABEL}:**", *map(_lead, run.closest)] if run.closest else []
    return "\n\n".join([reason, *closest])


def _lead(passage: FoundPassage) -> str:
    quoted = markdown.block_quote(markdown.rewrite(leads.excerpt(passage.text)))
    return f"{_source(passage)}\n\n{quoted}"


def _source(passage: Citation | FoundPassage) -> str:
    label = markdown.escape(f"{passage.title or passage.document_id}, {passage.location}")
    return markdown.link(label, passage.url) if passage.url else label
