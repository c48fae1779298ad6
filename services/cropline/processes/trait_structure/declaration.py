from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.preparation.adjustments import messages
from cropline.methods.preparation.complete_rows import MAX_ROW_LOSS, complete_rows
from cropline.methods.preparation.experimental_units import experimental_units
from cropline.methods.structure.names import (
    Correction,
    CorrelationName,
    Extraction,
    Linkage,
    Rotation,
)
from cropline.methods.structure.replicates import TreatedRows, choose_control
from cropline.methods.texture.names import TRAITS
from cropline.processes.columns import Column, find_columns
from cropline.processes.common.answers import LabelCase, MaxRowLoss, SuspectValues, open_table
from cropline.processes.common.citations import CANOPY_PAPER
from cropline.processes.common.feature_inputs import FeatureInputs
from cropline.processes.common.headings import PLACES, PLANTS, PLOTS, TREATMENTS, columns_matching
from cropline.processes.common.units import Unit, unit_columns
from cropline.processes.declaration import FigureOutput, Process, TableOutput
from cropline.processes.trait_structure.terms import TERMS

MIN_ROWS = 3


class TraitStructureInputs(FeatureInputs):
    correlation: CorrelationName = Field(
        default="pearson",
        title="Kind of correlation",
        description="Used for the pairs of traits. Factors and clusters always use Pearson's.",
    )
    n_factors: int | None = Field(
        default=None,
        ge=1,
        le=100,
        title="Number of factors",
        description="A factor is a pattern that several traits share. By default, all are kept "
        "that explain more than one trait's worth (an eigenvalue above 1).",
    )
    extraction: Extraction = Field(
        default="principal_axis",
        title="How factors are found",
        description="`principal_axis` uses only the variation that traits share. `pca` "
        "(principal components) uses all of it.",
    )
    rotation: Rotation = Field(
        default="varimax",
        title="How factors are rotated",
        description="`varimax` turns the factors so that each trait goes mainly with one, which "
        "is easier to read.",
    )
    linkage: Linkage = Field(
        default="nearest",
        title="How clusters are joined",
        description="How the distance between two clusters is measured, for the main grouping "
        "and the tree. All seven ways are always reported.",
    )
    n_clusters: int = Field(
        default=3,
        ge=1,
        le=100,
        title="Number of clusters",
        description="How many groups the traits are sorted into.",
    )
    absolute: bool = Field(
        default=False,
        title="Count opposite traits as alike",
        description="Cluster by the strength of each correlation, whatever its sign.",
    )
    treatment: Column | None = Field(
        default=None,
        description="The column of treatments. Traits are ranked by how well they tell each "
        "from the control. By default, a column called treatment.",
    )
    control: Annotated[str, BeforeValidator(str), Field(max_length=1000)] | None = Field(
        default=None,
        title="Control treatment",
        description="The value of `treatment` that is the control, if its name does not say so.",
    )
    plant: Unit | None = Field(
        default=None,
        title="Columns that name a replicate",
        description="The column that names each replicate, or several that do together. Its rows "
        "are averaged for the ranking. By default the plot, or else the plant.",
    )
    replicates: Literal["found", "rows"] = Field(
        default="found",
        title="What counts as a replicate",
        description="`found` averages the rows of each plot or plant. `rows` counts every row "
        "as a replicate, whatever ids the table has.",
    )
    correction: Correction = Field(
        default="holm",
        title="Correction for many tests",
        description="For the ranking's p-values: Holm's (`holm`), or Benjamini and Hochberg's "
        "milder false discovery rate (`fdr`).",
    )
    max_row_loss: MaxRowLoss = MAX_ROW_LOSS
    label_case: LabelCase = None
    suspect_values: SuspectValues = None

    @model_validator(mode="after")
    def _one_is_given(self) -> Self:
        # A table of texture traits needs neither, which only `checked` can see.
        return self

    @property
    def treatment_column(self) -> str | None:
        usual = columns_matching(self.dataset.schema, *TREATMENTS, besides=self.features or ())
        return self.treatment or next(iter(usual), None)

    def traits(self) -> list[str]:
        ids = self.plant or columns_matching(
            self.dataset.schema, *PLOTS, *PLANTS, besides=self.features or ()
        )
        return self.feature_names([self.treatment_column, *ids])

    def checked(self) -> Self:
        schema = self.dataset.schema
        if self.features is None and self.exclude is None:
            if not {column.name for column in schema.columns}.issuperset(TRAITS):
                raise BadInput(
                    "Give 'features' (the traits to analyse) or 'exclude' (the number columns to "
                    "leave out). Only a table from 'canopy-texture' needs neither."
                )
            traits = find_columns(schema, TRAITS, numeric=True)
            return self.model_copy(update={"features": traits}).checked()
        check_size(schema.rows, len(self.traits()))
        treatment = self.treatment_column
        if self.control is not None and not treatment:
            raise BadInput("'control' is a value of 'treatment'. Name that column too.")
        if self.plant and self.replicates == "rows":
            raise BadInput("'plant' names the replicates, so leave out replicates=rows.")
        if treatment in (self.plant or ()) and len(self.plant or ()) == 1:
            raise BadInput("'treatment' and 'plant' name one column. Choose two.")
        if treatment and self.asks_for_ranking:
            choose_control(open_table(self, "dataset", [treatment]).labels(treatment), self.control)
        return self

    def prepare(self) -> TreatedRows:
        schema, traits, treatment = self.dataset.schema, self.traits(), self.treatment_column
        taken = {*traits, treatment}
        columns = unit_columns(schema, self.plant, traits, taken)
        places = columns_matching(schema, *PLACES, besides=taken)
        used = [*traits, treatment, *columns.names, *places] if treatment else traits
        table = open_table(self, "dataset", used)
        found = complete_rows(table, traits, optional=set(traits), max_loss=self.max_row_loss)
        check_size(len(found.rows), len(found.features), " ".join(messages(table.notes)))
        if not treatment:
            return TreatedRows(found, None, None, table.notes)
        treatments = table.labels(treatment).take(found.rows)
        if self.replicates == "rows":
            return TreatedRows(found, treatments, None, table.notes)
        units = experimental_units(table, found, treatments, columns, places)
        return TreatedRows(found, treatments, units, table.notes)

    @property
    def asks_for_ranking(self) -> bool:
        return self.treatment is not None or self.control is not None


