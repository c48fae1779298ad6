"""Local Biplot.

The peers are umap-learn and GridSearchCV, as one would first call them. Our analysis includes
reading, five figures and the report, and the peer draws nothing. Recall is the share of true
neighbours that the map keeps. The forage table is real. A first map is a worker's or a command's;
in a notebook it waits for umap-learn to compile, as the peer does.

The map gains from reading its forces from tables, and from not compiling the kernels of umap-learn
that it never calls. Its time grows faster than the rows, since the number of neighbours grows too.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import NearestNeighbors

import cropline
from benchmarks.harness import Comparison
from cropline.methods.biplot.embedding import embed
from cropline.methods.biplot.scaling import minmax
from cropline.processes.job_outputs import artifacts
from cropline.processes.local_biplot.declaration import LOCAL_BIPLOT
from cropline_cli.examples.trial import trial_table

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("CROPLINE_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
FORAGE = DATA / "forage" / "forage_grasses_PhenotypingData.csv"

FIRST_MAP = "import numpy as np\nrows = np.random.default_rng(0).uniform(-1, 1, (3000, 37))\n"
OUR_MAP = """
from cropline.methods.biplot.embedding import embed
from cropline.runtime import claim_interpreter
claim_interpreter()
embed(rows)
"""
PLAIN_MAP = "import umap\numap.UMAP(n_neighbors=27, min_dist=0.75, random_state=42).fit(rows)"
LARGE_MAP = """
import cropline, cropline.runtime, numpy as np, polars as pl
cropline.runtime.claim_interpreter()
random = np.random.default_rng(0)
factors = random.normal(size=(100_000, 6)) + 2 * np.eye(6)[random.integers(6, size=100_000)]
table = pl.DataFrame(factors @ random.normal(size=(6, 40)) + random.normal(0, 0.5, (100_000, 40)))
cropline.run("local-biplot", dataset=table, features="*")
"""


def compare(quick: bool):
    warnings.filterwarnings("ignore", module="umap")
    tables = {"generated trial": _trial(24)}
    if not quick and FORAGE.exists():
        forage = pl.read_csv(FORAGE, separator=";", infer_schema_length=None)
        tables["forage table"] = forage.drop_nulls()[:, 5:]
    _whole(_trial(4))  # compiles our kernels
    for name, table in tables.items():
        yield _maps(name, table)
        yield _analyses(name, table)
    if quick:
        return
    yield _maps("generated trial", _trial(1100))
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        for caches in ("cold", "warm"):
            yield Comparison(
                f"local-biplot: a new worker's first map, 3,000 x 37, {caches} caches",
                "umap-learn",
                _apart(FIRST_MAP + OUR_MAP, NUMBA_CACHE_DIR=ours)[0],
                _apart(FIRST_MAP + PLAIN_MAP, NUMBA_CACHE_DIR=theirs)[0],
                "CPU-s",
            )
    seconds, megabytes = _apart(LARGE_MAP)
    work = f"local-biplot: peak memory, 100,000 x 40, map and figures ({seconds:.0f} CPU-s)"
    yield Comparison(work, "the budget", megabytes, 2000, "MB", 1)


def _trial(varieties):
    """Features, then the target."""
    return trial_table(varieties, seed=1)[:, 5:]


def _timed(call, *arguments):
    start = time.process_time()
    result = call(*arguments)
    return time.process_time() - start, result


def _apart(code, **environment):
    """The CPU-seconds and peak megabytes of a new interpreter."""
    report = (
        "\nimport resource as r; u = r.getrusage(0); print(u.ru_utime + u.ru_stime, u.ru_maxrss)"
    )
    command = [sys.executable, "-W", "ignore", "-c", code + report]
    seconds, peak = subprocess.check_output(command, env=os.environ | environment).split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def _plain_map(rows, n_neighbors):
    import umap

    return umap.UMAP(n_neighbors=n_neighbors, min_dist=0.75, random_state=42).fit_transform(rows)


def _recall(rows, points, count):
    true, kept = (
        NearestNeighbors(n_neighbors=count - 1).fit(values).kneighbors(return_distance=False)
        for values in (rows, points)
    )
    return np.mean([len(set(a) & set(b)) for a, b in zip(true, kept, strict=True)]) / (count - 1)


def _maps(name, table):
    rows = minmax(table[:, :-1].to_numpy())
    _plain_map(rows[:4200], 5)  # compiles its kernels, the search for large tables among them
    ours, embedding = _timed(embed, rows)
    count = embedding.n_neighbors
    theirs, points = _timed(_plain_map, rows, count)
    # The method scales both axes of the map, which stretches the peer's.
    recalls = [_recall(rows, xy, count) for xy in (embedding.points, minmax(points), points)]
    work = "local-biplot: map, {}, {:,} x {} (recall {:.3f}; the peer's {:.3f}, unscaled {:.3f})"
    work = work.format(name, *rows.shape, *recalls)
    assert recalls[0] > recalls[1] - 0.01, work
    return Comparison(work, "umap-learn, warm", ours, theirs, "CPU-s", 2)


def _whole(table):
    *features, target = table.columns
    outputs = cropline.run("local-biplot", dataset=table, features=features, target=target)
    list(artifacts(LOCAL_BIPLOT, outputs))  # the user waits for the files too
    return outputs


def _plain_analysis(rows, target, cluster, n_neighbors):
    """Takes our clusters, so that the scores can be compared. Draws no figures."""
    _plain_map(rows, n_neighbors)
    folds, steps = KFold(5, shuffle=True, random_state=42), [5, 10, 50, 200]
    grids = [
        (LinearRegression(), {"fit_intercept": [True, False]}),
        (RandomForestRegressor(random_state=42), {"n_estimators": steps, "max_depth": steps}),
    ]
    return [
        GridSearchCV(*grid, cv=folds).fit(rows[chosen], target[chosen]).best_score_
        for chosen in [cluster > 0, *(cluster == number for number in np.unique(cluster))]
        for grid in grids
    ]


def _analyses(name, table):
    table = table.sort(table.columns[-1], *table.columns[:-1])  # as ours deals rows into folds
    ours, outputs = _timed(_whole, table)
    rows, target = minmax(table[:, :-1].to_numpy()), table[:, -1].to_numpy()
    cluster = outputs["table"]["cluster"].to_numpy()
    n_neighbors = outputs["provenance"]["parameters"]["n_neighbors"]
    theirs, scores = _timed(_plain_analysis, rows, target, cluster, n_neighbors)
    gaps = abs(outputs["regression"]["r2_mean"].to_numpy() - scores)
    work = "local-biplot: with regressions, figures and report, {}, {:,} x {} (R² within {:.3f})"
    work = work.format(name, *rows.shape, gaps.max())
    # Forests differ in their random draws, which tells most in a small cluster.
    assert gaps[::2].max() < 1e-4 and gaps[1] < 0.01 and gaps.max() < 0.05, (work, gaps)
    return Comparison(work, "umap-learn + GridSearchCV", ours, theirs, "CPU-s", 10)
