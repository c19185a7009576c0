"""The demo's documents and questions. The PRM is never trained on them."""

from pathlib import Path

COLLECTION = "demo"
HANDBOOK = Path(__file__).parent / "handbook"
QUESTIONS = (
    "How many days of annual leave do employees in Japan get?",
    "Who leads the team that owns the Beacon service?",
    "What is the recipe for sourdough bread?",
    "What was the learning budget in 2023?",
)
