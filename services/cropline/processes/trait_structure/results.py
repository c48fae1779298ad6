"""The tables, summary and words of a trait structure."""

from typing import Any

import numpy as np
import polars as pl

from cropline.methods.structure.correlation import band_table, pair_table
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
    *("indicator_plot", "indicators", "heatmap", "bands", "dendrogram", "groups"),
    *("scree", "loadings", "table", "schedule"),
]


def result(
    inputs: TraitStructureInputs,
    found: StructureAnalysis,
    figures: dict[str, Picture],
    context: Context,
) -> Result:
    schedules = [
        tree.schedule(found.names).select(pl.lit(name).alias("linkage"), pl.all())
        for name, tree in found.trees.items()
    ]
    bands = band_table(found.names, found.r)
    outputs = {"indicators": found.indicators, "bands": bands, "schedule": pl.concat(schedules)}
    if context.wants("correlations"):
        outputs["correlations"] = pair_table(found.names, found.r, found.p_values)
    if found.factors:
        values = found.factors.eigenvalues
        outputs["eigenvalues"] = pl.DataFrame(
            {
                "number": range(1, len(values) + 1),
                "eigenvalue": values,
                "share": values / len(values),
            }
        )
    summary = _summary(inputs, found) | {"bands": dict(bands.select("band", "pairs").rows())}
    report = Report(_findings(found, summary), SHOWN, _method(inputs, found))
    resolved = {
        "features": inputs.traits(),
        "n_factors": summary["n_factors"],
        "treatment": inputs.treatment_column,
        "plant": found.unit,
        "control": found.control,
    }
    return Result(
        summary, _traits(inputs, found), report, outputs | figures, found.warnings, resolved
    )


def _traits(inputs: TraitStructureInputs, found: StructureAnalysis) -> pl.DataFrame:
    table = pl.DataFrame(
        {
            "trait": found.names,
            "number": range(1, len(found.names) + 1),
            "cluster": found.clusters[inputs.linkage],
            **{f"cluster_{name}": found.clusters[name] for name in LINKAGES},
        }
    )
    if found.adequacy and found.factors:
        factors = found.factors
        loadings = pl.DataFrame(
            {
                "trait": found.kept,
                "redundant": False,
                **{f"factor_{k}": column for k, column in enumerate(factors.loadings.T, 1)},
                "communality": factors.communalities,
                "uniqueness": 1 - factors.communalities,
                "msa": found.adequacy.msa,
            }
        )
        table = table.join(loadings, on="trait", how="left", maintain_order="left")
        table = table.with_columns(pl.col("redundant").fill_null(True))
    if found.indicators is not None:
        strongest = _by_strength(found.indicators).unique("trait", keep="first")
        effects = strongest.select("trait", "treatment", "effect_size", "p_adjusted")
        table = table.join(effects, on="trait", how="left", maintain_order="left")
    return table


def _by_strength(indicators: pl.DataFrame) -> pl.DataFrame:
    strength = pl.col("effect_size").abs().round(10)
    return indicators.sort(strength, descending=True, maintain_order=True)


def _summary(inputs: TraitStructureInputs, found: StructureAnalysis) -> dict[str, Any]:
    fit, factors, chosen = found.adequacy, found.factors, found.clusters[inputs.linkage]
    summary = {
        "n_rows": found.rows,
        "n_traits": len(found.names),
        "dropped_rows": found.dropped_rows,
        "constant": found.constant,
        "redundant": found.redundant,
        "kmo": fit and fit.kmo,
        "bartlett": fit and {"chi2": fit.chi2, "df": fit.df, "p_value": fit.p_value},
        "suitable": fit and fit.suitable,
        "n_factors": factors and factors.loadings.shape[1],
        "eigenvalues": factors and factors.eigenvalues.tolist(),
        "variance_shares": factors and factors.variance_shares.tolist(),
        "clusters": [
            [found.names[i] for i in np.flatnonzero(chosen == k)] for k in np.unique(chosen)
        ],
        "linkages_agree": all((other == chosen).all() for other in found.clusters.values()),
    }
    if found.indicators is not None:
        clear = _by_strength(found.indicators).filter(pl.col("p_adjusted") < SIGNIFICANT)
        summary |= {
            "control": found.control,
            "replicate": found.unit,
            "indicators": clear["trait"].unique(maintain_order=True).to_list(),
        }
    return summary


