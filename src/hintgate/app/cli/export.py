"""`hintgate export reviews`."""

from pathlib import Path

from hintgate.app.cli import terminal
from hintgate.app.cli.client import connect
from hintgate.app.config.settings import Settings
from hintgate.app.reviews.schemas import Review
from hintgate.corpus.documents import check_name
from hintgate.errors import Conflict
from hintgate.graph.state import Edit
from hintgate.training.data.example_files import writer_for
from hintgate.training.data.examples import Example


async def reviews(settings: Settings, collection: str, out: Path, force: bool) -> None:
    check_name(collection)
    write, examples = writer_for(out, force), dict[str, Example]()
    narrowed = 0
    async with connect(settings) as client:
        decided = client.items("/reviews", status="decided", collection=collection, limit=200)
        async for item in decided:
            review = Review.model_validate(item)
            question = review.resolved_question or review.question
            if review.scope.filter or (review.scope.as_of and not review.scope.current):
                narrowed += 1  # `eval` asks all of today's documents, where it has another answer
            elif review.judges_draft:
                examples[question] = _labelled(review, question, examples.get(question))
    if narrowed:
        terminal.note(f"Left out: {narrowed} reviews of questions with a filter or a date.")
    if not examples:
        raise Conflict(f"No review of {collection!r} has been decided.", "Check --collection.")
    write(list(examples.values()))
    terminal.note(f"Wrote {len(examples)} questions to {out}.")


def _labelled(review: Review, question: str, earlier: Example | None) -> Example:
    """The review as an example. A later decision on the same question corrects an earlier one."""
    draft, decision = review.draft, review.decision
    example = earlier or Example(id=review.run_id, question=question)
    drafted = draft.short_answer or draft.answer
    wrong = tuple(text for text in example.wrong_answers if text != drafted)
    if isinstance(decision, Edit):
        cited = [*(draft.citations if decision.keep_citations else []), *decision.citations]
        answer = decision.answer
    elif decision and decision.action == "approve":
        answer, cited = drafted, draft.citations
    else:
        right = tuple(text for text in example.answers if text != drafted)
        return example.model_copy(update={"answers": right, "wrong_answers": (*wrong, drafted)})
    sources = tuple(dict.fromkeys(citation.document_id for citation in cited))
    labels = {"answers": (answer,), "supporting_ids": sources, "wrong_answers": wrong}
    return example.model_copy(update=labels)
