"""An input that names a coordinate system."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def _code_as_text(value: Any) -> Any:
    return f"EPSG:{value}" if isinstance(value, int) else value


CrsName = Annotated[str, Field(min_length=1, max_length=10_000), BeforeValidator(_code_as_text)]
