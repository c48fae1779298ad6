"""The home page: the analyses by what a user has, each as its steps in order."""

from dataclasses import dataclass

from cropline.processes.declaration import Process
from cropline.processes.registry import processes
from cropline_api.console.next_steps import is_built_in


@dataclass(frozen=True)
class Shelf:
    title: str
    about: str
    steps: dict[str, str]  # by process, what it does here
    extras: tuple[str, ...] = ()


SHELVES = [
    Shelf(
        "A trial table",
        "A row for each plot or plant, in Excel or CSV.",
        {
            "trial-analysis": "Which varieties are best, with the field's trend taken out?",
            "trait-structure": "Which traits measure the same thing, and which show a treatment?",
            "local-biplot": "Which samples are alike, and which traits explain the yield?",
        },
        ("join-tables", "reshape-table", "table-indices"),
    ),
    Shelf(
        "Drone flights",
        "Orthomosaics of a trial, from one date or many.",
        {
            "plot-grid": "No boundaries yet? Upload a mosaic under Data, and draw the plots on it.",
            "plot-traits": "Measure cover, colour, height and temperature in every plot.",
            "trial-analysis": "Add your field book, and compare the varieties.",
        },
        ("import-files", "join-tables"),
    ),
    Shelf(
        "Plant photos",
        "Pots, trays or a canopy, from above or from the side.",
        {
            "segment": "Check that the plants are found, and get their cover.",
            "plant-traits": "Measure each plant's size and shape.",
            "growth-model": "Join the traits to weighed plants, and learn to estimate the weight.",
            "predict": "Estimate the weight of new plants from their photos.",
        },
        ("canopy-texture", "segmenter-model", "threshold-curve"),
    ),
    Shelf(
        "Weather and stage ratings",
        "Daily weather, and the dates on which stages were seen.",
        {
            "phenology-features": "Add up the warmth and the rain before each rating.",
            "phenology-model": "Learn when the crop reaches each stage.",
            "predict": "Date the stages of a new season, and forecast those to come.",
        },
        ("feature-groups",),
    ),
]


def operators_own() -> list[Process]:
    return [process for process in processes().values() if not is_built_in(process.id)]
