"""Reads and chunks uploads in a process of its own, so that a bad file harms only itself.

It also keeps the parsers from holding the GIL while questions are being answered.
"""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from hintgate.corpus import access, time_limit
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.chunking import chunk
from hintgate.corpus.decoding import ENCODINGS
from hintgate.corpus.documents import Chunk, Document
from hintgate.corpus.readers.files import format_of, read
from hintgate.errors import HintgateError, Unavailable

COMMAND = (sys.executable, "-P", "-c", "from hintgate.corpus.parsing import serve; serve()")
_MEMORY_BYTES = 6 * 2**30
_MAX_WARNINGS = 100


@dataclass(frozen=True)
class File:
    name: str
    content: bytes
    given: Attributes = field(default_factory=Attributes)
    earlier: Attributes = field(default_factory=Attributes)
    """The attributes in the file's previous version."""


@dataclass(frozen=True)
class Parsed:
    """One document with its chunks, the rows of a JSON Lines file, or an error."""

    document: Document | None = None
    chunks: Sequence[Chunk] = ()
    rows: Sequence[Document] = ()
    skipped: int = 0
    warnings: Sequence[str] = ()
    error: str | None = None
    own: Attributes | None = None
    """The file's own attributes, with the restrictions kept from its previous version."""


class Parser:
    """Runs the child process. Blocking, and for one thread at a time; any thread may close it."""

    def __init__(
        self, seconds: float, encodings: Sequence[str] = ENCODINGS, command: Sequence[str] = COMMAND
    ) -> None:
        self._seconds = seconds
        self._encodings = tuple(encodings)
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None

    def parse(self, item: File | Document) -> Parsed:
        name = item.name if isinstance(item, File) else item.id
        if self._process is None or self._process.poll() is not None:
            self._start()
        process, started = self._process, time.monotonic()
        assert process and process.stdin and process.stdout  # noqa: PT018
        try:
            pickle.dump((item, self._encodings, self._seconds), process.stdin)
            process.stdin.flush()
            parsed: Parsed = pickle.load(process.stdout)  # from our own child, never from a file
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            if self._process is not process:
                remedy = "It resumes at the next start."
                raise Unavailable("Indexing was stopped.", remedy) from None
            self.close()
            if time.monotonic() - started < self._seconds:
                return Parsed(error=f"{name} crashed its parser. Open it and save it again.")
            return Parsed(
                error=f"{name} was not read within {self._seconds:g} s. "
                "Split it up, or raise HINTGATE_PARSE_SECONDS."
            )
        return parsed

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:
                pass

    def _start(self) -> None:
        self.close()
        # In a session of its own, or Ctrl-C would reach it and look like a crash on a good file.
        self._process = process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # its buffers count against the limit
        )
        if not (process.stdout and process.stdout.read(1)):
            self.close()
            cause = "The process that reads files could not start."
            raise Unavailable(cause, "Reinstall Hintgate.")


def parse(item: File | Document, encodings: Sequence[str]) -> Parsed:
    if isinstance(item, Document):
        return _chunked(item, [])
    reading = read(item.name, item.content, encodings)
    if format_of(item.name) != "jsonl":
        return _single_document(item, reading.documents[0], reading.warnings)
    warnings = reading.warnings + [str(problem) for problem in reading.problems[:_MAX_WARNINGS]]
    if (more := len(reading.problems) - _MAX_WARNINGS) > 0:
        warnings.append(f"{more} more rows were skipped.")
    rows = [document for document in reading.documents if document.id != item.name]
    if len(rows) < len(reading.documents):
        warnings.append(f"The row with the id {item.name} was skipped: that is the file's own id.")
    if not rows:
        return Parsed(error=" ".join(warnings[:3]))
    attributes = access.effective_attributes(Attributes(), item.given, item.name)
    whole = Document(item.name, "", "", attributes=attributes)
    return Parsed(whole, rows=rows, skipped=len(reading.problems), warnings=warnings)


def serve(work: Callable[[File | Document, Sequence[str]], Parsed] = parse) -> None:
    """The child's loop. It ends when its parent does."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a parser that prints must not write into a reply
    _limit_resources()
    replies.write(b"!")
    replies.flush()
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        item, encodings, seconds = pickle.load(requests)
        name = item.name if isinstance(item, File) else item.id
        try:
            with time_limit.enforced(seconds):
                parsed = work(item, encodings)
        except HintgateError as error:
            parsed = Parsed(error=str(error))
        except MemoryError:
            parsed = Parsed(error=f"{name} needs too much memory to be read. Split it up.")
        except RecursionError:
            parsed = Parsed(error=f"{name} has markup nested too deeply. Ingest it as .txt.")
        pickle.dump(parsed, replies)
        replies.flush()


def _single_document(file: File, document: Document, warnings: Sequence[str]) -> Parsed:
    own = access.inherit_restrictions(file.earlier, document.attributes, file.name)
    if access.widens(own, document.attributes):
        kept = f"{file.name} keeps the groups or dates that it no longer states."
        warnings = [*warnings, f'{kept} To end one, state it as "*".']
    attributes = access.effective_attributes(own, file.given, file.name)
    return replace(_chunked(replace(document, attributes=attributes), warnings), own=own)


def _chunked(document: Document, warnings: Sequence[str]) -> Parsed:
    if chunks := chunk(document):
        return Parsed(document, chunks, warnings=warnings)
    return Parsed(error=f"{document.id} holds no text to search. Give it some words.")


def _limit_resources() -> None:
    with suppress(ImportError, OSError, ValueError):  # not every system has these
        import resource

        os.nice(5)
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
