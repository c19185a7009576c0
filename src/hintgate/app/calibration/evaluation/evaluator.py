"""Makes an evaluation, or a writer of questions, for some documents under the present settings."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hintgate.app.calibration.evaluation.schemas import Conditions, Setup
from hintgate.app.config.settings import Settings
from hintgate.app.runs.gate import Gatekeeper
from hintgate.corpus.attributes import Attributes, Scope
from hintgate.errors import InvalidInput
from hintgate.graph.agent import Agent
from hintgate.graph.policies.chat.caller import Caller
from hintgate.text.digest import digest
from hintgate.training.data.fingerprint import code_fingerprint
from hintgate.training.data.generation.sampling import Sampler
from hintgate.training.data.generation.writer import QuestionWriter
from hintgate.training.evaluation.marker import Marker
from hintgate.training.evaluation.runner import Evaluation


@dataclass(frozen=True)
class Evaluator:
    agent: Agent
    gatekeeper: Gatekeeper
    policy: str
    hosted: Callable[[str], Caller] | None
    settings: Settings

    async def prepare(
        self, collection: str, contents: str, conditions: Conditions
    ) -> tuple[Evaluation, Setup]:
        """An evaluation and its set-up. `contents` is a fingerprint of the documents."""
        marker = Marker(self._caller(conditions.marker)) if conditions.marker else None
        template = await self.gatekeeper.first_state("", collection, conditions.strategy)
        template = template.model_copy(update={"evidence_only": conditions.evidence_only})
        undated = template.model_dump_json(exclude={"scope"})  # so that it resumes past midnight
        code = await asyncio.to_thread(code_fingerprint)
        setup = Setup(
            id=digest(code, self.policy, contents, undated, marker.name if marker else "")[:12],
            strategy=template.strategy,
            policy=self.policy,
            checkpoint=template.gates.checkpoint,
            marker=conditions.marker,
            release_threshold=template.gates.thresholds.release,
            calibrated=template.gates.calibrated,
            calibrated_on_generated=template.gates.calibrated_on_generated,
            threshold_is_set=self.settings.release_threshold is not None,
        )
        return Evaluation(self.agent, template, marker), setup

    def writer(
        self, collection: str, documents: Mapping[str, tuple[int, Attributes]]
    ) -> QuestionWriter:
        """A writer of questions. `documents` maps each id to its chunk count and attributes."""
        if self.settings.policy == "local":
            raise InvalidInput(
                "Questions are written by the hosted answer model, and the policy is local.",
                "Set HINTGATE_POLICY to a hosted one, or label some questions yourself.",
            )
        scope = Scope(current=True).now()
        sizes = {
            id_: size
            for id_, (size, about) in documents.items()
            if not scope.exclusion_reason(about)
        }
        sampler = Sampler(self.agent.corpus.index, collection, sizes)
        caller = self._caller(self.settings.chat_models()["answer"])
        return QuestionWriter(self.agent, caller, sampler, scope, self.settings.budget.seconds)

    def _caller(self, name: str) -> Caller:
        no_provider = self.settings.policy == "local" and not self.settings.openai_base_url
        if self.hosted is None or no_provider:
            raise InvalidInput(
                f"{name} cannot be called, since no provider of hosted models is set.",
                "Set HINTGATE_POLICY to a hosted one, or set HINTGATE_OPENAI_BASE_URL.",
            )
        return self.hosted(name)
