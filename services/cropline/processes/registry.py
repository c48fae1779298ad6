"""Every process that the service offers."""

import os
from functools import cache
from pkgutil import resolve_name

from cropline.errors import NoSuchProcess
from cropline.processes.declaration import Process

# In the order that lists show them.
BUILT_IN = [
    "cropline.processes.local_biplot.declaration:LOCAL_BIPLOT",
    "cropline.processes.plot_traits.declaration:PLOT_TRAITS",
    "cropline.processes.trial_analysis.declaration:TRIAL_ANALYSIS",
    "cropline.processes.plot_grid.declaration:PLOT_GRID",
    "cropline.processes.map_tiles.declaration:MAP_TILES",
    "cropline.processes.table_indices.declaration:TABLE_INDICES",
    "cropline.processes.join_tables.declaration:JOIN_TABLES",
    "cropline.processes.reshape_table.declaration:RESHAPE_TABLE",
    "cropline.processes.canopy_texture.declaration:CANOPY_TEXTURE",
    "cropline.processes.segment.declaration:SEGMENT",
    "cropline.processes.segmenter_model.declaration:SEGMENTER_MODEL",
    "cropline.processes.trait_structure.declaration:TRAIT_STRUCTURE",
    "cropline.processes.threshold_curve.declaration:THRESHOLD_CURVE",
    "cropline.processes.plant_traits.declaration:PLANT_TRAITS",
    "cropline.processes.growth_model.declaration:GROWTH_MODEL",
    "cropline.processes.phenology_features.declaration:PHENOLOGY_FEATURES",
    "cropline.processes.feature_groups.declaration:FEATURE_GROUPS",
    "cropline.processes.phenology_model.declaration:PHENOLOGY_MODEL",
    "cropline.processes.predict.declaration:PREDICT",
    "cropline.processes.import_files.declaration:IMPORT_FILES",
    "cropline.processes.echo.declaration:ECHO",
]


@cache
def processes() -> dict[str, Process]:
    """The built-in processes, then an operator's own from CROPLINE_EXTRA_PROCESSES."""
    extra = os.environ.get("CROPLINE_EXTRA_PROCESSES", "").replace(",", " ").split()
    declared: list[Process] = [resolve_name(name) for name in BUILT_IN + extra]
    return {process.id: process for process in declared}


def find_process(process_id: str) -> Process:
    if process_id not in processes():
        raise NoSuchProcess(
            f"There is no process '{process_id}'; there are: {', '.join(processes())}."
        )
    return processes()[process_id]
