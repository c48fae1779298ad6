from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from cropline.formats.image_sets import relative_name
from cropline.formats.tables.options import TableOptions
from cropline.processes.declaration import ImagesOutput, Model, PlotsOutput, Process, TableOutput
from cropline.processes.import_files.terms import TERMS

HIDDEN = "/…/"
MOST_LINKS = 2000
LONGEST_LINK = 8000


def masked(link: str) -> str:
    """The host and the file's name. Any other part may be a signature."""
    # Every run loads this file, and httpx would add a tenth to the start of those with no links.
    import httpx

    from cropline.remote_files import name_in_link

    return f"https://{httpx.URL(link).host}{HIDDEN}{name_in_link(link)}"


def _https(text: str) -> str:
    from cropline.addresses import parse_url

    if HIDDEN in text:
        raise ValueError("A link is not kept once its job has ended. Give it again in full")
    if len(text) > LONGEST_LINK:
        raise ValueError(f"A link may have {LONGEST_LINK:,} characters at most")
    if not parse_url(text.strip(), ("https",)):
        raise ValueError("This is not a valid address that begins with https://")
    return text.strip()


def _checksum(digits: int, algorithm: str) -> Any:
    about = f"The file's {algorithm} in hexadecimal. The job fails if it has another."
    return Field(default=None, pattern=f"^[0-9a-fA-F]{{{digits}}}$", description=about)


class ImportLink(Model):
    url: Annotated[str, AfterValidator(_https), PlainSerializer(masked), Field(repr=False)]
    name: Annotated[str, AfterValidator(relative_name)] | None = Field(
        default=None, description="What to call the file, perhaps with a folder."
    )
    sha256: str | None = _checksum(64, "SHA-256")
    md5: str | None = _checksum(32, "MD5")
    table_options: TableOptions | None = Field(default=None, description="How to read a table.")


def _as_link(value: Any) -> Any:
    return {"url": value} if isinstance(value, str) else value


class ImportFilesInputs(Model):
    links: list[
        Annotated[ImportLink, BeforeValidator(_as_link, json_schema_input_type=str | ImportLink)]
    ] = Field(
        min_length=1,
        max_length=MOST_LINKS,
        description="HTTPS links to images, ZIPs of them, plot boundaries and at most one "
        "table. Through the API, a link may be an object with its `url`, a `name` for the file "
        "and a `sha256` to check.",
    )


IMPORT_FILES = Process(
    id="import-files",
    title="Import files from links",
    description="Fetches flights, plot boundaries and a table from HTTPS links, such as those of "
    "S3, Google Cloud Storage, Azure and WebODM, so that they need not pass through your computer.",
    inputs=ImportFilesInputs,
    outputs={
        "table": TableOutput("Fetched files", "One row for each link, with its size and checksum."),
        "images": ImagesOutput("Images", "Every image, also those from ZIPs."),
        "plots": PlotsOutput("Plot boundaries", "Those of all boundary files together."),
        "dataset": TableOutput("Imported table", "The table, as it was understood."),
    },
    steps="cropline.processes.import_files.steps",
    terms=TERMS,
    example={"links": ["https://storage.example/flights/2025-06-12.tif"]},
    secret_inputs=("links",),
)
