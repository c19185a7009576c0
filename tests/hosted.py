"""Stands in for Bedrock and for an OpenAI-compatible server, behind their real clients.

Every Bedrock request and reply is validated against botocore's model of the service.
"""

import json
import re
import time
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from urllib.parse import unquote

import botocore.session
import httpx
from botocore.validate import validate_parameters
from openai.types.chat import ChatCompletion

from hintgate.app.service import open_service
from hintgate.app.settings import Settings
from hintgate.app.wiring.backends import Stores
from hintgate.app.wiring.hosted import Hosted
from hintgate.corpus.search import Corpus
from hintgate.prompts import ChatPrompts
from tests.loopback import Answer, api_of
from tests.standins import DOCUMENTS, Script, WordEmbedder

HAIKU = "jp.anthropic.claude-haiku-4-5-20251001-v1:0"
SONNET = "jp.anthropic.claude-sonnet-4-6"
LEAVE = "Employees get 27 days of annual leave"
GOOD = f"Short answer: 27 days\nAnswer: {LEAVE} [@Leave]."
HINT = "Missing: Who heads Kestrel.\nQuery: head of Kestrel\nQuery: Kestrel manager"

_JOBS = {x.text: name for name, x in vars(ChatPrompts.load()).items()}
_FINISH = {"end_turn": "stop", "max_tokens": "length", "guardrail_intervened": "content_filter"}


@dataclass(frozen=True)
class Says:
    """In the text, @Title stands for the key of the passage with that title."""

    text: str
    stop: str = "end_turn"
    cache_read: int = 0
    cache_write: int = 0
    after: float = 0


@dataclass(frozen=True)
class Fault:
    code: str
    message: str = "It failed."
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    job: str
    model: str
    turns: list
    body: dict
    headers: dict

    @property
    def keys(self):
        return {y: x for x, y in re.findall(r'<passage key="(\w+)" title="(.*?)"', self.turns[0])}

    @property
    def sentences(self):
        return dict(re.findall(r'<sentence id="(\w+)".*?>(.*?)</sentence>', self.turns[0], re.S))


@cache
def operation(name, service="bedrock-runtime"):
    return botocore.session.get_session().get_service_model(service).operation_model(name)


def judge(supported, quote=LEAVE):
    """One that passes exactly the sentences which hold any of these words."""

    def reply(call):
        return "\n".join(
            f"{id_} | {quote} | supported"
            if any(word in text for word in supported)
            else f"{id_} | - | unsupported"
            for id_, text in call.sentences.items()
        )

    return reply


