"""Checks the database and the index against what the clients were told."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select

from hintgate.app.db.database import Database
from hintgate.app.db.tables import (
    DocumentRow,
    JournalRow,
    ReviewRow,
    RunRow,
    TallyRow,
    UntalliedRow,
)
from hintgate.corpus.index import Index
from hintgate.corpus.search import Corpus
from tests.drill.traffic import Traffic
from tests.processes import eventually
from tests.standins import WordEmbedder

OUTCOMES = {"approve": "answered", "edit": "answered", "reject": "rejected"}


@dataclass
class Evidence:
    database: Database
    index: Index
    traffic: Traffic
    faults: Counter


def wait_for_indexing(database):
    due = select(DocumentRow.id).where((DocumentRow.status != "ready") | ~DocumentRow.indexed)
    eventually(lambda: not database.transaction(lambda session: session.scalar(due), "read"))


def verdict(evidence):
    """Raises AssertionError, or returns counts."""
    return evidence.database.transaction(lambda session: judge(session, evidence), "read")


def judge(session, evidence):
    traffic, reviews = evidence.traffic, defaultdict(list)
    columns = ("id", "question", "status", "reason", "released", "steps", "lease")
    runs = session.execute(select(*(getattr(RunRow, name) for name in columns))).all()
    stored = sorted((run.question, run.id) for run in runs)
    assert stored == sorted(traffic.runs.items()), "a question was lost or doubled"
    assert len(runs) == traffic.questions, "not all questions were asked"
    journal = Counter(session.scalars(select(JournalRow.subject)))
    for review in session.scalars(select(ReviewRow).order_by("escalation")):
        assert review.decision, "a review was left open"
        reviews[review.run_id].append(
            {"answer": review.state["best"]["draft"]["answer"]} | review.decision
        )
        accepted = traffic.accepted[review.id]  # none if the reply was lost with its replica
        assert journal[review.id] == 1 >= len(accepted), "a review was decided twice"
        assert all(decision.items() <= review.decision.items() for decision in accepted), (
            "a decision was lost"
        )
    passed = set(Path("passed").read_text().splitlines())  # of whose drafts the scorer was sure
    for run in runs:
        _check_run(run, reviews[run.id], traffic.outcomes[run.id], passed)
    assert sum(run.status == "failed" for run in runs) < len(runs) / 4, (
        "too few runs were seen through"
    )
    decisions = sum(map(len, reviews.values()))
    happened = {"runs": len(runs), "reviews_opened": decisions, "reviews_closed": decisions}
    summed = _check_tallies(session, happened)
    _check_documents(session, evidence.index, traffic.documents)
    return {
        "questions": len(runs),
        **Counter(run.status for run in runs),
        "decisions": decisions,
        "documents": len(traffic.documents),
        "deleted": sum(text is None for text in traffic.documents.values()),
        "runs handed on": sum(run.lease > len(reviews[run.id]) + 1 for run in runs),
        "runs summed by housekeeping": summed,
        "requests tried again": traffic.retries,
        **evidence.faults,
    }


def _check_tallies(session, happened):
    """Each event is in the sums of both spans, or still waits. Returns the runs that are summed."""
    waiting = sum(map(Counter, session.scalars(select(UntalliedRow.metrics))), Counter())
    sums = select(TallyRow.metric, func.sum(TallyRow.total)).group_by(TallyRow.metric)
    for span in (1, 24):
        summed = Counter(dict(session.execute(sums.filter_by(span=span)).all()))
        counted = {metric: summed[metric] + waiting[metric] for metric in happened}
        assert counted == happened, f"the tallies are wrong: {counted}, not {happened}"
    return round(summed["runs"])


def _check_documents(session, index, uploaded):
    kept = {name: text for name, text in uploaded.items() if text is not None}
    rows = session.execute(select(DocumentRow.id, DocumentRow.text, DocumentRow.version)).all()
    assert {row.id: row.text for row in rows} == kept, "an upload or a deletion was lost"
    chunks = [chunk for chunk, _ in index.vectors("default", list(uploaded))]
    indexed = sorted((chunk.document_id, chunk.text, chunk.version) for chunk in chunks)
    assert indexed == sorted(map(tuple, rows)), "the index differs from the rows"
    words = "door leave parking"  # each document has one
    hits = Corpus(index, WordEmbedder()).search_keywords("default", words, 3 * len(uploaded))
    found = sorted(hit.chunk_id for hit in hits)
    assert found == sorted(chunk.id for chunk in chunks), "the keywords differ from the chunks"


def _check_run(run, decisions, told, passed):
    answer = run.released and run.released["answer"]
    assert (run.status, answer) == (told["status"], told["answer"]), "an outcome changed"
    actions = [decision["action"] for decision in decisions]
    if run.status == "failed":
        assert "The scorer" in run.reason, run.reason
        assert answer is None
        assert set(actions) <= {"retry"}, "a final decision was thrown away"
        return
    applied = [step["action"] for step in run.steps if step["node"] == "review"]
    assert applied == actions, "a decision was not applied exactly once"
    assert bool(decisions) == ("doubtful" in run.question), "the wrong questions were reviewed"
    if decisions:
        assert run.status == OUTCOMES[actions[-1]], "a draft was released against a decision"
        assert answer == (None if actions[-1] == "reject" else decisions[-1]["answer"])
    else:
        assert run.status == "answered", "a question with an answer got none"
        assert run.question in passed, "an unchecked answer was released"
