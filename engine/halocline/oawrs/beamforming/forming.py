"""From a recording to conventional beams, whether it holds echoes, ship noise or an image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, BeamformedImage
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.channels import place_channels
from halocline.oawrs.array.navigation import origin_deg
from halocline.oawrs.array.towing import towed
from halocline.oawrs.beamforming.active import read_echoes
from halocline.oawrs.beamforming.bands import matched_band
from halocline.oawrs.beamforming.beamformed import beams_of_image
from halocline.oawrs.beamforming.beams import (
    Beams,
    Frame,
    array_facts,
    bearing_grid,
    both_sides,
    refuse_huge,
)
from halocline.oawrs.beamforming.echoes import Echoes
from halocline.oawrs.beamforming.passive import Listener, listen
from halocline.oawrs.settings import Recipe
from halocline.progress import Progress, portion, silent

ArraySource = ArrayRecording | BeamformedImage
_MOST_SAMPLES_KEPT = 1 << 28


def is_active(source: ArraySource, recipe: Recipe) -> bool:
    return isinstance(source, BeamformedImage) or source.setup.active or bool(recipe.echo.replica)


def chosen_pings(recording: ArrayRecording, recipe: Recipe) -> range:
    """Their indices, from 0."""
    first, count = recipe.pings.ping - 1, recording.samples.shape[0]
    if first >= count:
        raise InputError(f"There is no ping {first + 1}: choose 1 to {count}.")
    return range(first, min(first + recipe.pings.pings_averaged, count))


def aperture_of(recording: ArrayRecording, recipe: Recipe) -> Aperture:
    """The array as it is described, before its sound has been looked at."""
    setup, channels = recording.setup, recording.samples.shape[2]
    spacing_m = setup.element_spacing_m if recording.element_position_m is None else None
    places_m = spacing_m or recording.positions_m
    return place_channels(recipe.channels, channels, places_m, setup.sound_speed_mps)


def checked_aperture(recording: ArrayRecording, recipe: Recipe, ping: int) -> Aperture:
    """The array as its beams use it: with faulty channels mended or left out, and its bow."""
    if is_active(recording, recipe):
        return echoes_of(recording, recipe, ping).aperture
    return Listener(recording, ping, aperture_of(recording, recipe), recipe).checked()[0]


def echoes_of(
    recording: ArrayRecording, recipe: Recipe, ping: int, progress: Progress = silent
) -> Echoes:
    """One active ping, counted from 0, ready to be steered."""
    band = matched_band(recording.setup, recipe.echo, baseband=recording.samples.dtype.kind == "c")
    return read_echoes(recording, ping, aperture_of(recording, recipe), band, recipe, progress)


def form_beams(source: ArraySource, recipe: Recipe, progress: Progress = silent) -> Beams:
    """Form conventional beams: the first stage of `image`.

    Parameters
    ----------
    source
        Element data, or an image that is already beamformed.
    recipe
        Which pings to use, and how. Pings from one place and heading are pooled in one frame.
    progress
        Called with the share that is done.

    Returns
    -------
    Linear intensity in rows of range or time, with what `deconvolve_beams` needs.

    Examples
    --------
    >>> ships = oawrs.simulate(oawrs.SceneSettings(scene="ships", elements=16, duration_s=4))
    >>> beams = oawrs.form_beams(ships, oawrs.Recipe().updated({"time_step_s": 1}))
    >>> beams.cbf[0].shape
    (4, 360)
    """
    if isinstance(source, BeamformedImage):
        return beams_of_image(source, recipe.pattern)
    source = towed(source, recipe)
    pings = chosen_pings(source, recipe)
    form = _image_pings if is_active(source, recipe) else _listen_to_pings
    beams = form(source, recipe, pings, progress)
    notices, first = list(beams.notices), beams.frames[0]
    if len(pings) < source.samples.shape[0]:
        which = f"Pings {pings.start + 1} to" if len(pings) > 1 else "Ping"
        notices.append(f"{which} {pings.stop} of {source.samples.shape[0]}.")
    if beams.dead_channels:
        notices.append(f"Dead or noisy {_channels(beams.dead_channels)} left out.")
    if beams.reversed_channels:
        notices.append(f"Reversed polarity of {_channels(beams.reversed_channels)} corrected.")
    if beams.unambiguous_deg < 90 and not beams.full_circle:
        notices.append(f"Bearings are unambiguous only within ±{beams.unambiguous_deg:.1f}°.")
    counts = [looks.independent_over(list(beams.subapertures)) for looks in first.looks]
    return replace(
        beams,
        looks=sum(counts or [looks.independent for looks in first.deferred]),
        origin_deg=origin_deg(source),
        notices=tuple(notices),
    )


def _channels(numbers: Sequence[int]) -> str:
    return f"channel{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _image_pings(
    recording: ArrayRecording, recipe: Recipe, pings: range, progress: Progress
) -> Beams:
    heard: list[Echoes] = []
    for done, ping in enumerate(pings):
        step = portion(progress, 0.4 * done / len(pings), 0.4 * (done + 1) / len(pings))
        heard.append(echoes_of(recording, recipe, ping, step))
        if len(pings) > 1 and len(pings) * heard[0].signals.samples.size > _MOST_SAMPLES_KEPT:
            raise InputError(
                f"{len(pings)} such pings are too many. Choose fewer, or fewer ranges."
            )
    given, first = aperture_of(recording, recipe), heard[0]
    bearing_deg = bearing_grid(recipe.beam, given, first.band.centre_hz, fineness=1)
    # All frames share their bearings, so one ping that tells its sides apart speaks for them.
    shaped = next((one for one in heard if one.aperture.full_circle), first)
    if given.is_line and shaped.aperture.full_circle:
        bearing_deg = both_sides(bearing_deg)
    remedy = "Choose more looks, fewer beams, fewer ranges or fewer pings."
    poses = len({one.pose for one in heard})
    refuse_huge(poses * len(first.range_m), len(bearing_deg), remedy)

    even, frames = all(one.aperture.is_even for one in heard), list[Frame]()
    for done, one in enumerate(heard):
        step = portion(progress, *(0.4 + 0.6 * count / len(heard) for count in (done, done + 1)))
        cbf = one.cbf(bearing_deg, portion(step, 0, 0.8))
        frame = Frame(
            pose=one.pose,
            cbf=cbf,
            looks=(one.even_looks(portion(step, 0.8, 1)),) if even else (),
            deferred=() if even else (one.deferred_looks(cbf, bearing_deg),),
            echoes=(one,),
            recorded=one.recorded,
            clipped=one.clipped,
        )
        _add(frames, frame)
    notices = list(dict.fromkeys(notice for one in heard for notice in one.notices))
    if not (recording.setup.bandwidth_hz or recording.setup.pulse_s or recipe.echo.replica):
        notices.append(f"The impulse's bandwidth is taken to be {first.band.width_hz:,.0f} Hz.")
    row_s = first.span.step / first.rate_hz
    facts = array_facts([shaped.former])
    facts.update(
        _faults([one.aperture for one in heard]), elements=facts["elements"] if even else None
    )
    return Beams(
        active=True,
        rows=first.range_m,
        row_step=first.span.step * first.step_m,
        bearing_deg=bearing_deg,
        frames=tuple(frames),
        taper=recipe.beam.taper,
        looks=None,
        noise_width_hz=first.band.noise_width_hz,
        echo_rows=first.band.echo_width_s / row_s,
        notices=tuple(notices),
        **facts,
    )


def _listen_to_pings(
    recording: ArrayRecording, recipe: Recipe, pings: range, progress: Progress
) -> Beams:
    """Several passive pings are stretches of one array's sound, so the first sets its state."""
    listener = Listener(recording, pings[0], aperture_of(recording, recipe), recipe)
    aperture, powers = listener.checked()
    frames: list[Frame] = []
    for done, ping in enumerate(pings):
        step = portion(progress, done / len(pings), (done + 1) / len(pings))
        listener = Listener(recording, ping, listener.given, recipe) if done else listener
        beams = listen(listener, aperture, powers, step)
        _add(frames, beams.frames[0])
        refuse_huge(len(frames) * len(beams.rows), len(beams.bearing_deg), "Average fewer pings.")
    return replace(beams, frames=tuple(frames))


def _add(frames: list[Frame], frame: Frame) -> None:
    """Pool it with the last, if the same array heard both from the same place."""
    if frames and frames[-1].pose == frame.pose:
        pairs = zip(frames[-1].deferred, frame.deferred, strict=False)
        if all(np.array_equal(a.sines, b.sines) and a.elements == b.elements for a, b in pairs):
            frame = frames.pop().pooled(frame)
    frames.append(frame)


def _faults(apertures: Sequence[Aperture]) -> dict[str, tuple[int, ...]]:
    names = ("dead_channels", "reversed_channels")
    return {n: tuple(sorted({c for one in apertures for c in getattr(one, n)})) for n in names}