def check_size(rows: int, traits: int, why: str = "") -> None:
    check_limit("max_traits", traits, "Traits")
    if rows < MIN_ROWS or traits < 2:
        raise BadInput(
            f"The analysis needs {MIN_ROWS} complete rows and 2 traits that vary; there are "
            f"{rows:,} and {traits:,}. {why or 'Add rows, or choose more traits.'}"
        )


TRAIT_STRUCTURE = Process(
    id="trait-structure",
    title="Traits that overlap or show stress",
    description="Which traits measure the same thing, and which show a treatment best? Groups "
    "the traits by correlation, factor analysis and clustering. With a treatment column, it "
    "ranks them as indicators of stress. A table from `canopy-texture` needs no other input.",
    inputs=TraitStructureInputs,
    outputs={
        "table": TableOutput(
            "Traits",
            "One row per trait: its cluster under each linkage, and its loadings. A redundant "
            "trait is an exact combination of earlier ones, and has no loadings.",
        ),
        "indicators": TableOutput(
            "Traits as stress indicators",
            "The further an effect size is from 0, the better the trait shows the treatment. "
            "Intervals are 95%, each on its own.",
        ),
        "correlations": TableOutput("Correlations", "One row per pair, with p-value and band."),
        "bands": TableOutput("Bands of correlation", "The pairs and traits in each band."),
        "eigenvalues": TableOutput("Eigenvalues", "Of the correlations among the kept traits."),
        "schedule": TableOutput(
            "Order in which the traits join",
            "Every merge under each linkage, the chosen one first. A cluster is named by the "
            "number of its first trait.",
        ),
        "indicator_plot": FigureOutput(
            "Which traits show the treatment",
            "Effect sizes with 95% intervals. A filled dot is significant after correction.",
        ),
        "heatmap": FigureOutput(
            "Correlations", "In the dendrogram's order, so that traits that agree form blocks."
        ),
        "dendrogram": FigureOutput("How the traits join", "Traits that join early are alike."),
        "groups": FigureOutput(
            "Traits by cluster", "A grouping that holds under every linkage can be trusted."
        ),
        "scree": FigureOutput(
            "Scree plot", "Each eigenvalue above 1 is worth more than one trait."
        ),
        "loadings": FigureOutput("Loadings", "How each trait goes with each factor."),
    },
    steps="cropline.processes.trait_structure.steps",
    terms=TERMS,
    citation=CANOPY_PAPER,
    libraries=("scipy", "statsmodels"),
    example={"dataset": "DATASET_ID", "features": ["autoc..idmnc"], "treatment": "treatment"},
)
