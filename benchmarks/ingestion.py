"""How fast and how lean ingestion is: `python benchmarks/ingestion.py CORPUS [FILES]`.

CORPUS is JSON Lines of paragraphs, which are made into Markdown files of eight sections each.
Each `hintgate` command is timed whole, start-up included. Run it on a quiet machine.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hintgate.app.bootstrap.engine import open_engine
from hintgate.app.config.settings import Settings
from hintgate.corpus.chunking import chunk
from hintgate.training.data.datasets import read_corpus

SECTIONS = 8


def write_files(folder, paragraphs, count):
    folder.mkdir()
    for number in range(count):
        some = paragraphs[number * SECTIONS :][:SECTIONS]
        text = "\n\n".join(f"## {paragraph.title}\n\n{paragraph.text}" for paragraph in some)
        (folder / f"{number}.md").write_text(text, "utf-8")
    return folder


def sync(folder):
    """Seconds, and the peak resident memory in MB."""
    command = [Path(sys.executable).with_name("hintgate"), "ingest", "--sync", folder]
    variables = {**os.environ, "HINTGATE_HOME": f"{folder}-home"}
    started = time.perf_counter()
    process = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The sync failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


async def bare_embedding(folder):
    texts = [
        piece.searchable for document in read_corpus(folder).values() for piece in chunk(document)
    ]
    async with open_engine(Settings(), folder / "unused", print) as engine:
        engine.agent.corpus.embedder.embed(texts[:8])
        started = time.perf_counter()
        engine.agent.corpus.embedder.embed(texts)
        return time.perf_counter() - started, len(texts)


def main(corpus, count):
    paragraphs = list(read_corpus(corpus).values())
    if len(paragraphs) < count * SECTIONS:
        sys.exit(f"{corpus} has too few paragraphs for {count} files.")
    with tempfile.TemporaryDirectory() as scratch:
        few = write_files(Path(scratch, "few"), paragraphs, count // 4)
        many = write_files(Path(scratch, "many"), paragraphs, count)
        (_, few_memory), (first, memory), (again, _) = sync(few), sync(many), sync(many)
        bare, chunks = asyncio.run(bare_embedding(many))
    print(f"{count} files, {chunks} chunks")
    print(f"first sync {first:.1f} s, bare embedding {bare:.1f} s: {bare / first:.0%} of its speed")
    print(f"unchanged sync {again:.1f} s: {again / first:.1%} of the first")
    print(
        f"peak memory {memory:.0f} MB, {memory / few_memory:.2f} times that for a quarter as many"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000)
