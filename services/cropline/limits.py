"""The stated limits. Each is set by the environment variable CROPLINE_<NAME>."""

from functools import cache

from pydantic import ByteSize, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from cropline.errors import TooLarge

MB = 10**6
GB = 10**9


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CROPLINE_", env_ignore_empty=True, frozen=True)

    max_upload_bytes: ByteSize = Field(
        ByteSize(20 * GB), description="One upload request, resumable upload or import."
    )
    max_json_bytes: ByteSize = Field(
        ByteSize(4 * MB), description="A JSON body, or the parameters of a multipart request."
    )
    max_header_bytes: ByteSize = Field(
        ByteSize(1 * MB), description="The address and headers of one request."
    )
    max_dataset_bytes: ByteSize = Field(
        ByteSize(1 * GB), description="One table, boundary file or model, packed or unpacked."
    )
    max_table_cells: int = Field(100_000_000, description="Rows times columns of one table.")
    max_table_columns: int = Field(20_000, description="Columns of one table.")
    max_json_depth: int = Field(64, description="Lists and objects inside each other in a table.")
    max_reading_memory_bytes: ByteSize = Field(
        ByteSize(8 * GB),
        description="Memory for reading one upload or converting one download. A small file gets "
        "less: 1 GB, and a thousand times its size.",
    )
    max_unpacked_bytes: ByteSize = Field(
        ByteSize(40 * GB), description="The images in one ZIP, unpacked."
    )
    max_traits: int = Field(2500, description="Traits that are compared pair by pair.")
    max_files: int = Field(100_000, description="Files in one image set.")
    max_image_pixels: int = Field(250_000_000, description="An image that is decoded whole.")
    max_raster_pixels: int = Field(100_000_000_000, description="A mosaic, read by windows.")
    max_raster_block_bytes: ByteSize = Field(
        ByteSize(300 * MB), description="One strip or tile of a mosaic, decoded."
    )
    max_plots: int = Field(500_000, description="Plots in one boundary file or grid.")
    max_biplot_rows: int = Field(500_000, description="Rows of one Local Biplot.")
    max_biplot_features: int = Field(2500, description="Features of one Local Biplot.")
    max_trial_plots: int = Field(50_000, description="Plots in one field of a trial analysis.")
    max_trial_effects: int = Field(
        2500, description="Reps, blocks, rows, columns and checks in one such field, added up."
    )
    max_subsets: int = Field(25_000_000, description="Feature subsets in one search.")
    max_queued_jobs: int = Field(10_000, description="Unfinished jobs of one tenant.")
    max_requests_per_second: int = Field(
        1000, description="Requests of one tenant to one API process, in bursts of ten seconds."
    )
    max_transfers: int = Field(
        50, description="Uploads and large downloads that one tenant has open at one API process."
    )
    max_storage_bytes: ByteSize | None = Field(
        None, description="The uploads and results of one tenant. By default there is no quota."
    )
    max_job_seconds: float = Field(
        86_400,
        description="Computing time of one job, summed over its shards. "
        "Time for which its worker is off or asleep does not count.",
    )
    max_job_memory_bytes: ByteSize = Field(
        ByteSize(8 * GB), description="Resident memory of the process that runs one shard."
    )


@cache
def limits() -> Limits:
    return Limits()


def check_limit(name: str, amount: float, what: str, own: Limits | None = None) -> None:
    """Raise `TooLarge` if `amount` is above the limit called `name`.

    `what` begins the message, as in "Cells in 'trial.csv'". `own` is a tenant's own limits, to be
    used in place of the deployment's.
    """
    limit = getattr(own or limits(), name)
    if amount > limit:
        raise TooLarge(
            f"{what}: {amount:,.0f}, above the limit of {limit:,.0f}. "
            f"Send less at a time, or ask the operator to raise {setting_of(name, own)}."
        )


def setting_of(name: str, own: Limits | None) -> str:
    """What to call a limit in a message: the tenant's own if it has one, or else the variable."""
    is_own = own is not None and getattr(own, name) != getattr(limits(), name)
    return f"your tenant's {name}" if is_own else f"CROPLINE_{name.upper()}"


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table with too many columns or cells."""
    check_limit("max_table_columns", columns, f"Columns in '{name}'")
    check_limit("max_table_cells", rows * columns, f"Cells (rows times columns) in '{name}'")
