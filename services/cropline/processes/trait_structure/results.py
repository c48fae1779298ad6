"""The tables, summary and words of a trait structure."""

from typing import Any

import numpy as np
import polars as pl

from cropline.methods.structure.correlation import band_table, pair_table
from cropline.methods.structure.effects import largest_effects_first
from cropline.methods.structure.names import LINKAGES
from cropline.phrases import quoted
from cropline.processes.common.headings import heading_key
from cropline.processes.common.terms.traits import trait_in_words
from cropline.processes.steps import Context, Result
from cropline.processes.trait_structure.analysis import StructureAnalysis
from cropline.processes.trait_structure.declaration import TraitStructureInputs
from cropline.reports.content import Picture, Report

SIGNIFICANT = 0.05
SHOWN = [
    "indicator_plot",
    "indicators",
    "heatmap",
    "bands",
    "dendrogram",
    "groups",
    "scree",
    "loadings",
    "table",
    "schedule",
]


def result(
    inputs: TraitStructureInputs,
    analysis: StructureAnalysis,
    figures: dict[str, Picture],
    context: Context,
) -> Result:
    schedules = [
        tree.schedule(analysis.names).select(pl.lit(name).alias("linkage"), pl.all())
        for name, tree in analysis.dendrograms.items()
    ]
    bands = band_table(analysis.names, analysis.r)
    outputs = {"indicators": analysis.indicators, "bands": bands, "schedule": pl.concat(schedules)}
    if context.wants("correlations"):
        outputs["correlations"] = pair_table(analysis.names, analysis.r, analysis.p_values)
    if analysis.factors:
        values = analysis.factors.eigenvalues
        outputs["eigenvalues"] = pl.DataFrame(
            {
                "number": range(1, len(values) + 1),
                "eigenvalue": values,
                "share": values / len(values),
            }
        )
    summary = _summary(inputs, analysis) | {"bands": dict(bands.select("band", "pairs").rows())}
    report = Report(_findings(analysis, summary), SHOWN, _method(inputs, analysis))
    resolved = {
        "features": inputs.traits(),
        "n_factors": summary["n_factors"],
        "treatment": inputs.treatment_column,
        "plant": analysis.unit,
        "control": analysis.control,
    }
    return Result(
        summary, _traits(inputs, analysis), report, outputs | figures, analysis.warnings, resolved
    )


def _traits(inputs: TraitStructureInputs, analysis: StructureAnalysis) -> pl.DataFrame:
    table = pl.DataFrame(
        {
            "trait": analysis.names,
            "number": range(1, len(analysis.names) + 1),
            "cluster": analysis.clusters[inputs.linkage],
            **{f"cluster_{name}": analysis.clusters[name] for name in LINKAGES},
        }
    )
    if analysis.adequacy and analysis.factors:
        factors = analysis.factors
        loadings = pl.DataFrame(
            {
                "trait": analysis.kept,
                "redundant": False,
                **{f"factor_{k}": column for k, column in enumerate(factors.loadings.T, 1)},
                "communality": factors.communalities,
                "uniqueness": 1 - factors.communalities,
                "msa": analysis.adequacy.msa,
            }
        )
        table = table.join(loadings, on="trait", how="left", maintain_order="left")
        table = table.with_columns(pl.col("redundant").fill_null(True))
    if analysis.indicators is not None:
        strongest = largest_effects_first(analysis.indicators).unique("trait", keep="first")
        effects = strongest.select("trait", "treatment", "effect_size", "p_adjusted")
        table = table.join(effects, on="trait", how="left", maintain_order="left")
    return table


def _summary(inputs: TraitStructureInputs, analysis: StructureAnalysis) -> dict[str, Any]:
    fit, factors, chosen = analysis.adequacy, analysis.factors, analysis.clusters[inputs.linkage]
    summary = {
        "n_rows": analysis.rows,
        "n_traits": len(analysis.names),
        "dropped_rows": analysis.dropped_rows,
        "constant": analysis.constant,
        "redundant": analysis.redundant,
        "kmo": fit and fit.kmo,
        "bartlett": fit and {"chi2": fit.chi2, "df": fit.df, "p_value": fit.p_value},
        "suitable": fit and fit.suitable,
        "n_factors": factors and factors.loadings.shape[1],
        "eigenvalues": factors and factors.eigenvalues.tolist(),
        "variance_shares": factors and factors.variance_shares.tolist(),
        "clusters": [
            [analysis.names[i] for i in np.flatnonzero(chosen == k)] for k in np.unique(chosen)
        ],
        "linkages_agree": all((other == chosen).all() for other in analysis.clusters.values()),
    }
    if analysis.indicators is not None:
        significant = largest_effects_first(analysis.indicators).filter(
            pl.col("p_adjusted") < SIGNIFICANT
        )
        summary |= {
            "control": analysis.control,
            "replicate": analysis.unit,
            "indicators": significant["trait"].unique(maintain_order=True).to_list(),
        }
    return summary


