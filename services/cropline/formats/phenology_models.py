"""A stage model as a file."""

from cropline.formats.models import StoredModel, damaged
from cropline.methods.phenology.model import PhenologyMeta, PhenologyModel

KIND = "phenology"
LARGEST = 1e9  # of a threshold; no sum of degree days comes near it


def store_phenology(model: PhenologyModel) -> StoredModel:
    own = {"codes": model.codes, "usual_days": model.usual_days, "thresholds": model.thresholds}
    arrays = model.trees.to_arrays() | {n: array for n, array in own.items() if array is not None}
    return StoredModel(KIND, model.meta.model_dump(mode="json"), arrays)


def load_phenology(stored: StoredModel) -> PhenologyModel:
    from cropline.methods.trees import Trees  # numba, which the API process never loads

    meta = stored.checked_meta(KIND, PhenologyMeta)
    codes = rising = stored.array("codes", (meta.n_codes,))
    usual_days = thresholds = None
    if meta.records == "onsets":  # a cherry flowers (61) before it comes into leaf (11)
        usual_days = rising = stored.array("usual_days", codes.shape, low=-LARGEST, high=LARGEST)
    stored.require((rising[1:] > rising[:-1]).all(), "its stages must rise")
    if meta.dating and meta.method != "forest":
        shape = len(meta.dating.varieties) + 1, meta.n_codes
        thresholds = stored.array("thresholds", shape, low=-LARGEST, high=LARGEST)
    try:
        trees = Trees.from_arrays(stored.arrays, len(meta.features))
    except ValueError as error:
        raise damaged(stored.name, str(error)) from error
    stored.require(len(trees.base) == 1, "its forest must predict one value")
    return PhenologyModel(meta, trees, codes, usual_days, thresholds)
