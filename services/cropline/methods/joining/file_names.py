"""Keys that name photographs: one table may give their folders, and the other not."""

import polars as pl

from cropline.methods.joining.side import JoinSide
from cropline.phrases import quoted_cell

IMAGE_IN_FOLDER = r"(?i)/.*\.(png|jpe?g|tiff?)$"


def drop_folders(side: JoinSide, other: JoinSide) -> list[str]:
    """Compare `side`'s photographs by their file names, if only those are in `other`.

    Cameras repeat their names in each folder, so every name must belong to one photograph.
    Returns a warning for each key that was changed.
    """
    warnings = []
    for position, name in enumerate(side.key_names):
        paths, theirs = side.keys.to_series(position), other.keys.to_series(position)
        if paths.dtype != pl.String or theirs.dtype != pl.String:
            continue
        in_folder = paths.filter(paths.str.contains(IMAGE_IN_FOLDER))
        if in_folder.is_empty() or theirs.str.contains("/", literal=True).any():
            continue
        file_names = paths.str.replace(r"^.*/", "")
        if file_names.n_unique() == paths.n_unique():
            side.keys = side.keys.with_columns(file_names)
            warnings.append(
                f"The photographs in '{name}', such as {quoted_cell(in_folder[0])}, were matched "
                "by their file names, without their folders."
            )
    return warnings
