"""The demo's documents and questions. The PRM is never trained on them."""

from pathlib import Path

COLLECTION = "demo"
HANDBOOK = Path(__file__).parent / "handbook"
QUESTIONS = (
    "How many weeks of leave does a new parent get?",
    "I paid for a client lunch myself, how do I get the money back?",
    "Can I work from Spain for a couple of weeks?",
    "In which city is the group that runs the telemetry service?",
    "What is the recipe for sourdough bread?",
    "Who manages the office where the Heron engineers work?",
)
