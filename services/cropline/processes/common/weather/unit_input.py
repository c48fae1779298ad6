"""The input that states the unit of a weather table's temperatures."""

from typing import Annotated, Literal

from pydantic import Field

TemperatureUnit = Annotated[
    Literal["celsius", "fahrenheit", "tenths"] | None,
    Field(
        title="Unit of the temperatures",
        description="Needed only where neither the weather's headings nor its format states it. "
        "`tenths` are of a °C. By default °C, if the values are plausible.",
    ),
]
