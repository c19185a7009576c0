"""Checks the database against what the clients were told."""

from collections import Counter, defaultdict
from contextlib import closing

from sqlalchemy import func, select

from hintgate.app.db.database import Database
from hintgate.app.db.tables import DocumentRow, JournalRow, ReviewRow, RunRow, TallyRow

OUTCOMES = {"approve": "answered", "edit": "answered", "reject": "rejected"}


def verdict(place, traffic, passed):
    """`passed` is the questions for which the scorer has been sure of a draft. Returns counts."""
    with closing(Database(place)) as database:
        return database.transaction(lambda session: _verdict(session, traffic, passed), "read")


def _verdict(session, traffic, passed):
    runs = session.scalars(select(RunRow)).all()
    stored = sorted((run.question, run.id) for run in runs)
    assert stored == sorted(traffic.runs.items()), "a question was lost or doubled"
    counted = select(func.sum(TallyRow.total)).filter_by(span=24, metric="runs")
    assert session.scalar(counted) == len(runs) == traffic.questions, "a run was finished twice"
    ready = session.scalars(select(DocumentRow.id).filter_by(status="ready", indexed=True))
    assert sorted(ready) == sorted(traffic.documents), "an upload was lost"

    reviews, journal = defaultdict(list), Counter(session.scalars(select(JournalRow.subject)))
    for review in session.scalars(select(ReviewRow).order_by("escalation")):
        reviews[review.run_id].append(
            {"answer": review.state["best"]["draft"]["answer"]} | review.decision
        )
        accepted = traffic.accepted[review.id]  # none if the reply was lost with its replica
        assert journal[review.id] == 1 >= len(accepted), "a review was decided twice"
        assert all(decision.items() <= review.decision.items() for decision in accepted), (
            "a decision was lost"
        )
    for run in runs:
        _check_run(run, reviews[run.id], traffic.outcomes[run.id], passed)
    assert sum(run.status == "failed" for run in runs) < len(runs) / 4, (
        "too few runs were seen through"
    )
    return {
        "questions": len(runs),
        **Counter(run.status for run in runs),
        "decisions": sum(map(len, reviews.values())),
        "uploads": len(traffic.documents),
        "runs handed on": sum(run.lease > len(reviews[run.id]) + 1 for run in runs),
        "requests tried again": traffic.retries,
    }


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
    if decisions:
        assert run.status == OUTCOMES[actions[-1]], "a draft was released against a decision"
        assert answer == (None if actions[-1] == "reject" else decisions[-1]["answer"])
    else:
        assert run.question in passed, "an unchecked answer was released"
