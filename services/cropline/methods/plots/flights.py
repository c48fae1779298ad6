"""A flight is the images of one visit to a trial, with what the caller says about them."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cropline.errors import BadInput
from cropline.methods.plots.band_roles import BandMap
from cropline.methods.plots.images import Image
from cropline.methods.plots.options import PlotOptions
from cropline.methods.plots.units import StatedUnits
from cropline.phrases import quoted

DRAWN_ON = "drawn_on"  # the field of a boundary that names the image on which it was drawn


@dataclass(frozen=True)
class FlightImage:
    """One file of a flight, and how to read it.

    Attributes
    ----------
    image : An `ArrayImage` or a `RasterFile`.
    bands : A camera, such as "micasense"; the bands' roles in order, such as "red,nir"; or each
        role's band number, from 1. By default, what the file says.
    stated : The `StatedUnits` of its numbers, where the file does not give them.
    bands_from : Where `bands` was written, for error messages. By default, in the input 'bands'.
    """

    image: Image
    bands: BandMap | None = None
    stated: StatedUnits = field(default_factory=StatedUnits)
    bands_from: str | None = None


@dataclass(frozen=True)
class Weather:
    """The weather during one flight. Each value takes the place of the option of its name.

    Attributes
    ----------
    air_temperature : In °C.
    humidity : Relative humidity, in percent.
    wet_temperature, dry_temperature : The temperatures of a leaf that transpires freely and of one
        that does not transpire, in °C.
    """

    air_temperature: float | None = None
    humidity: float | None = None
    wet_temperature: float | None = None
    dry_temperature: float | None = None


@dataclass(frozen=True)
class Flight:
    """The images of one visit to the trial.

    Attributes
    ----------
    name : What the table's column `flight` will say.
    date : The day of the flight, if it is known.
    sensors : Each camera's name, with its `FlightImage`s. The files of one camera are bands on one
        grid. If a flight has several cameras, their names go before their columns.
    mask : A vegetation mask, in which integers above 0 are plant.
    surface : A surface model, in metres.
    terrain : A terrain model or a bare-soil surface, in metres. Without one, heights are measured
        from the bare ground around the plots.
    weather : Its `Weather`, for the difference from the air's temperature and for CWSI.
    shift_m : The metres east and north by which to move the outlines onto it. By default the shift
        is measured, if there are several flights.
    """

    name: str
    date: datetime.date | None = None
    sensors: Mapping[str, Sequence[FlightImage]] = field(default_factory=dict)
    mask: FlightImage | None = None
    surface: FlightImage | None = None
    terrain: FlightImage | None = None
    weather: Weather = field(default_factory=Weather)
    shift_m: tuple[float, float] | None = None

    @property
    def images(self) -> list[FlightImage]:
        others = filter(None, (self.surface, self.mask, self.terrain))
        return [*(image for images in self.sensors.values() for image in images), *others]


def find_reference(
    options: PlotOptions, flights: Sequence[Flight], drawn_on: str | None = None
) -> str | None:
    """The name of the flight that `reference_flight` means, by its name, its file or its date.

    Without that option, it is the flight of the image that the plots were `drawn_on`, if any is.
    """
    if (wanted := options.reference_flight or drawn_on) is None:
        return None
    spellings: list[Callable[[Flight], Sequence[str]]] = [
        lambda flight: [flight.name],
        lambda flight: [flight.name.casefold(), *(i.image.name.casefold() for i in flight.images)],
        lambda flight: [f"{flight.date}", f"{flight.date:%Y%m%d}"] if flight.date else [],
    ]
    for spell in spellings:
        found = [f.name for f in flights if {wanted, wanted.casefold()}.intersection(spell(f))]
        if len(found) == 1:
            return found[0]
    if not options.reference_flight:
        return None
    names = [flight.name for flight in flights]
    raise BadInput(f"'reference_flight' is '{wanted}', but the flights are {quoted(names)}.")


def why_no_cwsi(options: PlotOptions, weather: Weather) -> str | None:
    """Why a flight with this weather can have no CWSI by the chosen method."""
    given = {name for name, value in vars(weather).items() if value is not None}
    given |= {name for name, value in vars(options).items() if value is not None}
    given -= {name for name in ("wet_plots", "dry_plots") if not getattr(options, name)}
    # Each method needs one name out of each of its tuples.
    needs: dict[str, list[tuple[str, ...]]] = {
        "references": [("wet_temperature", "wet_plots"), ("dry_temperature", "dry_plots")],
        "baseline": [
            ("air_temperature",),
            ("humidity",),
            ("baseline_intercept",),
            ("baseline_slope",),
        ],
    }
    if not options.cwsi and given & {"wet_temperature", "wet_plots", "baseline_slope"}:
        return "Name CWSI's method in 'cwsi': references, baseline or statistical."
    for either in needs.get(options.cwsi or "", ()):
        if given.isdisjoint(either):
            return f"CWSI by the method '{options.cwsi}' needs '" + "' or '".join(either) + "'."
    return None
