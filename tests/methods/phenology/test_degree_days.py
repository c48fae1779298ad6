import numpy as np
import pytest

from cropline.methods.phenology.degree_days import chilling, day_length


def test_chilling_is_that_of_minutes_on_a_sine_wave():
    low = np.random.default_rng(0).uniform(-10, 18, 200)
    high = low + np.random.default_rng(1).uniform(0, 15, 200)
    t = (low + high)[:, None] / 2 + (high - low)[:, None] / 2 * np.sin(
        np.linspace(0, 2 * np.pi, 14400)
    )
    utah = np.select(
        [t <= 1.4, t <= 2.4, t <= 9.1, t <= 12.4, t <= 15.9, t <= 18], [0, 0.5, 1, 0.5, 0, -0.5], -1
    )
    np.testing.assert_allclose(
        chilling(low, high, "hours"), 24 * ((t > 0) & (t <= 7.2)).mean(axis=1), atol=0.02
    )
    np.testing.assert_allclose(chilling(low, high, "utah"), 24 * utah.mean(axis=1), atol=0.02)


def test_day_length():
    dates = np.array(["2023-09-03", "2023-06-21", "2023-12-21"], "datetime64[D]")
    # The first is example 9 of FAO paper 56.
    assert day_length(np.array([-20, 70, 70]), dates) == pytest.approx([11.7, 24, 0], abs=0.05)
