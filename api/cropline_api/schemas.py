"""The shapes of requests and replies, for validation and for the OpenAPI document."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from cropline.errors import Question
from cropline.formats.tables.schema import ColumnSchema
from cropline.jobs.queries import Status
from cropline.processes.declaration import inline_references
from cropline_api.error_handlers import MEDIA_TYPE

Label = Annotated[str, Field(max_length=200)]
Address = Annotated[str, Field(max_length=2000)]
LONGEST_TITLE = 200
Title = Annotated[str, Field(min_length=1, max_length=LONGEST_TITLE)]
BINARY = {"type": "string", "format": "binary"}


class Subscriber(BaseModel):
    """Addresses that get the status document by POST, signed as Standard Webhooks."""

    model_config = ConfigDict(extra="forbid")

    successUri: Address | None = None
    failedUri: Address | None = Field(None, description="Also called if a live job is deleted.")
    inProgressUri: Address | None = Field(None, description="Called once, when the job starts.")


class Execution(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: dict[str, Any] = {}
    outputs: list[str] | dict[str, Any] = Field([], description="What to make; by default all.")
    labels: (
        Annotated[list[Label], Field(max_length=32)]
        | Annotated[dict[Label, Label], Field(max_length=32)]
    ) = Field([], description="To find the job by: `?label=word`, or `?label=name=value`.")
    title: Title | None = Field(None, description="What people are to call the job.")
    subscriber: Subscriber | None = None
    response: Literal["document"] = "document"


class Renaming(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: Title | None = Field(description="Null takes a title away.")


class Link(BaseModel):
    href: str
    rel: str | None = None
    type: str | None = None


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str
    title: str
    status: int
    detail: str = Field(description="The cause and the cure.")
    question: Question | None = Field(
        None, description="Where the data has two readings: the cells, and a choice for each."
    )


class JobStatus(BaseModel):
    type: Literal["process"]
    jobID: str
    processID: str
    status: Status
    progress: int = Field(ge=0, le=100)
    message: str
    labels: list[str] | dict[str, str]
    title: str | None = None
    created: datetime
    updated: datetime
    started: datetime | None = None
    finished: datetime | None = None
    problem: Problem | None = Field(None, description="Why the job failed.")
    uploads: dict[str, str] = Field({}, description="Ids of the files sent with the submission.")
    links: list[Link]


class JobList(BaseModel):
    jobs: list[JobStatus]
    links: list[Link]


class UploadedFile(BaseModel):
    name: str
    size: int
    sha256: str
    damaged: bool = False


class Upload(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    kind: Literal["table", "plots", "model", "images"]
    name: str
    title: str = Field(description="What people call it.")
    size: int
    count: int = Field(description="Files.")
    created: datetime
    sha256: str | None = None
    rows: int | None = None
    columns: list[ColumnSchema] | None = None
    files: list[UploadedFile] | None = None
    warnings: list[str] = []
    links: list[Link]


class ResumableUpload(BaseModel):
    id: str
    name: str
    status: Literal["receiving", "reading", "done", "failed"]
    size: int
    received: int
    expires: datetime
    upload: str | None = Field(None, description="Once done, the id of the dataset or image set.")
    problem: Problem | None = Field(None, description="Why the file was refused.")
    warnings: list[str]
    links: list[Link]


class DatasetList(BaseModel):
    datasets: list[Upload]
    links: list[Link]


class ImageSetList(BaseModel):
    images: list[Upload]
    links: list[Link]


_PROBLEM = {"content": {MEDIA_TYPE: {"schema": inline_references(Problem.model_json_schema())}}}
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request cannot be met as it is.", **_PROBLEM},
    "5XX": {"description": "An outage (503, with Retry-After), or a job that crashed.", **_PROBLEM},
}
ANY_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {"schema": BINARY}}}}
RENAMING = {
    "requestBody": {"content": {"application/json": {"schema": Renaming.model_json_schema()}}}
}


def header(name: str, description: str) -> dict[str, Any]:
    return {"name": name, "in": "header", "description": description, "schema": {"type": "string"}}


PREFER = header("Prefer", "`wait=N` holds the reply until the job ends, for at most N seconds.")
