from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hintgate.app.database import Moment

EmbedderStatus = Literal["chosen", "default", "switching", "switched", "unavailable"]


class Collection(BaseModel):
    name: str
    embedder: str = Field(description="The embedding model of its index")
    embedder_status: EmbedderStatus = Field(
        description="Unless it was `chosen`, it is the `default` until the documents need the "
        "multilingual one: it is then `switching` and `switched`, or that model is `unavailable`"
    )
    rebuilding_with: str | None = Field(description="While it is being reindexed, the next one")
    documents: int
    chunks: int
    indexing: int = Field(description="Documents that the index has yet to catch up with")
    failed: int
    created_at: Moment


class CollectionList(BaseModel):
    items: list[Collection]


class EmbedderChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    embedder: str | None = Field(
        None, description="`english`, `multilingual`, `bedrock:MODEL` or `openai:MODEL`"
    )
