"""One replica under load: `PYTHONPATH=. python benchmarks/load.py [calls|memory]`.

`calls` has 64 clients ask at once, with a model of 5 s a call behind the real OpenAI client.
`memory` asks 10,000 questions. The scorer, the embedder and the models are stand-ins.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import threading
import time

import httpx
import psutil

from tests.hosted import Provider
from tests.loopback import serving
from tests.processes import STAND_IN, eventually, server
from tests.standins import DOCUMENTS, QUESTION

CLIENTS, CALL_SECONDS, ROUNDS, QUESTIONS = 64, 5, 5, 10_000


class SlowModel:
    def __init__(self):
        self.provider, self.in_flight, self.lock = Provider(), 0, threading.Lock()

    def __call__(self, *request):
        with self.lock:
            self.in_flight += 1
        time.sleep(CALL_SECONDS)
        with self.lock:
            self.in_flight -= 1
        return self.provider(*request)


def ingest(api):
    rows = [
        {"id": document.id, "title": document.title, "text": document.text}
        for document in DOCUMENTS
    ]
    api.post("/documents", json={"documents": rows})
    eventually(lambda: api.get("/readyz").is_success)


async def ask_all(url, numbers, clients, spread=0):
    """Each client asks again as soon as it has its answer. They begin over `spread` seconds."""

    async def client(place):
        await asyncio.sleep(spread * place / clients)
        async with httpx.AsyncClient(
            base_url=url, timeout=120, trust_env=False, verify=False
        ) as http:
            for number in numbers:
                question = f"{QUESTION} ({number}){' doubtful' * (number % 10 == 0)}"
                run = (await http.post("/ask", json={"question": question, "wait": 100})).json()
                assert run["status"] in ("answered", "pending_review"), run

    await asyncio.gather(*(client(place) for place in range(clients)))


def probe(api):
    began = time.perf_counter()
    api.get("/healthz").raise_for_status()
    return 1000 * (time.perf_counter() - began)


def calls():
    with serving(model := SlowModel()) as url:
        hosted = {"POLICY": "openai", "OPENAI_BASE_URL": f"{url}/v1", "ANSWER_MODEL": "slow"}
        variables = {f"HINTGATE_{name}": value for name, value in hosted.items()}
        with server(program=STAND_IN, **variables) as api:
            ingest(api)
            api.post("/ask", json={"question": QUESTION})  # the first loads the client's library
            idle, samples = statistics.median(probe(api) for _ in range(100)), []
            numbers = iter(range(CLIENTS * ROUNDS))
            load = threading.Thread(
                target=asyncio.run, args=[ask_all(api.base_url, numbers, CLIENTS, CALL_SECONDS)]
            )
            load.start()
            time.sleep(2 * CALL_SECONDS)
            while load.is_alive() and numbers.__length_hint__():
                samples.append((model.in_flight, probe(api)))
                time.sleep(0.05)
            load.join()
            assert not numbers.__length_hint__(), "a client gave up"
    flying, waits = zip(*samples, strict=True)
    p50, p99 = (statistics.quantiles(waits, n=100)[at] for at in (49, 98))
    print(f"calls in flight: mean {statistics.mean(flying):.1f}, most {max(flying)}")
    print(f"/healthz: median {p50:.1f} ms ({p50 / idle:.1f} x idle), 99th percentile {p99:.0f} ms")


def memory():
    with server(program=STAND_IN) as api:
        ingest(api)
        first, began = None, time.monotonic()
        for done in range(1000, QUESTIONS + 1, 1000):
            asyncio.run(ask_all(api.base_url, iter(range(done - 1000, done)), 16))
            resident = psutil.Process(api.process.pid).memory_info().rss / 2**20
            first = first or resident
            print(
                f"{done:6} questions: {resident:.0f} MB, {resident / first:.3f} x the first",
                flush=True,
            )
        print(f"{QUESTIONS / (time.monotonic() - began):.1f} questions a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"HINTGATE_HOME": "home", "HINTGATE_LOG_FORMAT": "text"}
        for name in sys.argv[1:] or ["calls", "memory"]:
            {"calls": calls, "memory": memory}[name]()
