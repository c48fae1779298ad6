import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cropline.methods.phenology.forest import DailyForest, halfway_thresholds
from cropline.methods.phenology.season_days import SeasonDays
from cropline.methods.phenology.timeline import Timeline


@settings(max_examples=40, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 40))
def test_onsets_and_positions_are_those_of_a_plain_loop(seed, n_days):
    rng = np.random.default_rng(seed)
    clocks, lengths = (
        rng.integers(0, 3, (2, 4, n_days)).cumsum(axis=2) * 1.0,
        rng.integers(1, n_days + 1, 4),
    )
    has_weather = np.arange(n_days) < lengths[:, None]
    clocks[:, ~has_weather] = np.nan
    timeline = Timeline(clocks, rng.integers(2, size=3), np.sort(rng.integers(0, 30, (4, 3))) * 1.0)
    onsets, stages = timeline.onsets(), np.floor(timeline.positions(*np.nonzero(has_weather)))
    expected = []
    for season, length in enumerate(lengths):
        stage, days = 0, []
        for day in range(length):
            while (
                stage < 3
                and clocks[timeline.clock_of[stage], season, day]
                >= timeline.thresholds[season, stage]
            ):
                stage, days = stage + 1, [*days, day]
            expected.append(stage - 1)
        rest = [np.inf if length == n_days else np.nan] * (3 - stage)
        np.testing.assert_equal(onsets[season], days + rest)
    assert stages.tolist() == expected


def test_stages_never_run_backwards_or_carry_over():
    values = np.array([[35, 12, 24, 21, 40], [12, 26, np.nan, np.nan, np.nan]])
    features = {"value": values, "doy": np.array([[1, 2, 3, 4, 5], [2, 3, 4, 5, 6]])}
    days = SeasonDays(features["doy"], np.zeros(2, int), np.array([5, 2]), None, features)
    codes = np.array([10.0, 20, 25, 30])
    forest = DailyForest(np.ravel, ["value"], {"doy": 2}, halfway_thresholds(codes))
    positions = forest.timeline(days).positions(*np.nonzero(days.has_weather))
    assert codes[positions.astype(int)].tolist() == [10, 10, 25, 25, 30, 10, 25]
