"""A weather recipe as a file, with the daily weather of the rated seasons."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from cropline.formats.models import StoredModel
from cropline.methods.model_meta import Meta
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.series import SPAN
from cropline.methods.phenology.stored_weather import StoredWeather

RECIPE_KIND = "phenology-recipe"
ROLES = ("weather", "satellite")


class StoredWeatherMeta(Meta):
    """What the arrays of one table's daily values hold."""

    sites: list[str]
    variables: list[str]
    shared: bool  # the one site serves every rating


class RecipeMeta(Recipe):
    kept: list[StoredWeatherMeta] = Field(
        default=[], max_length=2
    )  # the weather, then the satellite's

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.model_dump(exclude={"kept"}))


def store_recipe(recipe: Recipe, weather: Sequence[StoredWeather] = ()) -> StoredModel:
    records = [
        StoredWeatherMeta(sites=one.sites, variables=one.variables, shared=one.shared)
        for one in weather
    ]
    arrays = {
        f"{role}_{name}": getattr(one, name)
        for role, one in zip(ROLES, weather, strict=False)
        for name in ("firsts", "lengths", "values")
    }
    meta = RecipeMeta(**recipe.model_dump(), kept=records)
    return StoredModel(RECIPE_KIND, meta.model_dump(mode="json"), arrays)


def load_stored_weather(stored: StoredModel) -> list[StoredWeather]:
    """A recipe of release 0.1.0 has none."""
    found = []
    for role, record in zip(ROLES, stored.checked_meta(RECIPE_KIND, RecipeMeta).kept, strict=False):
        firsts = stored.array(f"{role}_firsts", (None,), np.int64, low=0)
        lengths = stored.array(f"{role}_lengths", firsts.shape, np.int64, low=1, high=SPAN)
        stored.require(len(firsts) and (np.diff(firsts) > 0).all(), "its seasons must be in order")
        shape = len(record.variables), int(lengths.sum())
        values = stored.array(f"{role}_values", shape, np.float32)
        found.append(
            StoredWeather(record.sites, record.shared, firsts, lengths, record.variables, values)
        )
    return found
