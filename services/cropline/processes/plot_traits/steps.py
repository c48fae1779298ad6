"""The rounds of a job: open the flights, register them, measure them, and write the outputs.

A flight with bad input gets flagged rows, and the others go on.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from cropline.errors import AmbiguousInput, BadInput
from cropline.methods.plots import registration
from cropline.methods.plots.flight_preparation import needs_preparing, open_flight, prepare
from cropline.methods.plots.flights import Flight
from cropline.methods.plots.heights import share_ground
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.measurement import Measurement, suits_one_task
from cropline.methods.plots.planning import FlightPlan, TrialSetup
from cropline.methods.plots.traits import FlightTraits
from cropline.phrases import quoted
from cropline.processes.plot_traits.exports import export_tasks
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from cropline.processes.plot_traits.outputs import write_outputs
from cropline.processes.plot_traits.request import TraitsRequest, read_request
from cropline.processes.steps import Context, Round, Step
from cropline.progress import Progress, each, within

BATCH_BYTES, BATCH_FLIGHTS = 10_000_000, 64

Outcome = FlightPlan | Measurement | FlightTraits | BadInput  # how far each flight has got


def start(inputs: PlotTraitsInputs, context: Context) -> Step:
    request = read_request(inputs, context)
    if inputs.segmenter is None:
        return _open_flights(request)
    from cropline.formats.segmenter_models import load_segmenter
    from cropline.processes.plot_traits.segmenting import with_learned_mask

    segmenter = load_segmenter(inputs.segmenter.load())
    tasks = [
        partial(with_learned_mask, request.setup, segmenter, flight) for flight in request.flights
    ]
    return Round(tasks, partial(_with_masks, request), "Segmenting", 0.04, long=True)


def _with_masks(request: TraitsRequest, flights: list[Flight], context: Context) -> Step:
    unmasked = [flight.name for flight in flights if not flight.mask]
    if len(unmasked) == len(flights):
        raise BadInput("'segmenter' needs colour images, and no flight has one that can be read.")
    warnings = list(request.warnings)
    if unmasked:
        warnings.append(f"'segmenter' was not used on {quoted(unmasked)}, for lack of colour.")
    return _open_flights(replace(request, flights=flights, warnings=warnings))


def _open_flights(request: TraitsRequest) -> Step:
    inputs = request.inputs
    sizes = {file.name: file.size for file in inputs.images.files}
    batches: list[list[Flight]] = [[]]
    held = 0
    for flight in request.flights:
        if held >= BATCH_BYTES or len(batches[-1]) >= BATCH_FLIGHTS:
            batches.append([])
            held = 0
        batches[-1].append(flight)
        held += sum(sizes.get(given.image.name, 0) for given in flight.images)
    finished_now = max(sizes.values()) < BATCH_BYTES and not inputs.plots
    exported = bool(inputs.save_rasters or inputs.save_cutouts)
    tasks = [partial(_open_batch, request.setup, exported, batch) for batch in batches]
    return Round(
        tasks, partial(_register, request), "Reading flights", 0.8 if finished_now else 0.05
    )


def _open_batch(
    setup: TrialSetup, exported: bool, flights: Sequence[Flight], context: Context
) -> list[Outcome]:
    return [
        _attempt(partial(_open, setup, exported, flight), replace(context, progress=share))
        for flight, share in each(flights, context.progress)
    ]


def _open(
    setup: TrialSetup, exported: bool, flight: Flight, rasters: OpenRasters, progress: Progress
) -> FlightPlan | FlightTraits:
    """Open a flight, and measure it at once if it is small and depends on no other flight."""
    plan = open_flight(setup, flight, rasters, within(progress, 0, 0.1))
    if registration.needs_matching(plan):
        return plan
    plan = prepare(registration.with_given_shift(plan), rasters, within(progress, 0.1, 0.3))
    # Exports need the plan, and a flight's ground may be settled by another's.
    if exported or (flight.surface and setup.flight_count > 1) or not suits_one_task(plan):
        return plan
    return Measurement(plan).run_here(rasters, within(progress, 0.3, 1))


def _attempt(work: Callable[[OpenRasters, Progress], Any], context: Context) -> Any:
    """The result of some work on one flight, or the reason why that flight has none."""
    try:
        with OpenRasters() as rasters:
            return work(rasters, context.progress)
    except AmbiguousInput:
        raise  # a question is for the whole job
    except BadInput as error:
        return error


def _register(request: TraitsRequest, batches: list[list[Outcome]], context: Context) -> Step:
    flights = [outcome for batch in batches for outcome in batch]
    plans = {
        number: plan
        for number, plan in enumerate(flights)
        if isinstance(plan, FlightPlan) and registration.needs_matching(plan)
    }
    if not plans:
        return _begin_measuring(request, flights, context)
    areas = registration.choose_areas(list(plans.values()))
    work = [partial(registration.take_pictures, plan, areas) for plan in plans.values()]
    then = partial(_prepare, request, flights, plans, areas)
    return Round([partial(_attempt, w) for w in work], then, "Comparing the flights", 0.15)


def _prepare(
    request: TraitsRequest,
    flights: list[Outcome],
    plans: dict[int, FlightPlan],
    areas: registration.MatchAreas,
    pictures: list[Any],
    context: Context,
) -> Step:
    # A file that is damaged only outside its plots is not matched, but is still measured.
    pictures = [None if isinstance(taken, BadInput) else taken for taken in pictures]
    progress = within(context.progress, 0.15, 0.2)
    moved = registration.register(list(plans.values()), areas, pictures, progress)
    then = partial(_prepared, request, flights, list(plans))
    if not any(map(needs_preparing, moved)):
        return then(moved, context)
    tasks = [partial(_attempt, partial(prepare, plan)) for plan in moved]
    return Round(tasks, then, "Finding the ground and the thresholds", 0.3)


def _prepared(
    request: TraitsRequest,
    flights: list[Outcome],
    numbers: list[int],
    prepared: Sequence[Outcome],
    context: Context,
) -> Step:
    changed = dict(zip(numbers, prepared, strict=True))
    return _begin_measuring(request, [changed.get(n, f) for n, f in enumerate(flights)], context)


def _begin_measuring(request: TraitsRequest, flights: list[Outcome], context: Context) -> Step:
    plans = iter(share_ground([plan for plan in flights if isinstance(plan, FlightPlan)]))
    begun: list[Outcome] = [
        Measurement(next(plans)) if isinstance(f, FlightPlan) else f for f in flights
    ]
    return _measure(request, begun, 0.8, context)


def _measure(
    request: TraitsRequest, flights: list[Outcome], until: float, context: Context
) -> Step:
    """Run the next round of measuring or, once none is left, write the exports and the outputs."""
    work = [flight.tasks() if isinstance(flight, Measurement) else [] for flight in flights]
    if tasks := [partial(_attempt, task) for of_flight in work for task in of_flight]:
        then = partial(_measured, request, flights, list(map(len, work)), until)
        return Round(tasks, then, "Measuring plots", until)
    plans = [flight.plan for flight in flights if isinstance(flight, Measurement)]
    finish = partial(write_outputs, request, [_traits(flight) for flight in flights])
    if exports := export_tasks(request.inputs, plans, context):
        return Round(exports, finish, "Writing rasters", 0.92)
    return finish([], context)


def _measured(
    request: TraitsRequest,
    flights: list[Outcome],
    counts: list[int],
    done: float,
    results: list[Any],
    context: Context,
) -> Step:
    """Hand each flight its own results. `counts` has the number of tasks that each one had."""
    left, updated = iter(results), list[Outcome]()
    for flight, count in zip(flights, counts, strict=True):
        own = list(islice(left, count))
        if errors := [result for result in own if isinstance(result, BadInput)]:
            updated.append(errors[0])
        elif own and isinstance(flight, Measurement):
            updated.append(flight.updated(own))
        else:
            updated.append(flight)
    return _measure(request, updated, (done + 0.88) / 2, context)


def _traits(flight: Outcome) -> FlightTraits | BadInput:
    assert not isinstance(flight, FlightPlan)
    try:
        return flight.traits() if isinstance(flight, Measurement) else flight
    except BadInput as error:
        return error
