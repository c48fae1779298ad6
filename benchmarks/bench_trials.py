"""Variety trials.

Each row is both fits of one trait on one thread, and ours include the errors and the outliers. The
times of lme4 and statsmodels grow with the genotypes, for which they make a column each.

SpATS is in neither Debian nor conda-forge, so the spatial model has no peer in the same run. The
times beside it are from another machine and other trials of these sizes, and are only a guide.
"""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.formula.api as smf

from benchmarks.harness import Comparison, cpu_time
from cropline.methods.trials.fitting import fit_traits
from cropline.methods.trials.layout import FitOptions, Layout
from tests.support.deployments import Deployment
from tests.support.generated.trials import generate
from tests.support.servers import family

# By plots: genotypes, reps and columns; then SpATS's CPU-seconds, and our target beside it.
SIZES = {330: (110, 3, 15, 0.28, 30), 1000: (250, 4, 25, 1.6, 30), 5000: (1250, 4, 50, 65, 250)}
TRAITS = 6


def with_traits(plots, count):
    """Each trait has its own genotype effects, trend and noise."""
    table, rng = generate(plots, *SIZES[plots][:3])[0], np.random.default_rng(plots)
    genotypes = table["genotype"].rank("dense").to_numpy() - 1
    rows, columns = (table[axis].to_numpy() * 1.0 for axis in ("row", "column"))
    u, v, traits = rows / rows.max(), columns / columns.max(), {}
    for number in range(count):
        a, b, c = rng.uniform(2, 7, 3)
        trend = rng.uniform(0.3, 2) * (np.sin(a * u + b) + np.cos(c * v + a * u * v))
        effects = rng.normal(0, rng.uniform(0.5, 2), genotypes.max() + 1)
        traits[f"trait{number}"] = effects[genotypes] + trend + rng.normal(size=plots)
    layout = Layout(genotypes, table["rep"].to_numpy(), None, rows, columns)
    return table.hstack(pl.DataFrame(traits)), layout


def with_statsmodels(frame):
    random = smf.mixedlm("y ~ C(rep)", frame, groups="genotype").fit()
    return random, smf.ols("y ~ C(rep) + C(genotype)", frame).fit()


def fits(folder, plots):
    table, layout = with_traits(plots, TRAITS)
    one, many = table.select("y").to_numpy(), table.select("^trait.*$").to_numpy()
    ours = cpu_time(partial(fit_traits, layout, many)) / TRAITS
    *_, spats, target = SIZES[plots]
    yield Comparison(
        f"spatial, {plots:,} plots", "SpATS, in another run", ours, spats, "CPU-s", target
    )

    table.write_csv(folder / "trial.csv")
    script = Path(__file__).with_name("peer_trials.R")
    printed = subprocess.check_output(["Rscript", script, folder / "trial.csv"])
    theirs, deviance = map(float, printed.split())
    fit = partial(fit_traits, layout, one, FitOptions("blocks"))
    assert -1e-2 < fit()[0].deviance - deviance < 1e-5
    yield Comparison(
        f"rows and columns, {plots:,} plots", "lme4", cpu_time(fit), theirs, "CPU-s", 15
    )

    peer = partial(with_statsmodels, pd.read_csv(folder / "trial.csv"))
    fit = partial(fit_traits, Layout(layout.genotypes, layout.reps), one)
    assert abs(fit()[0].deviance + 2 * peer()[0].llf) < 1e-3
    yield Comparison(
        f"complete blocks, {plots:,} plots",
        "statsmodels",
        cpu_time(fit),
        cpu_time(peer, 1),
        "CPU-s",
        15,
    )


def many_columns(folder):
    with_traits(5000, 499)[0].write_parquet(folder / "wide.parquet")
    with Deployment(folder, extra_processes="") as service:
        dataset = service.client.reference(folder / "wide.parquet", "table")
        began = time.perf_counter()
        service.client.run("trial-analysis", dataset=dataset)
        seconds = time.perf_counter() - began
        peak = max(map(peak_megabytes, family(service.api.pid)))
    work = f"500 traits on 5,000 plots over HTTP, in {seconds:.0f} s: the largest process"
    yield Comparison(work, "the aim", peak, 1000, "MB", 1)


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def compare(quick):
    with tempfile.TemporaryDirectory() as name:
        for plots in [330] if quick else SIZES:
            yield from fits(Path(name), plots)
        if not quick:
            yield from many_columns(Path(name))
