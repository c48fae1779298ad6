"""What a file input can be given: the tenant's uploads, and the outputs of its finished jobs."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from cropline.jobs import listing
from cropline.jobs.references import OUTPUT_LINK
from cropline.store.database import Record
from cropline.store.schema import files, uploads
from cropline.store.uploads import page, title_of
from cropline_api.console import wording
from cropline_api.console.job_inputs import data_names
from cropline_api.console.next_steps import Use, uses_of_output

RECENT_UPLOADS = 300
RECENT_JOBS = 30
NEVER_INPUTS = ("summary", "provenance", "report")


@dataclass(frozen=True)
class Offer:
    reference: str  # as a request gives it
    kind: str
    label: str
    created: float
    page: str
    uses: list[Use] = field(default_factory=list)  # of an output

    @property
    def is_output(self) -> bool:
        return self.reference.startswith("/")


def find_offers(connection: Connection, tenant_id: str, chosen: list[str]) -> dict[str, Offer]:
    """The recent ones, newest first, and the `chosen` ones however old."""
    offers = [*_uploads(connection, tenant_id, chosen), *_outputs(connection, tenant_id, chosen)]
    return {offer.reference: offer for offer in offers}


def _uploads(connection: Connection, tenant_id: str, chosen: list[str]) -> list[Offer]:
    rows = [
        *connection.execute(
            select(uploads).filter_by(tenant_id=tenant_id).where(uploads.c.id.in_(chosen))
        ),
        *page(connection, tenant_id, "datasets", None, RECENT_UPLOADS),
        *page(connection, tenant_id, "images", None, RECENT_UPLOADS),
    ]
    return [
        Offer(row.id, row.kind, _label(row), row.created, f"/data/{row.id}")
        for row in sorted(rows, key=lambda row: row.id, reverse=True)
    ]


def _label(upload: Record) -> str:
    return title_of(upload) + (" (as it was read before)" if upload.replaced_by else "")


def _outputs(connection: Connection, tenant_id: str, chosen: list[str]) -> list[Offer]:
    chosen_jobs = tuple(link[1] for link in map(OUTPUT_LINK.search, chosen) if link)
    filters = [listing.JobFilter((), ["successful"])]  # the most recent
    if chosen_jobs:
        filters.append(listing.JobFilter(chosen_jobs, ["successful"]))
    jobs = {
        job.id: job
        for wanted in filters
        for job in listing.page(connection, tenant_id, wanted, None, RECENT_JOBS)[0]
    }
    data = data_names(connection, list(jobs))
    made = select(files.c.owner_id, files.c.part, files.c.info).where(
        files.c.owner_id.in_(jobs), files.c.info.is_not(None), files.c.part.not_in(NEVER_INPUTS)
    )
    offers = []
    for job_id, output, info in connection.execute(
        made.order_by(files.c.owner_id.desc(), files.c.position)
    ):
        job, reference = jobs[job_id], f"/jobs/{job_id}/results/{output}"
        label = wording.result_name(job.process_id, output, job.title or data[job_id])
        uses, shown_at = (
            uses_of_output(job.process_id, output, info),
            f"/jobs/{job_id}/outputs/{output}",
        )
        offers.append(Offer(reference, info["kind"], label, job.created, shown_at, uses))
    return offers
