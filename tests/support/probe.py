"""A process that behaves, or misbehaves, as told. Loaded through CROPLINE_EXTRA_PROCESSES."""

import ctypes
import hashlib
import os
import signal
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

from cropline.errors import BadInput
from cropline.formats.models import StoredModel
from cropline.processes.columns import NumberColumn
from cropline.processes.declaration import (
    FigureOutput,
    ImagesOutput,
    Model,
    ModelOutput,
    Process,
    TableOutput,
)
from cropline.processes.sources import ImagesInput, ModelInput, TableInput
from cropline.processes.steps import Result, Round
from cropline.reports.content import Picture, Report

PNG = b"\x89PNG\r\n\x1a\n"


class ProbeInputs(Model):
    dataset: TableInput | None = None
    other: TableInput | None = None
    column: NumberColumn | None = None
    images: ImagesInput | None = None
    model: ModelInput | None = None
    shards: int = 1
    rounds: int = 1
    seconds: float = 0
    how: Literal["sleep", "native", "compute"] = "sleep"
    hold_megabytes: int = 0
    long: bool = False
    fault: Literal["die", "raise", "panic", "refuse", "hog", "exhaust"] | None = None
    gate: str | None = None  # shards from `gated_from` on wait until this file exists
    gated_from: int = 0
    journal: str | None = None  # each shard appends its number and its process's id
    with_model: bool = False
    words: list[str] = []


PROBE = Process(
    id="probe",
    title="Probe",
    description="For tests.",
    inputs=ProbeInputs,
    outputs={
        "table": TableOutput("Shards"),
        "copy": TableOutput("The dataset"),
        "figure": FigureOutput("A figure"),
        "files": ImagesOutput("A file a shard"),
        "model": ModelOutput("A model"),
    },
    steps=__name__,
)


def expected_total(shards, rounds=1):
    return rounds * sum(number**2 for number in range(shards))


def start(inputs, context):
    return next_round(inputs, 0, 0)


def next_round(inputs, done, total):
    tasks = [partial(shard, inputs, number) for number in range(inputs.shards)]
    then = partial(merge, inputs, done + 1, total)
    return Round(tasks, then, f"Round {done + 1}", 0.9 * (done + 1) / inputs.rounds, inputs.long)


def shard(inputs, number, context):
    if inputs.journal:
        with Path(inputs.journal).open("a") as journal:
            journal.write(f"{number} {os.getpid()}\n")
    while inputs.gate and number >= inputs.gated_from and not Path(inputs.gate).exists():
        time.sleep(0.02)
    misbehave(inputs.fault)
    if inputs.how == "native":
        tempfile.mkdtemp(prefix="left-by-probe-")
    held = b"x" * (inputs.hold_megabytes * 10**6)
    spend(inputs.how, inputs.seconds, context)
    del held
    seen = (
        {file.name: checksum_as_a_decoder(file) for file in inputs.images.files}
        if inputs.images
        else {}
    )
    file = (
        context.keep(f"shards/{number}.png", PNG + bytes([number % 256]))
        if context.wants("files")
        else None
    )
    # The padding makes every other part too large for its row.
    return number, number**2, seen, file, bytes(50_000 * (number % 2))


def checksum_as_a_decoder(file):
    try:
        return hashlib.sha256(file.read()).hexdigest()
    except Exception:  # as GDAL does, which reports any failed read as a damaged file
        return "damaged"


def spend(how, seconds, context):
    if how == "native":
        ctypes.PyDLL(None).sleep(int(seconds))  # holds the GIL throughout
    elif how == "compute":
        end = time.process_time() + seconds
        while time.process_time() < end:
            hashlib.sha256(bytes(100_000))
    elif seconds:
        for step in range(10):
            time.sleep(seconds / 10)
            context.progress((step + 1) / 10)


def misbehave(fault):
    if fault == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "raise":
        raise RuntimeError("a secret path")
    if fault == "panic":
        raise pl.exceptions.PanicException("in Rust")
    if fault == "refuse":
        raise BadInput("Row 3 is wrong.")
    if fault == "exhaust":
        bytearray(2**60)
    if fault == "hog":
        hoard = b"x" * 900_000_000
        time.sleep(len(hoard))


def merge(inputs, done, total, parts, context):
    numbers, squares, seen, files, _ = zip(*parts, strict=True)
    total += sum(squares)
    if done < inputs.rounds:
        return next_round(inputs, done, total)
    frame = inputs.dataset.load() if inputs.dataset else None
    return Result(
        summary={
            "total": total,
            "images": seen[0],
            "sum": frame[inputs.column].sum() if inputs.column else None,
            "model": inputs.model and inputs.model.load().meta,
            "words": inputs.words,
        },
        table=pl.DataFrame({"shard": numbers, "square": squares}),
        report=Report(["Probed."], ["table", "figure"]),
        outputs={
            "copy": frame,
            "figure": Picture(PNG, b"<svg/>"),
            "files": files,
            "model": StoredModel("probe", {"total": total}) if inputs.with_model else None,
        },
    )
