"""The tables of a trial analysis."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from cropline.methods.preparation.labels import Labels
from cropline.methods.reshaping.names import distinct_names, wide_name
from cropline.methods.trials.analyses import TraitAnalysis, nearly_complete
from cropline.methods.trials.curves import FLAGS, method_for
from cropline.methods.trials.fields import UNDATED, Field, TraitColumn
from cropline.methods.trials.names import FEATURES
from cropline.methods.trials.ranking import ranks
from cropline.methods.trials.results import Component
from cropline.processes.trial_analysis.outcome import TrialOutcome

Part = Mapping[str, np.ndarray]
BATCH_ROWS = 30_000  # a table's parts are copied as it is built, so few are held at once
WHOLE_NUMBERS = ("rank", "raw_rank")


class Tables:
    def __init__(self, outcome: TrialOutcome) -> None:
        self.outcome, self.trial, self.trial_columns = outcome, outcome.trial, outcome.trial.columns
        self.measured = [analysis for analysis in outcome.analyses if analysis.fit.n]

    @cached_property
    def wide_analyses(self) -> list[TraitAnalysis]:
        return nearly_complete(self.outcome.analyses)

    def traits(self) -> pl.DataFrame:
        fits = [analysis.fit for analysis in self.outcome.analyses]
        numbers = ("mean", "heritability", "genotype_variance", "residual_variance", "cv", "sed")
        columns = {
            "model": pl.Series([fit.model for fit in fits], dtype=pl.String),
            "n": [fit.n for fit in fits],
            "genotypes": [int(np.count_nonzero(fit.genotypes["n"])) for fit in fits],
            **{n: [float(getattr(fit, n)) for fit in fits] for n in (*numbers, "lsd", "deviance")},
            "outliers": [len(fit.outliers) for fit in fits],
            "flags": pl.Series([";".join(fit.flags) or None for fit in fits], dtype=pl.String),
        }
        return self._keys(self.outcome.analyses).hstack(pl.DataFrame(columns))

    def genotypes(self, analyses: Sequence[TraitAnalysis]) -> pl.DataFrame:
        """Each analysis's genotypes, the best first."""

        def part(analysis: TraitAnalysis) -> Part:
            names = (
                "n",
                "raw_mean",
                "blue",
                "blue_se",
                "blup",
                "blup_se",
                "blup_mean_se",
                "reliability",
            )
            columns = {"genotype": analysis.field.genotypes}
            columns |= {name: analysis.fit.of_genotypes(name) for name in names}
            for rank, name in (("rank", "blup"), ("raw_rank", "raw_mean")):
                columns[rank] = ranks(columns[name], analysis.lower_is_better)
            return _in_order(columns, "rank", "raw_rank")

        size = max(BATCH_ROWS // len(self.trial_columns.genotypes.names), 1)
        batches = (analyses[first : first + size] for first in range(0, len(analyses), size))
        frames = [self._long(self._keys(batch), map(part, batch)) for batch in batches]
        return pl.concat(frames, rechunk=False)

    def components(self) -> pl.DataFrame | None:
        found = [(a, part) for a in self.outcome.analyses for part in a.fit.components]
        if not found:
            return None
        parts = pl.DataFrame([part for _, part in found], Component._fields, orient="row")
        return self._keys([analysis for analysis, _ in found]).hstack(parts)

    def plots(self, analyses: Sequence[TraitAnalysis]) -> pl.DataFrame:
        """It may have millions of rows, so its parts share their memory and are never copied."""
        places = {id(f): self._long(pl.DataFrame(), [self._places(f)]) for f in self.trial.fields}
        keys, frames = self._keys(analyses), []
        for number, analysis in enumerate(analyses):
            own = [column.new_from_index(number, len(analysis.values)) for column in keys]
            values = pl.DataFrame(_plot_values(analysis), nan_to_null=True)
            frames.append(pl.DataFrame([*own, *places[id(analysis.field)], *values]))
        return pl.concat(frames, how="vertical_relaxed", rechunk=False)

    def outliers(self) -> pl.DataFrame | None:
        """Those of the featured traits first."""
        ordered = dict.fromkeys([*self.outcome.featured, *self.outcome.analyses])
        if not (flagged := [analysis for analysis in ordered if len(analysis.fit.outliers)]):
            return None
        parts = []
        for analysis in flagged:
            columns = self._places(analysis.field) | _plot_values(analysis)
            parts.append({name: cells[analysis.fit.outliers] for name, cells in columns.items()})
        return self._long(self._keys(flagged), parts).drop("trend", "corrected", "outlier")

    def curves(self) -> pl.DataFrame | None:
        fields, traits, parts = [], [], []
        for field, by_trait in zip(self.trial.fields, self.outcome.curves, strict=True):
            for trait, found in by_trait.items():
                columns = {name: self._places(field)[name] for name in ("plot", "genotype")}
                # The method and the flags are numbers here, and get their names below.
                columns |= {"n_dates": found.n_dates, "method": found.n_dates}
                columns |= dict(zip(FEATURES, found.features.T, strict=True))
                parts.append(columns | {"flags": found.flags @ 2 ** np.arange(len(FLAGS))})
                fields.append(field)
                traits.append(trait)
        if not parts:
            return None
        keys = pl.DataFrame([*self._field_keys(fields), pl.Series("trait", traits)])
        table = self._long(keys, parts)
        methods = {count: method_for(count) for count in table["method"].unique()}
        flags = {
            bits: ";".join(flag for n, flag in enumerate(FLAGS) if bits >> n & 1) or None
            for bits in table["flags"].unique()
        }
        return table.with_columns(
            pl.col("method").replace_strict(methods, return_dtype=pl.String),
            pl.col("flags").replace_strict(flags, return_dtype=pl.String),
        )

    def across(self) -> pl.DataFrame | None:
        parts = []
        for found in self.outcome.across:
            means, count = found.means, len(found.blues)
            columns = {
                "genotype": np.arange(count),
                "environments": means.environments,
                "mean": means.mean,
                "se": means.se,
                "rank": ranks(means.mean, found.analyses[0].lower_is_better),
                "interaction_variance": np.full(count, means.interaction_variance),
                "heritability": np.full(count, means.heritability),
            }
            parts.append(_in_order(columns, "rank"))
        keys = self._keys([found.analyses[0] for found in self.outcome.across])
        return self._long(keys.drop("environment", "date", strict=False), parts) if parts else None

    def tolerance(self) -> pl.DataFrame | None:
        found = self.outcome.tolerance
        parts = [_in_order({"genotype": one.genotypes} | one.columns, "rank") for one in found]
        return self._long(self._keys([one.stress for one in found]), parts) if parts else None

    def predictors(self) -> pl.DataFrame | None:
        frames = []
        for found in self.outcome.predictors:
            heritability = [float(analysis.fit.heritability) for analysis in found.analyses]
            scores = _frame(found.columns | {"heritability": np.array(heritability)})
            scored = self._keys(found.analyses).hstack(scores)
            frames.append(scored.sort("rank", nulls_last=True, maintain_order=True))
        return pl.concat(frames) if frames else None

    def blues(self) -> pl.DataFrame:
        """Raw means stand in where a trait has no BLUEs."""
        ids = [{"genotype": field.genotypes} for field in self.trial.fields]
        return self._wide(ids, [analysis.fit.best_means for analysis in self.wide_analyses])

    def corrected(self) -> pl.DataFrame:
        """Raw values stand in where a trait has no model."""
        values = [a.fit.plots.get("corrected", a.values) for a in self.wide_analyses]
        return self._wide([self._places(field) for field in self.trial.fields], values)

    def _wide(self, ids: Sequence[Part], values: Sequence[np.ndarray]) -> pl.DataFrame:
        """`ids` are for each field, and `values` for each of `wide_analyses`."""
        left = self._long(pl.DataFrame(self._field_keys(self.trial.fields)), ids)
        starts = np.cumsum([0, *(len(part["genotype"]) for part in ids)])
        start_of = dict(zip(map(id, self.trial.fields), starts.tolist(), strict=False))
        columns: dict[TraitColumn, np.ndarray] = {}
        for analysis, own in zip(self.wide_analyses, values, strict=True):
            if analysis.trait_column not in columns:
                columns[analysis.trait_column] = np.full(left.height, np.nan)
            start = start_of[id(analysis.field)]
            columns[analysis.trait_column][start : start + len(own)] = own
        names = distinct_names(
            [self._wide_name(trait_column) for trait_column in columns], left.columns
        )
        return left.hstack(list(map(pl.Series, names, columns.values())))

    def _wide_name(self, trait_column: TraitColumn) -> str:
        if trait_column.date == UNDATED:
            return trait_column.trait
        return wide_name(trait_column.trait, "day", self.trial.dates[trait_column.date])

    def _places(self, field: Field) -> dict[str, np.ndarray]:
        trial_columns = self.trial_columns
        places = {"plot": trial_columns.plots.codes, "genotype": trial_columns.genotypes.codes}
        return {
            name: cells[field.rows] for name, cells in (places | trial_columns.positions).items()
        }

    def _field_keys(self, fields: Sequence[Field]) -> list[pl.Series]:
        used = {
            "environment": self.trial_columns.environments,
            "treatment": self.trial_columns.treatments,
        }
        return [pl.Series(n, [getattr(f, n) for f in fields], pl.String) for n in used if used[n]]

    def _keys(self, analyses: Sequence[TraitAnalysis]) -> pl.DataFrame:
        columns = self._field_keys([analysis.field for analysis in analyses])
        if self.trial_columns.dates:
            codes = [
                None if a.trait_column.date == UNDATED else a.trait_column.date for a in analyses
            ]
            columns.append(self.trial.dates.gather(pl.Series(codes, dtype=pl.UInt32)))
        traits = pl.Series(
            "trait", [analysis.trait_column.trait for analysis in analyses], pl.String
        )
        return pl.DataFrame([*columns, traits])

    def _long(self, keys: pl.DataFrame, parts: Iterable[Part]) -> pl.DataFrame:
        """Each part's rows, after its row of `keys`. Plots and genotypes come as codes."""
        parts = list(parts)
        lengths = [len(part["genotype"]) for part in parts]
        columns = [c.gather(np.repeat(np.arange(len(parts)), lengths)) for c in keys.get_columns()]
        named: dict[str, Labels] = {
            "plot": self.trial_columns.plots,
            "genotype": self.trial_columns.genotypes,
        }
        for name in parts[0]:
            cells = np.concatenate([part[name] for part in parts])
            if name in named:
                columns.append(named[name].name_series.gather(cells).alias(name))
            else:
                columns += _frame({name: cells}).get_columns()
        return pl.DataFrame(columns)


def _plot_values(analysis: TraitAnalysis) -> dict[str, np.ndarray]:
    fit, values = analysis.fit, analysis.values
    nothing, flagged = np.full(len(values), np.nan), np.zeros(len(values), bool)
    flagged[fit.outliers] = True
    columns = {"value": values} | {n: fit.plots.get(n, nothing) for n in ("trend", "fitted")}
    columns["residual"] = values - columns["fitted"]
    columns |= {name: fit.plots.get(name, nothing) for name in ("corrected", "studentised")}
    return columns | {"outlier": flagged}


def _frame(columns: Part) -> pl.DataFrame:
    frame = pl.DataFrame(dict(columns), nan_to_null=True)
    whole = [
        name
        for name, cells in columns.items()
        if name in WHOLE_NUMBERS or (name in ("row", "column") and not (cells % 1 > 0).any())
    ]
    return frame.cast(dict.fromkeys(whole, pl.Int64))


def _in_order(columns: Part, *by: str) -> Part:
    order = np.lexsort([columns[name] for name in reversed(by)])
    return {name: cells[order] for name, cells in columns.items()}
