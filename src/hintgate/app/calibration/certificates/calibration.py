"""Tests a sample and acts on the result. It needs SciPy, which takes a second to import."""

from dataclasses import asdict, dataclass

from sqlalchemy.orm import Session

from hintgate.app.calibration.certificates import repository
from hintgate.app.calibration.certificates.sample import Sample
from hintgate.app.calibration.certificates.schemas import Calibrated
from hintgate.app.calibration.previews.schemas import Intent, Preview
from hintgate.app.db.tables import CertificateRow
from hintgate.app.runs.gate import Setup, certificate_id, setup_key
from hintgate.text.digest import digest
from hintgate.training.evaluation.certification import Certification, Point, certify, conclusion


def certificate_of(
    setup: Setup, point: Point, max_error: float, by: str, generated_by: str | None
) -> CertificateRow:
    return CertificateRow(
        key=setup_key(setup),
        setup=setup,
        threshold=point.threshold,
        max_error=max_error,
        released=point.released,
        wrong=point.wrong,
        generated_by=generated_by,
        issued_by=by,
    )


@dataclass(frozen=True)
class Calibration:
    setup: Setup
    sample: Sample
    max_error: float
    result: Certification

    @classmethod
    def of(cls, setup: Setup, sample: Sample, max_error: float) -> "Calibration":
        result = certify(sample.scores, sample.right, sample.questions, max_error)
        return cls(setup, sample, max_error, result)

    def apply(self, session: Session, by: str, intent: Intent) -> Calibrated:
        """Issue what is certified, or withdraw what is refuted. A dry run only counts as a try."""
        sample, point, key = self.sample, self.result.certified, setup_key(self.setup)
        earlier, attempt = repository.lock(session, key), sample.attempt(self.max_error)
        preview_id = digest(key, attempt, certificate_id(earlier) if earlier else "")
        intent.require_shown(preview_id)
        if point:
            repository.require_replaceable(earlier, sample.generated_by)
        refuted = earlier if earlier and not point and self._refutes(earlier) else None
        tries = self._count_try(session, by, attempt, issues=bool(point) and not intent.dry_run)
        preview = None
        if intent.dry_run:
            preview = Preview(id=preview_id, changes=bool(point or refuted))
        elif point:
            row = certificate_of(self.setup, point, self.max_error, by, sample.generated_by)
            repository.issue(session, row, sample.audits, labels=sample.questions, tries=tries)
        elif refuted:
            repository.withdraw(session, refuted, by, "refuted")
        extra = {
            "max_error": self.max_error,
            "withdrawn": bool(refuted) and not intent.dry_run,
            "tries": tries,
            "preview": preview,
            "conclusion": self._conclusion(intent.dry_run, tries),
        }
        return Calibrated.model_validate(asdict(sample) | asdict(self.result) | extra)

    def _refutes(self, row: CertificateRow) -> bool:
        """Whether the labels show more error than the certificate allows.

        Model-written questions count only against a certificate that rests on such questions.
        """
        if not self.sample.can_refute or (self.sample.generated_by and not row.generated_by):
            return False
        at_threshold = (point for point in self.result.curve if point.threshold == row.threshold)
        return any(point.error > row.max_error for point in at_threshold)

    def _count_try(self, session: Session, by: str, attempt: str, issues: bool) -> int:
        """Return the number of tries, and journal a new one unless its certificate will say so."""
        collection, key = self.setup["collection"], setup_key(self.setup)
        tries = repository.earlier_tries(session, collection, key)
        if attempt in tries or not self.sample.questions:
            return len(tries)
        if not issues:
            outcome = {"labels": self.sample.questions, "certifies": bool(self.result.certified)}
            repository.record_try(
                session, by, collection, key, attempt, max_error=self.max_error, **outcome
            )
        return len(tries) + 1

    def _conclusion(self, dry_run: bool, tries: int) -> str:
        sample, point = self.sample, self.result.certified
        sentences = [conclusion(self.result, sample.questions, self.max_error)]
        if point and dry_run:
            sentences = [
                f"This would certify that from {point.threshold:.2f} up, at most "
                f"{100 * self.max_error:g}% of released answers are wrong, with 90% confidence. "
                f"Of these {sample.questions} questions that releases {point.released}, "
                f"{point.wrong} of them wrong."
            ]
        if point and sample.generated_by:
            sentences.append(
                f"The certificate rests on questions written by {sample.generated_by}, and "
                "says so: it holds only as far as people ask alike."
            )
        if tries > 1:
            sentences.append(
                f"There have been {tries} tries for this certificate, previews included. Each is "
                "another chance of a lucky result, and the confidence is that of a single try."
            )
        return " ".join(sentences)
