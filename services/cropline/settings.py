"""How a deployment is wired. Each setting is the environment variable CROPLINE_<NAME>."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import ByteSize, Field, IPvAnyNetwork, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CROPLINE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(
        Path("cropline-data"), description="Holds whatever the three URLs below leave embedded."
    )
    database_url: str | None = Field(
        None, repr=False, description="`postgresql://user:password@host/name`; else SQLite."
    )
    broker_url: str | None = Field(
        None, repr=False, description="`redis://:password@host:6379/0`; else SQLite."
    )
    storage_url: str | None = Field(
        None,
        description="`s3://bucket/prefix`, with the usual `AWS_*` variables; else a local folder.",
    )
    api_key: SecretStr | None = Field(
        None, description="A key for the tenant `default`. Changing it retires the one before."
    )
    public_url: str | None = Field(
        None, description="The address used in links; else the one that each request came to."
    )
    cors_origins: Annotated[list[str], NoDecode] = Field(
        [], description="Origins whose pages may call the API, separated by commas."
    )
    webhook_networks: Annotated[list[IPvAnyNetwork], NoDecode] = Field(
        [], description="Private networks that webhooks may reach, such as `10.2.0.0/16`."
    )
    import_networks: Annotated[list[IPvAnyNetwork], NoDecode] = Field(
        [], description="Private networks that `import-files` may fetch from."
    )
    idle_seconds: float = Field(
        65,
        ge=1,
        description="Close a connection that sends or takes nothing for this long. Keep it above "
        "the time for which a proxy reuses one, which is usually 60.",
    )
    resumable_hours: float = Field(
        72, gt=0, description="A resumable upload expires this long after its last bytes came."
    )
    worker_memory_bytes: ByteSize | None = Field(
        None,
        description="What one worker's running tasks may take together; else 80% of the memory of "
        "its machine or container.",
    )
    slots: int | None = Field(
        None, ge=1, description="Tasks that one worker runs at once; else one a core, at least 2."
    )
    lease_seconds: float = Field(
        30, ge=1, description="A silent worker's tasks go to others after this long."
    )
    drain_seconds: float = Field(
        25, ge=0, description="On SIGTERM, how long running work may take to finish."
    )
    retention_days: float | None = Field(
        None,
        gt=0,
        description="Delete ended jobs and uploads unused for this long, but no model; else never.",
    )
    orphan_hours: float = Field(
        24, gt=0, description="Delete stored objects that nothing refers to, once this old."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`info` logs every request and task."
    )

    @field_validator("cors_origins", "webhook_networks", "import_networks", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir.resolve() / 'cropline.db'}"

    @property
    def storage(self) -> str:
        return self.storage_url or (self.data_dir.resolve() / "objects").as_uri()

    @property
    def broker_file(self) -> Path:
        return self.data_dir.resolve() / "broker.db"

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    def make_data_dir(self) -> None:
        if not (self.database_url and self.broker_url and self.storage_url):
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
