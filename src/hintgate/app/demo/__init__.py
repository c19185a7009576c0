"""The demo's documents and questions. The PRM is never trained on them."""

from pathlib import Path

COLLECTION = "demo"
HANDBOOK = Path(__file__).parent / "handbook"
QUESTIONS = (
    "How many weeks of leave does a new parent get?",
    "How do I claim an expense?",
    "Do I need a doctor's note if I'm off sick?",
    "Who heads the team that owns Pathfinder?",
    "What is the recipe for sourdough bread?",
    "Who manages the office where the Heron engineers work?",
)
