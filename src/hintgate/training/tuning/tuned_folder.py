"""What `hintgate tune` leaves beside a model, so that it can be served without torch."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from hintgate.errors import InvalidInput

SERVING = "serving"
CARD = "hintgate.json"
# CTranslate2 shows no hidden states. So a score head is stored as the output row of an extra
# token, beside a row of zeros: the difference of their log-probabilities is the head's output.
HEAD_TOKENS = ("<hintgate:head>", "<hintgate:zero>")

Role = Literal["writer", "rubric"]


class Card(BaseModel):
    format: Literal[1] = 1
    role: Role
    engine: Literal["Translator", "Generator"]
    version: str
    """A hash of the weights."""


def card_of(folder: Path, role: Role) -> Card:
    remedy = f"Give the folder that `hintgate tune` printed for HINTGATE_{role.upper()}_MODEL."
    try:
        card = Card.model_validate_json((folder / SERVING / CARD).read_bytes())
    except OSError as error:
        raise InvalidInput(f"{folder} holds no tuned model ({error.strerror}).", remedy) from None
    except ValidationError:
        raise InvalidInput(f"The model in {folder} is damaged or too new.", remedy) from None
    if card.role != role:
        raise InvalidInput(f"The model in {folder} is a {card.role}, not a {role}.", remedy)
    return card
