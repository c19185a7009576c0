"""The demo's documents and questions. The PRM is never trained on them."""

from pathlib import Path

COLLECTION = "demo"
HANDBOOK = Path(__file__).parent / "handbook"
QUESTIONS = (
    "How many weeks of leave does a new parent get?",
    "In what year did the office of the Heron group open?",
    "What is the recipe for sourdough bread?",
    "What was the learning budget in 2023?",
)
