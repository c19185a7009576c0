"""What an ingestion did to each file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hintgate.app.cli import terminal

_SHOWN = 20
_KINDS_SHOWN = 10
_STYLES = {"added": "green", "replaced": "cyan", "removed": "red", "skipped": "dim"}


@dataclass(slots=True)
class FileReport:
    id: str
    outcome: str
    """added, replaced, unchanged, removed, skipped or failed."""
    error: str | None = None
    warnings: Sequence[str] = ()


@dataclass
class Report:
    collection: str
    dry_run: bool = False
    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    removed: int = 0
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    skipped_by_kind: dict[str, int] = field(default_factory=dict)
    """By extension, in lower case. Files with none are counted under the empty string."""
    files: list[FileReport] = field(default_factory=list)
    embedder: str | None = None
    embedder_status: str | None = None

    def count(self, outcome: str, error: str | None = None) -> None:
        if error:
            self.errors.append(error)
        else:
            setattr(self, outcome, getattr(self, outcome) + 1)

    def add(
        self, name: str, outcome: str, error: str | None = None, warnings: Sequence[str] = ()
    ) -> None:
        self.count(outcome, error)
        self.files.append(FileReport(name, "failed" if error else outcome, error, warnings))

    def skip(self, name: str, warnings: Sequence[str] = ()) -> None:
        kind = Path(name).suffix.lower()
        self.skipped.append(name)
        self.skipped_by_kind[kind] = self.skipped_by_kind.get(kind, 0) + 1
        self.files.append(FileReport(name, "skipped", warnings=warnings))


def show(report: Report, each_file: bool = False) -> None:
    for file in report.files if each_file else []:
        if style := _STYLES.get(file.outcome):
            terminal.print_line(f"{file.outcome:<9}{file.id}", style)
    warnings = [*report.warnings, *(warning for file in report.files for warning in file.warnings)]
    for emit, messages in ((terminal.warn, warnings), (terminal.print_error, report.errors)):
        for message in messages[:_SHOWN]:
            emit(message)
        if len(messages) > _SHOWN:
            terminal.note(f"And {len(messages) - _SHOWN} more; --json lists them all.")
    counts = f"{report.added} added, {report.replaced} replaced, {report.unchanged} unchanged"
    counts += f", {report.removed} removed" * each_file
    counts += f", {len(report.errors)} failed" * bool(report.errors)
    heading = "Nothing was changed. Plan for" if report.dry_run else "Collection"
    terminal.out.print(terminal.text(f"{heading} {report.collection}: {counts}."))
    if report.embedder_status == "switched":
        message = f"It is indexed with {report.embedder}, for its text in non-Latin scripts."
        terminal.print_line(message)
    if report.skipped:
        terminal.print_line(_skipped_summary(report))


def _skipped_summary(report: Report) -> str:
    total, kinds = len(report.skipped), Counter(report.skipped_by_kind).most_common(_KINDS_SHOWN)
    parts = [f"{count} {kind or 'with no extension'}" for kind, count in kinds]
    if others := total - sum(count for _, count in kinds):
        parts.append(f"{others} of other kinds")
    return f"Skipped {total} {'file' if total == 1 else 'files'}: {', '.join(parts)}."
