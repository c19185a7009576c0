from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from hintgate.corpus.documents import Markup

Status = Literal["indexing", "ready", "failed"]
Change = Literal["added", "replaced", "unchanged"]

BATCH_DOCUMENTS = 500


class DocumentStatus(BaseModel):
    id: str
    collection: str
    status: Annotated[Status, Field(description="Of the newest upload")]
    warnings: list[str]
    error: str | None


class StoredDocument(DocumentStatus):
    title: str | None
    text: Annotated[str | None, Field(description="The text that searches see")]


class NewDocument(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str
    title: str = ""
    text: str
    markup: Markup = "text"


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    documents: list[NewDocument] = Field(min_length=1, max_length=BATCH_DOCUMENTS)


class Ingested(DocumentStatus):
    change: Change


class BatchReport(BaseModel):
    documents: list[Ingested]
