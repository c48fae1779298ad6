"""Generated trials whose genotype effects are known."""

import numpy as np
import polars as pl

import cropline

TABLES = ["table", "traits", "plots", "components", "curves", "across", "tolerance", "predictors"]


def generate(seed=0, genotypes=40, reps=3, columns=10, trend=2.0, spread=1.0):
    """A table with the trait `y`, and the effects by genotype. Noise has a deviation of 1."""
    rng = np.random.default_rng(seed)
    sown = np.concatenate([rng.permutation(genotypes) for _ in range(reps)])
    effects, plots = rng.normal(0, spread, genotypes), np.arange(len(sown))
    row, column = np.divmod(plots, columns)
    u, v, phases = column / column.max(), row / row.max(), rng.uniform(0, 6, 2)
    field = trend * (np.sin(5 * u + phases[0]) + np.cos(4 * v + 3 * u * v + phases[1]))
    names = np.array([f"G{n:04}" for n in range(genotypes)])
    table = {"plot": plots + 101, "genotype": names[sown], "rep": plots // genotypes + 1}
    table |= {"row": row + 1, "column": column + 1}
    table["y"] = 20 + effects[sown] + field - field.mean() + rng.normal(0, 1, len(sown))
    return pl.DataFrame(table), effects


def analyse(dataset, outputs=TABLES, **inputs):
    return cropline.run("trial-analysis", dataset=dataset, outputs=outputs, **inputs)


def one(frame, **where):
    return (frame.filter(**where) if where else frame).row(0, named=True)


def warned(found, words):
    return any(words in warning for warning in found["summary"]["warnings"])
