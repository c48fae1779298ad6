import numpy as np
import pytest

from cropline.methods.phenology.date_errors import date_errors
from cropline.methods.phenology.ratings import Ratings


def test_visits_give_the_error_in_days_however_far_apart_they_are():
    rng = np.random.default_rng(0)
    truth = rng.uniform(80, 100, 3000).round()
    predicted = truth + rng.normal(1, 4, 3000).round()
    for every in (3, 14):
        day = rng.integers(every, size=(3000, 1)) + np.arange(30, 160, every)
        season = np.arange(3000).repeat(day.shape[1])
        ratings = Ratings(season, day.ravel(), (day >= truth[:, None]).ravel().astype(int), 2)
        errors = date_errors(np.c_[np.zeros(3000), predicted], ratings)
        assert errors.cases.tolist() == [0, 3000]
        assert errors.mae == pytest.approx(np.abs(predicted - truth).mean(), rel=0.06)
        assert errors.rmse == pytest.approx(np.sqrt(np.mean((predicted - truth) ** 2)), rel=0.06)
        assert errors.signed[1] / 3000 == pytest.approx(1, abs=0.3)
