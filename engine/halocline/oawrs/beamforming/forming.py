"""From a recording to conventional beams, whether it holds echoes, ship noise or an image."""

from dataclasses import replace

from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, BeamformedImage
from halocline.oawrs.array.channels import Aperture, place_channels
from halocline.oawrs.array.navigation import origin_deg
from halocline.oawrs.beamforming.active import image_ping
from halocline.oawrs.beamforming.bands import matched_band
from halocline.oawrs.beamforming.beamformed import beams_of_image
from halocline.oawrs.beamforming.beams import Beams, Frame, refuse_huge
from halocline.oawrs.beamforming.passive import listen
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, portion, silent

ArraySource = ArrayRecording | BeamformedImage


def is_active(source: ArraySource, recipe: Recipe) -> bool:
    return isinstance(source, BeamformedImage) or source.setup.active or bool(recipe.echo.replica)


def chosen_pings(recording: ArrayRecording, recipe: Recipe) -> range:
    """Their indices, from 0."""
    first, count = recipe.pings.ping - 1, recording.samples.shape[0]
    if first >= count:
        raise InputError(f"There is no ping {first + 1}: choose 1 to {count}.")
    return range(first, min(first + recipe.pings.pings_averaged, count))


def aperture_of(recording: ArrayRecording, recipe: Recipe) -> Aperture:
    setup, channels = recording.setup, recording.samples.shape[2]
    return place_channels(recipe.channels, channels, setup.element_spacing_m, setup.sound_speed_mps)


def form_beams(source: ArraySource, recipe: Recipe, progress: Progress = silent) -> Beams:
    """Conventional beams of the chosen pings. Those from one place and heading pool their looks."""
    if isinstance(source, BeamformedImage):
        return beams_of_image(source, recipe.pattern)
    pings = chosen_pings(source, recipe)
    aperture, band = aperture_of(source, recipe), None
    if is_active(source, recipe):
        band = matched_band(source.setup, recipe.echo, baseband=source.samples.dtype.kind == "c")
    frames: list[Frame] = []
    dead: set[int] = set()
    for done, ping in enumerate(pings):
        step = portion(progress, done / len(pings), (done + 1) / len(pings))
        if band is None:
            beams = listen(source, ping, aperture, recipe, step)
        else:
            beams = image_ping(source, ping, aperture, band, recipe, step)
        (frame,) = beams.frames
        if frames and frames[-1].pose == frame.pose:
            frame = frames.pop().pooled(frame)
        frames.append(frame)
        refuse_huge(len(frames) * len(beams.rows), len(beams.bearing_deg), "Average fewer pings.")
        dead.update(beams.dead_channels)
    notices = list(beams.notices)
    if band is not None and not (source.setup.bandwidth_hz or recipe.echo.replica):
        notices.append(f"The impulse's bandwidth is taken to be {band.width_hz:,.0f} Hz.")
    if len(pings) < source.samples.shape[0]:
        which = f"Pings {pings.start + 1} to" if len(pings) > 1 else "Ping"
        notices.append(f"{which} {pings.stop} of {source.samples.shape[0]}.")
    if dead:
        listed = ", ".join(map(str, sorted(dead)))
        notices.append(f"Dead or noisy channel{'s' * (len(dead) > 1)} {listed} left out.")
    if beams.unambiguous_deg < 90:
        notices.append(f"Bearings are unambiguous only within ±{beams.unambiguous_deg:.1f}°.")
    parts = list(beams.subapertures)
    return replace(
        beams,
        frames=tuple(frames),
        looks=sum(looks.independent_over(parts) for looks in frames[0].looks),
        dead_channels=tuple(sorted(dead)),
        origin_deg=origin_deg(source),
        notices=tuple(notices),
    )
