"""`halocline image`, `halocline simulate oawrs`, and `halocline train unrolled|unet`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from halocline import oawrs
from halocline.learning.task import Task
from halocline.oawrs import deconvolution
from halocline.oawrs.beamforming.forming import ArraySource
from halocline.oawrs.maps import measuring
from halocline.progress import Progress, portion
from halocline.settings import Settings
from halocline_app.cli.declarations import Job, Simulator, Training


def _image(
    source: ArraySource, output: Path, progress: Progress, *groups: Settings
) -> dict[str, Any]:
    named: dict[str, Any] = {f.name: g for f, g in zip(fields(oawrs.Recipe), groups, strict=True)}
    result = oawrs.image(source, oawrs.Recipe(**named), progress=portion(progress, 0, 0.97))
    is_map = output.suffix.lower() in (".tif", ".tiff")
    (oawrs.write_geotiff if is_map else oawrs.write_hdf5)(output, result)
    beams = result.beams
    bearing_deg, row = measuring.strongest(beams, result.polar["cbf"])
    return {
        "rows": len(beams.rows),
        "beams": len(beams.bearing_deg),
        "strongest_bearing_deg": round(bearing_deg, 2),
        "strongest_range_m" if beams.active else "strongest_time_s": float(f"{row:.5g}"),
        "notes": " ".join(beams.notices),
    }


def training_task(settings: deconvolution.UnrolledSettings | deconvolution.UNetSettings) -> Task:
    from halocline.oawrs.deconvolution.networks import training

    return training.training_task(settings)


JOB = Job(settings=tuple(map(type, oawrs.Recipe().groups)), suffix=".h5", run=_image)
SIMULATOR = Simulator(settings=oawrs.SceneSettings, run=oawrs.simulate)
TRAININGS = {
    "unrolled": Training(settings=deconvolution.UnrolledSettings, task=training_task),
    "unet": Training(settings=deconvolution.UNetSettings, task=training_task),
}
