"""What travels between the agent and a served scorer."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, Field

from hintgate.reward.scorer import (
    CheckRequest,
    Choice,
    ChoiceRequest,
    Grade,
    GradeRequest,
    Grounding,
    GroundingRequest,
    Planning,
    PlanRequest,
    Scorer,
    ScorerInfo,
    TrainedOn,
    Value,
    Verdict,
)

FORMAT = 2
MAX_CALLS = 64


class PlanCall(Value):
    kind: Literal["plan"] = "plan"
    request: PlanRequest


class GradeCall(Value):
    kind: Literal["grade"] = "grade"
    request: GradeRequest


class ChooseCall(Value):
    kind: Literal["choose"] = "choose"
    request: ChoiceRequest


class CheckCall(Value):
    kind: Literal["check"] = "check"
    request: CheckRequest


class WeighCall(Value):
    kind: Literal["weigh"] = "weigh"
    request: Verdict


class GroundCall(Value):
    kind: Literal["ground"] = "ground"
    request: GroundingRequest


class TrainedOnCall(Value):
    kind: Literal["trained_on"] = "trained_on"
    request: list[str]


Call = Annotated[
    PlanCall | GradeCall | ChooseCall | CheckCall | WeighCall | GroundCall | TrainedOnCall,
    Field(discriminator="kind"),
]
Reply = Planning | Grade | Choice | Verdict | Grounding | TrainedOn


class Calls(Value):
    format: int
    calls: list[Call] = Field(min_length=1, max_length=MAX_CALLS)
    checkpoint: str | None = Field(None, description="A promoted one. 412 until it has been sent")


class Upload(Value):
    manifest: str = Field(max_length=2**18)
    arrays: Base64Bytes


class Replies(Value):
    format: int
    checkpoint: str
    replies: list[Reply] = Field(description="In the order of the calls")


class Description(ScorerInfo):
    format: int


async def answer(scorer: Scorer, call: Call) -> Reply:
    match call:
        case PlanCall():
            return await scorer.plan(call.request)
        case GradeCall():
            return await scorer.grade(call.request)
        case ChooseCall():
            return await scorer.choose(call.request)
        case CheckCall():
            return await scorer.check(call.request)
        case WeighCall():
            return await scorer.weigh(call.request)
        case GroundCall():
            return await scorer.ground(call.request)
        case TrainedOnCall():
            return await scorer.trained_on(call.request)