def _findings(analysis: StructureAnalysis, summary: dict[str, Any]) -> list[str]:
    findings = (
        [] if analysis.indicators is None else [_ranking(analysis, analysis.indicators, summary)]
    )
    clusters = len(summary["clusters"])
    agreement = (
        "under all seven linkages" if summary["linkages_agree"] else "that depend on the linkage"
    )
    groups = f"{clusters} clusters {agreement}" if clusters > 1 else "one cluster"
    structure = f"The {len(analysis.names)} traits fall into {groups}"
    if analysis.factors and not analysis.factors.is_usable:
        structure += ", but the factor analysis found no sound solution"
    elif count := summary["n_factors"]:
        explain = f"{count} factors explain" if count > 1 else "one factor explains"
        structure += f", and {explain} {sum(summary['variance_shares']):.0%} of their variance"
    if analysis.redundant:
        advice = (
            f"You can leave out {quoted(analysis.redundant)}, which the other traits fix exactly."
        )
    elif high := summary["bands"]["high"]:
        advice = (
            f"Of each pair that correlates at 0.9 or more ({high:,} here), one trait is enough."
        )
    else:
        advice = "No two traits correlate at +0.9 or more."
    return [*findings, f"{structure}.", advice]


def _ranking(analysis: StructureAnalysis, indicators: pl.DataFrame, summary: dict[str, Any]) -> str:
    ordered = largest_effects_first(indicators)
    significant = ordered.filter(pl.col("p_adjusted") < SIGNIFICANT)
    best = (significant if significant.height else ordered).row(0, named=True)
    plants = f"{best['n_treatment']:,} and {best['n_control']:,} {_replicates(analysis.unit)}"
    trait = trait_in_words(best["trait"], "'")
    if not significant.height:
        return (
            f"No trait clearly tells '{best['treatment']}' from '{analysis.control}' with "
            f"{plants}, once the number of tests is allowed for; {trait} has the largest "
            "effect."
        )
    size = abs(best["effect_size"])
    by = f"{size:.1f} standard deviations" if np.isfinite(size) else "always"
    return (
        f"{trait[0].upper()}{trait[1:]} is the best indicator: it is {by} "
        f"{'higher' if best['difference'] > 0 else 'lower'} under '{best['treatment']}' than under "
        f"'{analysis.control}' ({plants}), and {len(summary['indicators'])} of the "
        f"{len(analysis.names)} traits differ beyond chance."
    )


def _replicates(unit: str | None) -> str:
    last = heading_key((unit or "").rpartition(" + ")[2])
    return next((f"{word}s" for word in ("plant", "plot") if last.startswith(word)), "replicates")


def _method(inputs: TraitStructureInputs, analysis: StructureAnalysis) -> list[str]:
    paragraphs = [
        f"Correlations are {inputs.correlation.title()}'s, over {analysis.rows:,} rows; their "
        "p-values take the rows as independent. Traits were clustered on squared distances between "
        f"their z-scores, and the dendrogram shows the linkage '{inputs.linkage}'."
    ]
    if fit := analysis.adequacy:
        paragraphs.append(
            f"On the {len(fit.kept)} traits that are not redundant, KMO is {fit.kmo:.2f} and "
            f"Bartlett's χ² is {fit.chi2:,.1f} on {fit.df:,} degrees of freedom. Factors come from "
            f"the extraction '{inputs.extraction}' and the rotation '{inputs.rotation}'."
        )
    if analysis.indicators is not None:
        plant = analysis.unit
        unit = (
            f"The rows of each '{plant}' were averaged"
            if plant
            else "Each row counts as a replicate"
        )
        correction = "Holm's" if inputs.correction == "holm" else "Benjamini and Hochberg's"
        paragraphs.append(
            f"{unit} for the ranking. P-values are from Welch's test, with {correction} correction."
        )
    return paragraphs
