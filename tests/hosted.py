"""Stands in for Bedrock, Anthropic and an OpenAI-compatible server, behind their real clients.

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
from anthropic.types import Message, MessageCreateParams
from botocore.validate import validate_parameters
from openai.types.chat import ChatCompletion

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.bootstrap.services import open_services
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.config.settings import Settings
from hintgate.corpus.search import Corpus
from hintgate.prompts import ChatPrompts
from tests.loopback import Answer, api_of
from tests.standins import DOCUMENTS, Script, WordEmbedder

HAIKU = "jp.anthropic.claude-haiku-5-5"
SONNET = "jp.anthropic.claude-sonnet-5-5"
LEAVE = "Employees get 27 days of annual leave"
GOOD = f"Short answer: 27 days\nAnswer: {LEAVE} [@Leave]."
HINT = "Missing: Who heads Kestrel.\nQuery: head of Kestrel\nQuery: Kestrel manager"

_JOBS = {prompt.text: name for name, prompt in vars(ChatPrompts.load()).items()}
_FINISH = {"end_turn": "stop", "max_tokens": "length", "guardrail_intervened": "content_filter"}


@dataclass(frozen=True)
class Says:
    """In the text, @Title stands for the key of the passage with that title."""

    text: str
    stop: str = "end_turn"
    cache_read: int = 0
    cache_write: int = 0
    after: float = 0
    thinking: int = 0
    """Tokens spent before the text. If the request's cap leaves no room, the text is lost."""
    counted: int = 1000
    """The prompt's tokens, less the cached ones."""


@dataclass(frozen=True)
class Fault:
    code: str | int
    message: str = "It failed."
    headers: dict = field(default_factory=dict)
    details: dict = field(default_factory=dict)
    """Further fields of an error in OpenAI's form."""


@dataclass
class Call:
    job: str
    model: str
    turns: list
    body: dict
    headers: dict

    @property
    def cap(self):
        return self._field("maxTokens") or self._field("max_tokens", "max_completion_tokens")

    @property
    def temperature(self):
        return self._field("temperature")

    @property
    def effort(self):
        return self._field("reasoning_effort") or (self._field("output_config") or {}).get("effort")

    def _field(self, *names):
        """Wherever its provider has it."""
        nested = ("inferenceConfig", "additionalModelRequestFields")
        places = [self.body, *(self.body.get(name, {}) for name in nested)]
        return next((place[name] for place in places for name in names if name in place), None)

    @property
    def keys(self):
        return {
            title: key
            for key, title in re.findall(r'<passage key="(\w+)" title="(.*?)"', self.turns[0])
        }

    @property
    def sentences(self):
        return dict(re.findall(r'<sentence id="(\w+)".*?>(.*?)</sentence>', self.turns[0], re.S))


@cache
def operation(name, services="bedrock-runtime"):
    return botocore.session.get_session().get_service_model(services).operation_model(name)


def judge(supported, quote=LEAVE, question="answered", against=None, misses=None):
    """One that passes exactly the sentences which hold any of these words.

    `against` is a verdict for a passage, by its title. `misses` is a kind of control.
    """

    def reply(call):
        message = call.turns[0]
        (denial,) = re.findall(r'title="Notes">(.*?)</passage>', message)
        (name,) = re.findall(r"[A-Z][a-z]{3,} [A-Z][a-z]+", denial)
        lines = [
            f"{id_} | {quote} | supported"
            if (misses == "sentence" if name in text else any(word in text for word in supported))
            else f"{id_} | - | unsupported"
            for id_, text in call.sentences.items()
        ]
        for id_, text in re.findall(r'<question id="(\w+)">(.*?)</question>', message, re.S):
            caught = name in text and misses != "question"
            lines.append(f"{id_} | why | {'unanswered' if caught else question}")
        objections = {"Notes": "contradicts"} if misses != "passage" else {}
        objections |= against or {}
        lines += [f"@{title} | its words | {verdict}" for title, verdict in objections.items()]
        return "\n".join(lines)

    return reply


