"""The one model format: a ZIP of versioned JSON and plain .npy arrays, never a pickle."""

import io
import json
import math
import tokenize
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from numpy.lib import format as npy
from pydantic import BaseModel, Field, ValidationError

from cropline.errors import BadInput, TooLarge
from cropline.files import File
from cropline.formats.archives import SIGNATURES, open_zip
from cropline.version import VERSION

MANIFEST = "model.json"
FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 4_000_000  # its meta is kept in the database and sent with every job
MAX_ARRAYS = 1000
MAX_HEADER_BYTES = 256  # twice the usual; a long one can exhaust Python's parser
# An array's header is a Python literal, and NumPy lets its parser's errors through.
HEADER_FAULTS = (ValueError, TypeError, IndexError, SyntaxError, OverflowError, tokenize.TokenError)


M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class StoredModel:
    """A model as its file holds it, not yet checked.

    The code that owns its `kind` reads it through `checked_meta`, `array` and `require`.
    """

    kind: str
    meta: dict[str, Any]
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    name: str = field(default="model", compare=False)  # of its file, for messages

    def checked_meta(self, kind: str, schema: type[M]) -> M:
        if self.kind != kind:
            raise BadInput(
                f"'{self.name}' is a '{self.kind}' model, and a '{kind}' model is needed here."
            )
        try:
            return schema.model_validate(self.meta)
        except ValidationError as error:
            raise damaged(self.name, _first_fault("meta", error)) from error

    def array(
        self,
        name: str,
        shape: Sequence[int | None],
        dtype: type[np.integer] | type[np.floating] = np.float64,
        *,
        low: float = -math.inf,
        high: float = math.inf,
    ) -> np.ndarray:
        """The array of this name in C order, checked to hold finite numbers from `low` to `high`.

        None in `shape` stands for any length.
        """
        self.require(name in self.arrays, f"array '{name}' is missing")
        found = np.asarray(self.arrays[name])
        self.require(
            found.ndim == len(shape)
            and all(
                expected in (None, length)
                for expected, length in zip(shape, found.shape, strict=True)
            ),
            f"array '{name}' has shape {found.shape}, not {tuple(shape)}".replace("None", "any"),
        )
        if issubclass(dtype, np.integer):
            self.require(found.dtype.kind in "biu", f"array '{name}' must hold whole numbers")
            least, most = float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
        else:
            most = float(np.finfo(dtype).max)
            least = -most
        if found.size:
            low, high = max(low, least), min(high, most)
            for value in (found.min().item(), found.max().item()):
                self.require(low <= value <= high, f"array '{name}' cannot hold {value}")
        return np.asarray(found, dtype, order="C")

    def require(self, condition: object, reason: str) -> None:
        """Refuse the model as damaged, for this reason, unless the condition holds."""
        if not condition:
            raise damaged(self.name, reason)


class Manifest(BaseModel):
    format: Literal["cropline-model"]
    version: int = Field(ge=1)
    made_by: str
    kind: str = Field(pattern=r"^[\w-]{1,64}$")
    meta: dict[str, Any]
    arrays: list[Annotated[str, Field(max_length=200)]] = Field(max_length=MAX_ARRAYS)


def write_model(model: StoredModel) -> bytes:
    """Equal models give equal bytes: members carry no time stamps."""
    manifest = Manifest(
        format="cropline-model",
        version=FORMAT_VERSION,
        made_by=f"cropline {VERSION}",
        kind=model.kind,
        meta=model.meta,
        arrays=sorted(model.arrays),
    )
    members = {MANIFEST: manifest.model_dump_json(indent=1).encode()}
    for name in manifest.arrays:
        array = io.BytesIO()
        npy.write_array(array, np.asarray(model.arrays[name]), (1, 0), allow_pickle=False)
        members[f"arrays/{name}.npy"] = array.getvalue()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


def read_model(file: File) -> StoredModel:
    if file.head(4) not in SIGNATURES:
        raise BadInput(
            f"'{file.name}' is not a Cropline model, or is damaged: it is not a ZIP file. Send a "
            "job's output 'model' as it was downloaded."
        )
    with open_zip(file) as archive:
        if MANIFEST not in archive.namelist():
            raise BadInput(f"'{file.name}' is not a Cropline model: it holds no {MANIFEST}.")
        if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
            raise TooLarge(
                f"The {MANIFEST} in '{file.name}' is over {MAX_MANIFEST_BYTES:,} bytes, which no "
                "Cropline model is. Send the file as it was downloaded."
            )
        manifest = _read_manifest(archive.read(MANIFEST), file.name)
        arrays = {}
        for name in dict.fromkeys(manifest.arrays):
            try:
                arrays[name] = _read_array(archive.read(f"arrays/{name}.npy"))
            except KeyError:
                raise damaged(file.name, f"array '{name}' is missing") from None
            except HEADER_FAULTS as error:
                # NumPy's later lines advise trusting the file.
                reason = str(error).partition("\n")[0]
                raise damaged(file.name, f"array '{name}': {reason}") from error
    return StoredModel(manifest.kind, manifest.meta, arrays, file.name)


def model_info(model: StoredModel) -> dict[str, Any]:
    """What is kept beside a model, so that a job can be checked without opening it."""
    return {"model": {"kind": model.kind, "meta": model.meta}}


def damaged(name: str, reason: str) -> BadInput:
    return BadInput(f"The model '{name}' is damaged ({reason}). Download it again, or retrain it.")


def _read_manifest(content: bytes, name: str) -> Manifest:
    try:
        document = json.loads(content)
        # A later format may differ in any other field, so its number is read first.
        version = document["version"]
        newer = version > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(name, f"{MANIFEST} has no readable version") from error
    if newer:
        raise BadInput(
            f"The model '{name}' has format version {version}, and this Cropline reads up to "
            f"{FORMAT_VERSION}. Upgrade Cropline to use it."
        )
    try:
        manifest = Manifest.model_validate_json(content)
        json.dumps(manifest.meta, allow_nan=False)
    except ValidationError as error:
        raise damaged(name, _first_fault(MANIFEST, error)) from error
    except ValueError as error:
        raise damaged(name, f"{MANIFEST} holds a number that is not finite") from error
    return manifest


def _first_fault(root: str, error: ValidationError) -> str:
    first = error.errors()[0]
    where = ".".join(str(part)[:80] for part in (root, *first["loc"]))
    if first["type"] == "extra_forbidden":
        return f"{where} is unknown to this release; a later Cropline may have written it"
    return f"{where}: {first['msg'].removeprefix('Value error, ')}"


def _read_array(content: bytes) -> np.ndarray:
    # NumPy allocates whatever the header claims, so the claim is checked first.
    stream = io.BytesIO(content)
    if npy.read_magic(stream) != (1, 0):
        raise ValueError("not an array of .npy version 1.0")
    shape, _, dtype = npy.read_array_header_1_0(stream, max_header_size=MAX_HEADER_BYTES)
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise ValueError("it does not hold plain numbers")
    if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError("its length does not match its shape")
    stream.seek(0)
    array = npy.read_array(stream, allow_pickle=False)
    if not np.isfinite(array).all():
        raise ValueError("it holds a number that is not finite")
    return array
