import pytest

from hintgate.graph.meter import Meter
from hintgate.graph.policies.local.followups import restate
from hintgate.graph.policy import Turn
from hintgate.reward.neural import Completion


class Rewriter:
    name = "script"

    def __init__(self, *rewrites):
        self.rewrites, self.prompts = rewrites, []

    def complete(self, prompt, max_tokens, count):
        self.prompts.append(prompt)
        return Completion(tuple((text, 0.2) for text in self.rewrites), 1, 1)


def turns(*texts):
    return [Turn(role=("user", "assistant")[at % 2], text=text) for at, text in enumerate(texts)]


def test_the_likeliest_rewrite_that_keeps_its_words_and_invents_none_is_taken():
    model = Rewriter("What was the fee in 2024?", "The tax in 2025?", "What was the fee in 2025?")
    restated = restate(model, "And in 2025?", turns("What was the fee in 2024?"), Meter())
    assert (restated.question, restated.context) == ("What was the fee in 2025?", "")


@pytest.mark.parametrize(
    ("answer", "shown"), [("Ana Wu\n\nShe does.", True), ("**Ana Wu**", False)]
)
def test_the_model_sees_a_short_answer_and_no_other_text_of_a_document(answer, shown):
    restate(model := Rewriter(), "Where is she based?", turns("Who leads?", answer), Meter())
    assert ("Ana Wu" in model.prompts[0], "She does" in model.prompts[0]) == (shown, False)


@pytest.mark.parametrize(
    "question",
    [
        "Does London include breakfast?",
        "What about ...?",
        "How many days of annual leave carry over in Japan?",
        "それは誰の担当ですか？",
    ],
)
def test_any_other_question_is_only_searched_in_context(question):
    model = Rewriter("What does Beacon do?", "Is breakfast included in London?")
    restated = restate(model, question, turns("What does Beacon do?"), Meter())
    assert (restated.question, restated.context) == (question, "What does Beacon do?")


@pytest.mark.parametrize(
    ("reply", "resolves"),
    [("nepal please", True), ("A", True), ("Wifi?", False), ("Do staff get lunch?", False)],
)
def test_a_reply_that_names_an_alternative_resolves_the_question(reply, resolves):
    asked = "Which do you mean: Staff in Chile, Staff A or Staff in Nepal?\n\nWifi is a lead."
    restated = restate(Rewriter(), reply, turns("How much notice?", asked), Meter())
    assert restated.question == (f"How much notice? {reply}" if resolves else reply)


@pytest.mark.parametrize("option", ["Full-time staff in New Zealand", "東京オフィス"])
def test_a_long_alternative_typed_back_resolves_the_question(option):
    asked = f"Which do you mean: {option} or Contractors?"
    restated = restate(Rewriter(), option, turns("How much notice?", asked), Meter())
    assert restated.question == f"How much notice? {option}"
