"""Feature searches.

The first rows score one subset of features. Their brackets compare the scores with scikit-learn's:
the bias, the difference in units of its own spread between seeds, and the rank correlation. The
next rows compare each shortcut with an exhaustive search. `halving` is never the default, and on a
noisy table both shortcuts widen themselves and take longer.

The last rows are the search of the paper. scikit-learn's time is projected from 60 subsets, and the
share that was found is of the best 100 among 10,000 subsets that were drawn apart.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from scipy.stats import spearmanr
from sklearn.ensemble import ExtraTreesRegressor

import cropline
from benchmarks.harness import Comparison, best_time
from cropline.methods.feature_groups.samples import SearchSamples
from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.subsets import PAD, SubsetSpace, joined_names
from cropline.methods.preparation.complete_rows import complete_rows
from cropline.methods.preparation.folds import splits
from cropline.methods.preparation.table import PreparedTable
from cropline_cli.examples import phenology as example
from tests.support.deployments import Deployment
from tests.support.servers import family

PAPER = SubsetSpace(27, 3, 7)
SEARCH = {"target": "bbch", "target_encoding": "ordinal", "holdout": False}
CORES = 2


def compare(quick: bool) -> Iterator[Comparison]:
    yield scorer(PAPER, 12 if quick else 60)
    if quick:
        return
    yield scorer(SubsetSpace(27, 9, 15), 30)
    yield scorer(PAPER, 10, groves=4)
    yield scorer(PAPER, 3, groves=250)
    causes = list(example.CAUSES)
    others = [name for name in candidates() if name not in causes]
    yield from shortcuts("four causes", causes + others[:12])
    yield from shortcuts("no cause among them", others[:16])
    yield from paper_scale()


@cache
def ratings(groves: int = 25) -> pl.DataFrame:
    """Thirty rows for each grove."""
    tables = example.example_tables(groves, years=3)
    del tables["fields"]
    return cropline.run("phenology-features", **tables, **example.FEATURE_INPUTS)["table"]


def candidates() -> list[str]:
    return sorted(set(ratings().select(pl.selectors.numeric()).columns) - {"bbch", "doy"})


@cache
def prepared(groves: int = 25) -> tuple[SearchSamples, Scorer]:
    table = ratings(groves)
    features = ["doy", *candidates()]
    prepared = PreparedTable("dataset", table)
    found = complete_rows(prepared, features, "bbch")
    samples = SearchSamples.of(found, prepared.labels("site_season").take(found.rows), "ordinal")
    return samples, Scorer.of(*np.hsplit(samples.features, [1]), samples.target, samples.folds(0))


def sklearn_scores(
    samples: SearchSamples, members: np.ndarray, seed: int
) -> tuple[np.ndarray, float]:
    """The scores, and the CPU-seconds for one."""
    began, errors, folds = time.process_time(), [], list(splits(samples.folds(0)))
    for subset in members:
        x, y = samples.features[:, np.r_[0, subset[subset != PAD] + 1]], samples.target
        for train, test in folds:
            forest = ExtraTreesRegressor(random_state=seed + len(errors)).fit(x[train], y[train])
            errors.append(np.sqrt(np.mean((forest.predict(x[test]) - y[test]) ** 2)))
    scores = np.reshape(errors, (len(members), -1)).mean(axis=1)
    return scores, (time.process_time() - began) / len(members)


def scorer(space: SubsetSpace, count: int, groves: int = 25) -> Comparison:
    samples, ours = prepared(groves)
    members = space.members(space.sample(count, 1))
    found, (theirs, seconds) = ours.scores(members), sklearn_scores(samples, members, 0)
    np.testing.assert_allclose(found, theirs, rtol=0.08)
    work = f"One subset of {space.min_size} to {space.max_size} and doy, {len(samples.rows):,} rows"
    if count >= 30:
        again, _ = sklearn_scores(samples, members, 10**6)
        bias, spread = np.mean(found - (theirs + again) / 2), np.std(again - theirs)
        ratio, rank = np.std(found - theirs) / spread, spearmanr(found, theirs).statistic
        assert abs(bias) < 3 * spread / np.sqrt(count) and ratio < 1.5 and rank >= 0.97
        work += f" (bias {bias:.4f}; {ratio:.2f}x its seed spread of {spread:.4f}; rank {rank:.3f})"
    each = best_time(lambda: ours.scores(members), 3, time.process_time) / count
    return Comparison(work, "ExtraTreesRegressor", 1e3 * each, 1e3 * seconds, "CPU-ms", 25)


def shortcuts(title: str, names: list[str], groves: int = 10) -> Iterator[Comparison]:
    def search(method: str) -> tuple[pl.Series, float | None, float]:
        began, inputs = time.process_time(), SEARCH | {"features": names, "search": method}
        made = cropline.run("feature-groups", dataset=table, outputs=["subsets"], **inputs)
        estimate = made["summary"]["estimated_recall"]
        return made["subsets"]["features"], estimate, time.process_time() - began

    table = ratings(groves)
    every, _, whole = search("exhaustive")
    best = set(every.head(-(-len(every) // 100)))
    for method in ("halving", "surrogate"):
        found, estimate, seconds = search(method)
        work = (
            f"`{method}`, {len(every):,} subsets, {table.height} rows, {title} (found "
            f"{len(best & set(found)) / len(best):.1%} of the top 1%; estimated {estimate:.0%})"
        )
        yield Comparison(work, "our exhaustive search", seconds, whole, "CPU-s")


def paper_scale() -> Iterator[Comparison]:
    """Through HTTP, with every output. scikit-learn's time is projected from a uniform sample."""
    usage: dict[int, tuple[float, int]] = {}
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder), slots=CORES) as service:
        began = time.perf_counter()
        job = service.client.submit("feature-groups", dataset=ratings(), exclude=[], **SEARCH)
        while job.is_live:
            job.refresh(wait=1)
            for process in family(service.api.pid):
                with suppress(psutil.NoSuchProcess):
                    peak = max(process.memory_info().rss, usage.get(process.pid, (0, 0))[1])
                    usage[process.pid] = sum(process.cpu_times()[:2]), peak
        wall, summary, found = time.perf_counter() - began, job.summary, job.table("subsets")
    assert summary["n_subsets"] == PAPER.total and set(example.CAUSES) <= set(summary["core"])
    # Recall, from subsets that the search knew nothing of.
    samples, ours = prepared()
    members = PAPER.members(PAPER.sample(10_000, 2))
    best = joined_names(members[np.argsort(ours.scores(members))[:100]], candidates())
    recall = best.is_in(found["features"].implode()).mean()
    projected = PAPER.total * sklearn_scores(samples, PAPER.members(PAPER.sample(60, 3)), 0)[1]
    work = f"{PAPER.total:,} subsets through HTTP"
    work += f" ({found.height:,} scored; found {recall:.0%} of the top 1%)"
    peer = "exhaustive scikit-learn, projected"
    yield Comparison(work, peer, sum(cpu for cpu, _ in usage.values()), projected, "CPU-s", 700)
    yield Comparison(
        f"The same by the clock, on {CORES} cores", peer, wall, projected / CORES, "s", 350
    )
    memory = max(peak for _, peak in usage.values()) / 1e6
    yield Comparison("Its largest process", "the aim", memory, 1000, "MB", 1)
