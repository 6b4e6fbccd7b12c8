"""What a project of format 1 must know about how its recording is read today."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from halocline.io.mapping.assembly import sample_range
from halocline.io.mapping.drafts import draft_import
from halocline.io.opening import container_of
from halocline.io.options import ImportOptions


def level_drop_db(paths: Sequence[Path], kind: str, options: Mapping[str, Any]) -> float:
    """How much lower the samples read than in format 1, which left some integers as counts.

    A saved calibration stays right once this is taken from its gain, or added to its full scale.
    Raises InputError if the files cannot be read.
    """
    container = container_of(paths) if paths and kind != "cameras" else None
    if container is None:
        return 0.0
    dataset = draft_import(container, kind, ImportOptions.from_values(options), {}).dataset
    if dataset is None:
        return 0.0
    has_fill = bool({"_FillValue", "missing_value"} & dataset.attributes.keys())
    were_counts = container.is_matlab or has_fill or dataset.content == "complex"
    return 20 * math.log10(sample_range(dataset)[1]) if were_counts else 0.0