def _findings(found: StructureAnalysis, summary: dict[str, Any]) -> list[str]:
    findings = [] if found.indicators is None else [_ranking(found, found.indicators, summary)]
    clusters = len(summary["clusters"])
    agreement = (
        "under all seven linkages" if summary["linkages_agree"] else "that depend on the linkage"
    )
    groups = f"{clusters} clusters {agreement}" if clusters > 1 else "one cluster"
    structure = f"The {len(found.names)} traits fall into {groups}"
    if count := summary["n_factors"]:
        explain = f"{count} factors explain" if count > 1 else "one factor explains"
        structure += f", and {explain} {sum(summary['variance_shares']):.0%} of their variance"
    if found.redundant:
        advice = f"You can leave out {quoted(found.redundant)}, which the other traits fix exactly."
    elif high := summary["bands"]["high"]:
        advice = (
            f"Of each pair that correlates at 0.9 or more ({high:,} here), one trait is enough."
        )
    else:
        advice = "No two traits correlate at +0.9 or more."
    return [*findings, f"{structure}.", advice]


def _ranking(found: StructureAnalysis, indicators: pl.DataFrame, summary: dict[str, Any]) -> str:
    ordered = _by_strength(indicators)
    clear = ordered.filter(pl.col("p_adjusted") < SIGNIFICANT)
    best = (clear if clear.height else ordered).row(0, named=True)
    plants = f"{best['n_treatment']:,} and {best['n_control']:,} {_replicates(found.unit)}"
    trait = trait_in_words(best["trait"], "'")
    if not clear.height:
        return (
            f"No trait clearly tells '{best['treatment']}' from '{found.control}' with {plants}, "
            f"once the number of tests is allowed for; {trait} has the largest effect."
        )
    size = abs(best["effect_size"])
    by = f"{size:.1f} standard deviations" if np.isfinite(size) else "always"
    return (
        f"{trait[0].upper()}{trait[1:]} is the best indicator: it is {by} "
        f"{'higher' if best['difference'] > 0 else 'lower'} under '{best['treatment']}' than under "
        f"'{found.control}' ({plants}), and {len(summary['indicators'])} of the "
        f"{len(found.names)} traits differ beyond chance."
    )


def _replicates(unit: str | None) -> str:
    last = heading_key((unit or "plant").rpartition(" + ")[2])
    return next((f"{word}s" for word in ("plant", "plot") if last.startswith(word)), "replicates")


def _method(inputs: TraitStructureInputs, found: StructureAnalysis) -> list[str]:
    paragraphs = [
        f"Correlations are {inputs.correlation.title()}'s, over {found.rows:,} rows; their "
        "p-values take the rows as independent. Traits were clustered on squared distances between "
        f"their z-scores, and the dendrogram shows the linkage '{inputs.linkage}'."
    ]
    if fit := found.adequacy:
        paragraphs.append(
            f"On the {len(fit.kept)} traits that are not redundant, KMO is {fit.kmo:.2f} and "
            f"Bartlett's χ² is {fit.chi2:,.1f} on {fit.df:,} degrees of freedom. Factors come from "
            f"the extraction '{inputs.extraction}' and the rotation '{inputs.rotation}'."
        )
    if found.indicators is not None:
        plant = found.unit
        unit = (
            f"The rows of each '{plant}' were averaged" if plant else "Each row counts as a plant"
        )
        correction = "Holm's" if inputs.correction == "holm" else "Benjamini and Hochberg's"
        paragraphs.append(
            f"{unit} for the ranking. P-values are from Welch's test, with {correction} correction."
        )
    return paragraphs
