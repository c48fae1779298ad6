"""From the table to every number of the analysis."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.columns import pearson
from cropline.methods.preparation.adjustments import Note
from cropline.methods.structure.adequacy import Adequacy, adequacy
from cropline.methods.structure.correlation import correlate
from cropline.methods.structure.effects import rank_indicators
from cropline.methods.structure.factors import MAX_ROUNDS, Factors, factor_analysis
from cropline.methods.structure.linkage import Dendrogram, agglomerate, trait_distances
from cropline.methods.structure.names import LINKAGES, Linkage
from cropline.methods.structure.replicates import ReplicateMeans, TreatedRows, replicate_means
from cropline.phrases import quoted
from cropline.processes.trait_structure.declaration import TraitStructureInputs
from cropline.progress import Progress, within


@dataclass(frozen=True)
class StructureAnalysis:
    names: list[str]
    rows: int
    dropped_rows: int
    constant: list[str]
    r: np.ndarray
    p_values: np.ndarray
    dendrograms: dict[Linkage, Dendrogram]  # the chosen linkage first
    clusters: dict[Linkage, np.ndarray]
    adequacy: Adequacy | None
    factors: Factors | None
    control: str | None
    unit: str | None  # the columns that name a replicate
    indicators: pl.DataFrame | None
    warnings: list[Note]

    @property
    def kept(self) -> list[str]:
        """The traits of the factor analysis."""
        return [self.names[index] for index in self.adequacy.kept] if self.adequacy else []

    @property
    def redundant(self) -> list[str]:
        kept = set(self.kept)
        return [name for name in self.names if name not in kept] if kept else []


def analyse(inputs: TraitStructureInputs, progress: Progress) -> StructureAnalysis:
    rows = inputs.prepare()
    names, values, warnings = rows.samples.features, rows.samples.values, rows.notes
    replicates, indicators = _rank(inputs, rows, warnings)
    r, p_values = correlate(values, inputs.correlation, within(progress, 0, 0.3))
    pearson_r = r if inputs.correlation == "pearson" else pearson(values)
    distances = trait_distances(pearson_r, len(values), absolute=inputs.absolute)
    dendrograms = {
        name: agglomerate(distances, name) for name in dict.fromkeys([inputs.linkage, *LINKAGES])
    }
    fit, factors = _factor(inputs, names, values, warnings, within(progress, 0.4, 0.6))
    return StructureAnalysis(
        names=names,
        rows=len(values),
        dropped_rows=len(rows.samples.without_feature),
        constant=rows.samples.constant,
        r=r,
        p_values=p_values,
        dendrograms=dendrograms,
        clusters={name: tree.clusters(inputs.n_clusters) for name, tree in dendrograms.items()},
        adequacy=fit,
        factors=factors,
        control=replicates.control if replicates else None,
        unit=replicates.unit if replicates else None,
        indicators=indicators,
        warnings=warnings,
    )


def _rank(
    inputs: TraitStructureInputs, rows: TreatedRows, warnings: list[Note]
) -> tuple[ReplicateMeans | None, pl.DataFrame | None]:
    if rows.treatments is None:
        return None, None
    try:
        replicates = replicate_means(
            rows.samples.values, rows.treatments, rows.units, inputs.control
        )
    except BadInput as error:
        if inputs.asks_for_ranking:
            raise
        warnings.append(f"The traits were not ranked by '{rows.treatments.column}'. {error}")
        return None, None
    warnings += replicates.warnings
    control = replicates.by_treatment[replicates.control]
    return replicates, rank_indicators(
        rows.samples.features, control, replicates.treated, inputs.correction
    )


def _factor(
    inputs: TraitStructureInputs,
    names: list[str],
    values: np.ndarray,
    warnings: list[Note],
    progress: Progress,
) -> tuple[Adequacy | None, Factors | None]:
    skipped = "KMO, Bartlett's test and the factor analysis were skipped"
    if len(values) <= len(names):
        warnings.append(
            f"{skipped}: they need more rows ({len(values):,}) than traits ({len(names):,})."
        )
        return None, None
    if (fit := adequacy(values)) is None:
        warnings.append(f"{skipped}: every trait is a linear copy of '{names[0]}'.")
        return None, None
    factors = factor_analysis(
        fit.correlation,
        fit.explained,
        inputs.n_factors,
        inputs.extraction,
        inputs.rotation,
        progress,
    )
    if not fit.suitable:
        p_value = "under 0.001" if fit.p_value < 0.001 else f"{fit.p_value:.2g}"
        warnings.append(
            f"The traits share too little for reliable factors: KMO is {fit.kmo:.2f} (0.5 is "
            f"needed) and Bartlett's p is {p_value} (under 0.05 is needed)."
        )
    if (inputs.n_factors or 0) > len(fit.kept):
        warnings.append(
            f"Only {len(fit.kept)} traits are independent, so there are as many factors."
        )
    cure = "Try another 'n_factors', or the 'extraction' 'pca'."
    if not factors.converged:
        warnings.append(f"The factors had not settled after {MAX_ROUNDS:,} rounds. {cure}")
    over = [names[fit.kept[i]] for i in np.flatnonzero(factors.communalities >= 1)]
    if over and inputs.extraction != "pca":
        warnings.append(
            f"The factors explain all the variance, or more, of {quoted(over)} (a Heywood case), "
            f"as happens among traits that nearly repeat one another. {cure}"
        )
    return fit, factors