class Provider:
    """Each job has a script of texts, Says, Faults, raw Answers, or functions of the call."""

    def __init__(self):
        self.calls = []
        self.scripts = defaultdict(lambda: Script(GOOD), hint=Script(HINT), judge=Script(judge([])))
        self.script("other", "Ready.")
        self.faults = {}
        self.embedded = []
        self.other = None

    def script(self, job, *replies):
        self.scripts[job] = Script(*replies)

    def of(self, job):
        return [call for call in self.calls if call.job == job]

    def __call__(self, method, path, headers, sent):
        if found := re.fullmatch(r"/model/(.+)/(converse|invoke)", path):
            respond = self._converse if found[2] == "converse" else self._invoke
            return respond(unquote(found[1]), json.loads(sent), headers)
        if path == "/v1/chat/completions":
            return self._chat(json.loads(sent), headers)
        if path == "/v1/embeddings":
            vectors = self._embed(json.loads(sent)["input"])
            return Answer({"data": [{"index": n, "embedding": x} for n, x in enumerate(vectors)]})
        return self.other(method, path, sent) if self.other else Answer({"detail": "No"}, 404)

    def _next(self, model, system, turns, body, headers):
        self.calls.append(call := Call(_JOBS.get(system, "other"), model, turns, body, headers))
        reply = self.faults.get(model) or self.scripts[call.job].next()
        reply = reply(call) if callable(reply) else reply
        reply = Says(reply) if isinstance(reply, str) else reply
        if isinstance(reply, Says):
            time.sleep(reply.after)
            return replace(reply, text=re.sub(r"@(\w+)", lambda x: call.keys[x[1]], reply.text))
        return reply

    def _converse(self, model, body, headers):
        validate_parameters({**body, "modelId": model}, operation("Converse").input_shape)
        turns = [turn["content"][0]["text"] for turn in body["messages"]]
        assert all(turn.strip() for turn in turns)  # Bedrock refuses a blank one
        reply = self._next(model, body["system"][0]["text"], turns, body, headers)
        if isinstance(reply, Fault):
            return _aws_error(reply)
        return reply if isinstance(reply, Answer) else Answer(converse_reply(reply))

    def _invoke(self, model, body, headers):
        if fault := self.faults.get(model):
            return _aws_error(fault)
        if "texts" in body:
            return Answer({"embeddings": self._embed(body["texts"], body["input_type"])})
        return Answer({"embedding": self._embed([body["inputText"]])[0]})

    def _embed(self, texts, kind=None):
        self.embedded += [(text, kind) for text in texts]
        return [(3 * vector[:48] + 1e-3).tolist() for vector in WordEmbedder().embed(texts)]

    def _chat(self, body, headers):
        system, *turns = (message["content"] for message in body["messages"])
        reply = self._next(body["model"], system, turns, body, headers)
        if isinstance(reply, Fault):
            error = {"error": {"message": reply.message}}
            return Answer(error, _status(reply.code), reply.headers)
        if isinstance(reply, Answer):
            return reply
        message = {"role": "assistant", "content": reply.text}
        sent = 1000 + reply.cache_read
        completion = {
            **{"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]},
            "choices": [{"index": 0, "message": message, "finish_reason": _FINISH[reply.stop]}],
            "usage": {
                **{"prompt_tokens": sent, "completion_tokens": 100, "total_tokens": sent + 100},
                "prompt_tokens_details": {"cached_tokens": reply.cache_read},
            },
        }
        ChatCompletion.model_validate(completion)
        return Answer(completion)


def converse_reply(says):
    """Of 1,000 fresh input tokens and 100 output tokens."""
    usage = {"inputTokens": 1000, "outputTokens": 100}
    usage |= {"cacheReadInputTokens": says.cache_read, "cacheWriteInputTokens": says.cache_write}
    usage["totalTokens"] = sum(usage.values())
    if says.cache_write:
        usage["cacheDetails"] = [{"ttl": "5m", "inputTokens": says.cache_write}]
    content = [{"text": says.text}] if says.text else []
    reply = {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": says.stop,
        "usage": usage,
        "metrics": {"latencyMs": 1},
    }
    shape = operation("Converse").output_shape
    validate_parameters(reply, shape)
    assert says.stop in shape.members["stopReason"].enum
    return reply


def _status(code):
    known = {
        x.name: x.metadata["error"]["httpStatusCode"] for x in operation("Converse").error_shapes
    }
    return {"UnrecognizedClientException": 403, **known}[code]


def _aws_error(fault):
    return Answer({"message": fault.message}, _status(fault.code), {"x-amzn-ErrorType": fault.code})


@asynccontextmanager
async def hosted_api(engine, documents=DOCUMENTS, **changed):
    """The API over the real hosted policy and clients. Only the local models are stand-ins."""
    settings = Settings(**changed)
    async with AsyncExitStack() as stack:
        hosted, agent = Hosted(settings, stack), engine.agent
        policy = hosted.policy((stores := Stores(settings, stack)).hints)
        corpus = Corpus(agent.corpus.index, agent.corpus.embedder, hosted=hosted.embedder)
        agent = replace(agent, policy=policy, corpus=corpus)
        engine = replace(engine, agent=agent, policy_name=policy.name, batches=hosted.batches())
        engine = replace(engine, backends=stores.backends())
        service = await stack.enter_async_context(open_service(settings, engine))
        transport = httpx.ASGITransport(api_of(service))
        api = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
        await stack.enter_async_context(api)
        rows = [
            {"id": x.id, "title": x.title, "text": x.text, **x.attributes.stated()}
            for x in documents
        ]
        await api.post("/documents", json={"documents": rows})

        async def ask(question, **more):
            return (await api.post("/ask", json={"question": question, **more})).json()

        async def review_of(run):
            return (await api.get(f"/reviews/{run['review_id']}")).json()

        api.ask, api.review_of, api.service = ask, review_of, service
        yield api
