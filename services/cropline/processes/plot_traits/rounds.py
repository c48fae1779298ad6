"""Take flights through their stages: a small one in a single task, a large one in many."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cropline.errors import BadInput
from cropline.formats.rasters import Rasters
from cropline.methods.plots import regions
from cropline.processes.plot_traits.flights import Flight
from cropline.processes.plot_traits.pixels import each
from cropline.processes.plot_traits.planning import Job, Plan, plan_flight
from cropline.processes.plot_traits.stages import STAGES, Task, Underway
from cropline.processes.plot_traits.traits import Traits, failed
from cropline.processes.steps import Context, Round, Step
from cropline.progress import within

SMALL_PIXELS = 16_000_000
BATCH_BYTES = 10_000_000
BATCH_FLIGHTS = 64

State = Underway | Traits
Then = Callable[[list[Traits], Context], Step]


def run_flights(job: Job, flights: Sequence[Flight], then: Then) -> Step:
    """A flight with bad input gets flagged rows, and the others go on."""
    batches: list[list[Flight]] = [[]]
    held = 0
    for flight in flights:
        if held >= BATCH_BYTES or len(batches[-1]) >= BATCH_FLIGHTS:
            batches.append([])
            held = 0
        batches[-1].append(flight)
        held += sum(entry.file.size for entry in flight.entries)
    # Large files are only opened in this round; small ones are finished in it.
    largest = max(entry.file.size for flight in flights for entry in flight.entries)
    until = 0.03 if largest > BATCH_BYTES else 0.8
    tasks = [partial(_open_batch, job, batch) for batch in batches]
    return Round(tasks, partial(_opened, then, until), "Reading flights", until)


def _open_batch(job: Job, flights: Sequence[Flight], context: Context) -> list[State]:
    states: list[State] = []
    for flight, progress in each(flights, context.progress):
        try:
            with Rasters() as rasters:
                plan = plan_flight(job, flight, rasters)
                here = replace(context, progress=progress)
                state = Underway(plan)
                states.append(_finish_here(state, rasters, here) if _is_small(plan) else state)
        except BadInput as error:
            states.append(failed(len(job.ids), str(error)))
    return states


def _is_small(plan: Plan) -> bool:
    if any(layer.header.whole for sensor in plan.sensors for layer in sensor.layers):
        return True  # every further task would decode it all again
    everything = plan.job.inputs.save_rasters
    windows = [s.grid.window if everything else s.trial for s in plan.sensors]
    return sum(w.size for w in windows) <= SMALL_PIXELS and len(plan.job.ids) <= regions.GROUP_PLOTS


def _finish_here(flight: Underway, rasters: Rasters, context: Context) -> Traits:
    done = 0.0
    for stage in STAGES:
        while tasks := stage.tasks(flight, context):
            shares = each(tasks, within(context.progress, done, done := stage.end(done)))
            results = [task(rasters, replace(context, progress=share)) for task, share in shares]
            flight = stage.gather(flight, results)
            if not stage.repeated:
                break
    return flight.finished()


def _opened(then: Then, done: float, batches: list[list[State]], context: Context) -> Step:
    return _next_round([state for batch in batches for state in batch], 0, done, then, context)


def _next_round(
    states: list[State], number: int, done: float, then: Then, context: Context
) -> Step:
    if number == len(STAGES):
        return then([_finished(state) for state in states], context)
    stage = STAGES[number]
    tasks = [
        partial(_run_task, flight, task)
        for flight, state in enumerate(states)
        if isinstance(state, Underway)
        for task in stage.tasks(state, context)
    ]
    if not tasks:
        return _next_round(states, number + 1, done, then, context)
    until = stage.end(done)
    return Round(tasks, partial(_gather, states, number, until, then), stage.message, until)


def _run_task(flight: int, task: Task, context: Context) -> tuple[int, Any]:
    try:
        with Rasters() as rasters:
            return flight, task(rasters, context)
    except BadInput as error:
        return flight, error


def _gather(
    states: list[State],
    number: int,
    done: float,
    then: Then,
    parts: list[tuple[int, Any]],
    context: Context,
) -> Step:
    by_flight: list[list[Any]] = [[] for _ in states]
    for flight, part in parts:
        by_flight[flight].append(part)
    states = list(states)
    for flight, (state, own) in enumerate(zip(states, by_flight, strict=True)):
        if own and isinstance(state, Underway):
            try:
                if errors := [part for part in own if isinstance(part, BadInput)]:
                    raise errors[0]
                states[flight] = STAGES[number].gather(state, own)
            except BadInput as error:
                states[flight] = failed(len(state.plan.job.ids), str(error))
    following = number if STAGES[number].repeated else number + 1
    return _next_round(states, following, done, then, context)


def _finished(state: State) -> Traits:
    if isinstance(state, Traits):
        return state
    try:
        return state.finished()
    except BadInput as error:
        return failed(len(state.plan.job.ids), str(error))
