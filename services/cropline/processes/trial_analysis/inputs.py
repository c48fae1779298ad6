"""The inputs of `trial-analysis`."""

import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from cropline.methods.trials.layout import FitOptions, ModelName
from cropline.processes.columns import ColumnOf
from cropline.processes.common.answers import LabelCase, SuspectValues
from cropline.processes.common.units import UnitNames
from cropline.processes.declaration import Model
from cropline.processes.sources import TableInput

OF_EITHER = ColumnOf(also="field_book")
NUMBERS_OF_EITHER = ColumnOf(numeric=True, also="field_book")
Column = Annotated[str, OF_EITHER]
NumberColumn = Annotated[str, NUMBERS_OF_EITHER]
NumberColumns = Annotated[list[str], NUMBERS_OF_EITHER]
Name = Annotated[str, BeforeValidator(str), Field(max_length=1000)]
Segments = Annotated[int, Field(ge=2, le=40, multiple_of=2)]


class TrialInputs(Model):
    dataset: TableInput = Field(
        title="Table of plots",
        description="A row for each plot, or for each plot and date, as `plot-traits` gives.",
    )
    field_book: TableInput | None = Field(
        default=None,
        description="A row for each plot, with what `dataset` lacks: genotype, design, yield.",
    )
    genotype: Annotated[UnitNames, OF_EITHER] | None = Field(
        default=None,
        description="By default a column called genotype, variety, accession or the like. "
        "Several columns can name it together. Plots without one are left out.",
    )
    target: NumberColumn | None = Field(
        default=None,
        title="Main trait",
        description="The trait that matters most, such as yield. The others are ranked by how well "
        "they predict it.",
    )
    traits: NumberColumns | None = Field(
        default=None,
        title="Traits to analyse",
        description="Names, patterns (`*_median`) or ranges. By default every number column but "
        "ids, positions and pixel counts.",
    )
    exclude: Annotated[list[str], OF_EITHER] | None = Field(
        default=None,
        title="Columns to ignore",
        description="These are used neither as traits nor in any other role.",
    )
    plot: Annotated[UnitNames, OF_EITHER] | None = Field(
        default=None,
        description="The plot's id, or several columns that name it together. By default a column "
        "called plot, or else pot or plant.",
    )
    field_book_plot: Annotated[str, ColumnOf("field_book")] | None = Field(
        default=None,
        title="Plot id in the field book",
        description="The plot's id in the field book, if it has another heading.",
    )
    same_layout: bool = Field(
        default=False,
        title="All sites have the same layout",
        description="The field book names no site, because every site was sown to its one plan.",
    )
    date: Annotated[str, ColumnOf()] | None = Field(
        default=None,
        description="Dates, or numbers of days. By default a column called date, day or flight.",
    )
    rep: Column | None = Field(
        default=None,
        title="Replicate",
        description="The complete replicate. If you name none of `rep`, `block`, `row` and "
        "`column`, all are found by their headings; otherwise only the named ones are used.",
    )
    block: Column | None = Field(default=None, description="The block within the replicate.")
    row: NumberColumn | None = Field(
        default=None, description="The plot's row in the whole field, with any gaps kept."
    )
    column: NumberColumn | None = Field(
        default=None, description="The plot's column in the whole field, with any gaps kept."
    )
    environment: Annotated[UnitNames, OF_EITHER] | None = Field(
        default=None,
        description="The column of sites or years. Each is fitted by itself, and then means are "
        "taken over them. By default the columns called environment, site, location, trial or "
        "year.",
    )
    treatment: Column | None = Field(
        default=None,
        description="Each is fitted by itself, and compared with the control. By default a column "
        "called treatment.",
    )
    control: Name | None = Field(
        default=None,
        title="Control treatment",
        description="The treatment without stress, if its name does not say so.",
    )
    checks: Annotated[list[Name], Field(max_length=1000)] | None = Field(
        default=None,
        title="Check varieties",
        description="Check genotypes, which do not count in the genetic variance; or the name of a "
        "column that marks them with 1, yes or check.",
    )
    exclude_genotypes: Annotated[list[Name], Field(max_length=1000)] | None = Field(
        default=None,
        title="Genotypes to leave out",
        description="Genotypes whose plots are left out, such as a filler.",
    )
    lower_is_better: NumberColumns | None = Field(
        default=None,
        title="Traits where lower is better",
        description="Traits in which the lowest value ranks first. Curve features count too, as in "
        "`cover_day_to_level`.",
    )
    model: ModelName = Field(
        default="auto",
        title="Field correction",
        description="`spatial` fits a smooth trend over the field, and `blocks` only the design. "
        "`auto` is spatial from 60 plots on 5 rows and 5 columns.",
    )
    segments: Segments | dict[Literal["row", "column"], Segments] | None = Field(
        default=None,
        title="Detail of the field trend",
        description="The number of spline segments, which must be even: one number, or one for "
        '"row" and one for "column". More follow finer patches. By default one for every two '
        "positions, up to 20.",
    )
    drop_outliers: bool = Field(
        default=False,
        title="Leave out outliers",
        description="Leave out the plots that are flagged, and fit once more.",
    )
    curves: bool = Field(
        default=True,
        title="Fit growth curves",
        description="With three dates or more, fit each plot's growth curves.",
    )
    sowing_date: datetime.date | dict[str, datetime.date] | None = Field(
        default=None,
        description="Day 0 of the curves: one date, or one for each environment by its name. By "
        "default a column called sowing date or planting date, or else the first flight.",
    )
    level: float | dict[str, float] | None = Field(
        default=None,
        title="Value to date on the curves",
        description="The curves give the day on which this value is first reached. Give one for "
        "all traits, or one for each trait by its name. By default half cover, and for other "
        "traits half way up to the plot's peak.",
    )
    repeats: Literal["mean", "none"] | None = Field(
        default=None,
        title="If a plot has several rows",
        description="`mean` averages the rows that a plot has on one date, such as its images. "
        "`none` says that every row is a plot of its own.",
    )
    genotype_spelling: Literal["merge", "keep"] | None = Field(
        default=None,
        title="Names that are spelt nearly alike",
        description="Whether names such as LW-05, LW 05 and LW05 are one genotype (`merge`), or "
        "several (`keep`).",
    )
    label_case: LabelCase = None
    suspect_values: SuspectValues = None

    @property
    def names_design(self) -> bool:
        return any((self.rep, self.block, self.row, self.column))

    @property
    def options(self) -> FitOptions:
        by_axis = self.segments
        if not isinstance(by_axis, dict):
            return FitOptions(self.model, by_axis, by_axis, self.drop_outliers)
        return FitOptions(self.model, by_axis.get("row"), by_axis.get("column"), self.drop_outliers)