class Provider:
    """Each job has a script of texts, Says, Faults, raw Answers, or functions of the call."""

    def __init__(self):
        self.calls = []
        self.scripts = defaultdict(lambda: Script(GOOD), hint=Script(HINT), judge=Script(judge([])))
        self.script("other", "Ready.")
        self.faults = {}
        self.embedded = []
        self.refuses_to_embed = lambda text: None
        self.fingerprint = None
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
        if path == "/v1/messages":
            return self._messages(json.loads(sent), headers)
        if path == "/v1/embeddings":
            texts = json.loads(sent)["input"]
            if fault := self._refusal(texts):
                return _openai_error(fault)
            vectors = self._embed(texts)
            return Answer(
                {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}
            )
        return self.other(method, path, sent) if self.other else Answer({"detail": "No"}, 404)

    def _next(self, model, system, turns, body, headers):
        self.calls.append(call := Call(_JOBS.get(system, "other"), model, turns, body, headers))
        reply = self.faults.get(model) or self.scripts[call.job].next()
        reply = reply(call) if callable(reply) else reply
        reply = Says(reply) if isinstance(reply, str) else reply
        if isinstance(reply, Says):
            time.sleep(reply.after)
            if reply.thinking >= call.cap:
                return replace(reply, text="", stop="max_tokens", thinking=call.cap)
            return replace(
                reply, text=re.sub(r"@(\w+)", lambda match: call.keys[match[1]], reply.text)
            )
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
        if fault := self.faults.get(model) or self._refusal(
            body.get("texts") or [body["inputText"]]
        ):
            return _aws_error(fault)
        if "texts" in body:
            return Answer({"embeddings": self._embed(body["texts"], body["input_type"])})
        return Answer({"embedding": self._embed([body["inputText"]])[0]})

    def _refusal(self, texts):
        return next(filter(None, map(self.refuses_to_embed, texts)), None)

    def _embed(self, texts, kind=None):
        self.embedded += [(text, kind) for text in texts]
        return [(3 * vector[:48] + 1e-3).tolist() for vector in WordEmbedder().embed(texts)]

    def _chat(self, body, headers):
        system, *turns = (message["content"] for message in body["messages"])
        reply = self._next(body["model"], system, turns, body, headers)
        if isinstance(reply, Fault):
            return _openai_error(reply)
        if isinstance(reply, Answer):
            return reply
        message = {"role": "assistant", "content": reply.text}
        sent, written = reply.counted + reply.cache_read, 100 + reply.thinking
        completion = {
            **{"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]},
            "system_fingerprint": self.fingerprint,
            "choices": [{"index": 0, "message": message, "finish_reason": _FINISH[reply.stop]}],
            "usage": {
                **{"prompt_tokens": sent, "completion_tokens": written},
                "total_tokens": sent + written,
                "prompt_tokens_details": {"cached_tokens": reply.cache_read},
            },
        }
        ChatCompletion.model_validate(completion)
        return Answer(completion)

    def _messages(self, body, headers):
        assert body.keys() <= {"temperature", *MessageCreateParams.__args__[0].__annotations__}
        turns = [message["content"] for message in body["messages"]]
        reply = self._next(body["model"], body["system"][0]["text"], turns, body, headers)
        if isinstance(reply, Fault):
            error = {"type": "error", "error": {"type": "api_error", "message": reply.message}}
            return Answer(error, _status(reply.code), reply.headers)
        if isinstance(reply, Answer):
            return reply
        thought = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}] * bool(reply.thinking)
        message = {
            **{"id": "1", "type": "message", "role": "assistant", "model": body["model"]},
            "content": thought + [{"type": "text", "text": reply.text}] * bool(reply.text),
            "stop_reason": reply.stop.replace("guardrail_intervened", "refusal"),
            "usage": {
                **{"input_tokens": reply.counted, "output_tokens": 100 + reply.thinking},
                "cache_read_input_tokens": reply.cache_read,
                "cache_creation_input_tokens": reply.cache_write,
            },
        }
        Message.model_validate(message)
        return Answer(message)


def converse_reply(says):
    """By default of 1,000 fresh input tokens and 100 output tokens."""
    usage = {"inputTokens": says.counted, "outputTokens": 100 + says.thinking}
    usage |= {"cacheReadInputTokens": says.cache_read, "cacheWriteInputTokens": says.cache_write}
    usage["totalTokens"] = sum(usage.values())
    if says.cache_write:
        usage["cacheDetails"] = [{"ttl": "5m", "inputTokens": says.cache_write}]
    content = [{"text": says.text}] if says.text else []
    if says.thinking:
        content.insert(
            0, {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "s"}}}
        )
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
    """Of a fault, whose code is the name of Bedrock's exception or the status itself."""
    if isinstance(code, int):
        return code
    known = {
        shape.name: shape.metadata["error"]["httpStatusCode"]
        for shape in operation("Converse").error_shapes
    }
    return {"UnrecognizedClientException": 403, **known}[code]


def _openai_error(fault):
    error = {"message": fault.message, **fault.details}
    return Answer({"error": error}, _status(fault.code), fault.headers)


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
        services = await stack.enter_async_context(open_services(settings, engine))
        transport = httpx.ASGITransport(api_of(services))
        api = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
        await stack.enter_async_context(api)
        rows = [
            {
                "id": document.id,
                "title": document.title,
                "text": document.text,
                **document.attributes.stated(),
            }
            for document in documents
        ]
        await api.post("/documents", json={"documents": rows})

        async def ask(question, **more):
            return (await api.post("/ask", json={"question": question, **more})).json()

        async def review_of(run):
            return (await api.get(f"/reviews/{run['review_id']}")).json()

        api.ask, api.review_of, api.services = ask, review_of, services
        yield api
