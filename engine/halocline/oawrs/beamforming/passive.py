"""The bearing-time record of passive data, read in blocks however long it is."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.array.navigation import pose_at
from halocline.oawrs.beamforming.bands import listening_bands
from halocline.oawrs.beamforming.baseband import (
    Baseband,
    fast_size,
    nearest_row_samples,
    read_elements,
    recorded_band_hz,
    samples_per_row,
    to_baseband,
)
from halocline.oawrs.beamforming.beamformer import Beamformer
from halocline.oawrs.beamforming.beams import Beams, Frame, array_facts, bearing_grid, refuse_huge
from halocline.oawrs.beamforming.corrections import calibrating
from halocline.oawrs.beamforming.corrections.refocusing import Refocuser
from halocline.oawrs.beamforming.corrections.tones import remove_tones
from halocline.oawrs.beamforming.snapshots import Looks, completed, stacked
from halocline.oawrs.beamforming.steering import FILTER_TAIL
from halocline.oawrs.beamforming.uneven.stand_in import StandIn
from halocline.oawrs.settings import PassiveSettings, Recipe
from halocline.parallel import map_blocks
from halocline.progress import Progress

_VALUES_AT_ONCE = 1 << 22
_SAMPLES_AT_ONCE = 1 << 16
_AUTOMATIC_ROWS = 120
_PROBES = 4


class _Poolable(Protocol):
    def pooled(self, other: Self) -> Self: ...


Part = TypeVar("Part", bound=_Poolable)


def round_up_nicely(value: float) -> float:
    """The next of 1, 2, 5, 10, 20 ..."""
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= value * (1 - 1e-9))


def listening_band_hz(
    recording: ArrayRecording, aperture: Aperture, settings: PassiveSettings
) -> tuple[float, float]:
    setup, (lowest_hz, highest_hz) = recording.setup, recorded_band_hz(recording)
    if settings.band_hz is not None:
        low_hz, high_hz = max(settings.band_hz[0], lowest_hz), min(settings.band_hz[1], highest_hz)
        if low_hz >= high_hz:
            raise InputError(
                "The band must rise and lie within the recorded "
                f"{lowest_hz:g} to {highest_hz:g} Hz."
            )
        # An array has no directivity at 0 Hz, so a band from there starts five octaves down.
        return low_hz or high_hz / 32, high_hz
    if setup.centre_frequency_hz is not None and setup.bandwidth_hz is not None:
        centre_hz, half_hz = setup.centre_frequency_hz, setup.bandwidth_hz / 2
        named = replace(settings, band_hz=(max(centre_hz - half_hz, 0), centre_hz + half_hz))
        return listening_band_hz(recording, aperture, named)
    margin_hz = 0.05 * (highest_hz - lowest_hz)
    if lowest_hz > 0:
        return lowest_hz + margin_hz, highest_hz - margin_hz
    high_hz = min(setup.sound_speed_mps / (2 * aperture.neighbour_m), highest_hz - margin_hz)
    return high_hz / 4, high_hz


@dataclass(frozen=True, kw_only=True)
class _Block:
    signals: list[Baseband]
    spans: list[range]  # for each band: the block's samples, in steps of one tick
    recorded: Float64s  # share of each tick


class Listener:
    """Cuts a ping into ticks, a whole number of which make a row, and filters runs of them."""

    def __init__(
        self, recording: ArrayRecording, ping: int, aperture: Aperture, recipe: Recipe
    ) -> None:
        self.recording, self.ping, self.given, self.recipe = recording, ping, aperture, recipe
        settings = recipe.passive
        self.band_hz = listening_band_hz(recording, aperture, settings)
        self.bands = listening_bands(*self.band_hz)
        rate_hz, length = recording.setup.sample_rate_hz, recording.samples.shape[1]
        cell_s = 1 / self.bands[0].width_hz
        if length < cell_s * rate_hz:
            raise InputError("The recording is too short to resolve that band. Choose a wider one.")
        # The step aims at a full picture, but keeps enough looks in each row to deconvolve.
        duration_s = length / rate_hz
        # An even line's bands are deconvolved one by one, and any other array's together.
        look_s = cell_s if aperture.spacing_m else 1 / (self.band_hz[1] - self.band_hz[0])
        least_s = max(min(40 * look_s, duration_s / 30), 6 * cell_s)
        step_s = settings.time_step_s or round_up_nicely(max(least_s, duration_s / _AUTOMATIC_ROWS))
        row_samples = min(round(max(step_s, cell_s) * rate_hz), length)
        fewest = max(1, round(row_samples / (16 * cell_s * rate_hz)))
        exact = (
            ticks
            for ticks in range(fewest, min(2 * fewest, fewest + 1000) + 1)
            if ticks * nearest_row_samples(row_samples / ticks) == row_samples
        )
        self.row_ticks = next(exact, fewest)
        self.tick = nearest_row_samples(row_samples / self.row_ticks)
        self.tick_s = self.tick / rate_hz
        self.rows = max(1, round(length / (self.tick * self.row_ticks)))
        # Virtual elements look as far as half a period of the lowest frequency between neighbours.
        reach_s = (
            aperture.elements / self.band_hz[0] / 2 + aperture.length_m / aperture.sound_speed_mps
        )
        reach_s += FILTER_TAIL * cell_s + 1 / self.bands[0].skirt_hz
        self._margin = math.ceil(reach_s / self.tick_s)
        samples = min(_VALUES_AT_ONCE // aperture.elements, _SAMPLES_AT_ONCE)
        self._probes: dict[range, _Block] = {}  # kept until the first pass has used them
        self.block_ticks = max(samples // self.tick, 4 * self._margin)

    def blocks(self) -> Iterator[range]:
        """Runs of ticks, each holding whole rows or lying inside one."""
        total, size = self.rows * self.row_ticks, self.row_ticks
        if size <= self.block_ticks:
            step = self.block_ticks // size * size
            yield from (range(low, min(low + step, total)) for low in range(0, total, step))
            return
        step = math.ceil(size / math.ceil(size / self.block_ticks))
        for row in range(0, total, size):
            yield from (
                range(row + low, row + min(low + step, size)) for low in range(0, size, step)
            )

    def filtered(self, ticks: range) -> _Block:
        start = (ticks.start - self._margin) * self.tick
        stop = start + fast_size(len(ticks) + 2 * self._margin) * self.tick
        samples, recorded = read_elements(self.recording, self.given, self.ping, start, stop)
        own = slice(self._margin, self._margin + len(ticks))
        sizes = [samples_per_row(band, self.tick_s) for band in self.bands]
        block = _Block(
            signals=to_baseband(samples, self.recording, self.bands, self.tick),
            spans=[range(own.start * size, own.stop * size, size) for size in sizes],
            recorded=recorded.reshape(-1, self.tick)[own].mean(axis=1),
        )
        if self.recipe.beam.steady_tones == "remove":
            for signals, span in zip(block.signals, block.spans, strict=True):
                remove_tones(signals, span)
        return block

    def checked(self) -> tuple[Aperture, Float64s]:
        """The aperture, as a few stretches of the sound bear it out, and each band's power."""
        blocks = list(self.blocks())
        spread = np.unique(np.linspace(0, len(blocks) - 1, _PROBES).astype(int))
        self._probes = {blocks[index]: self.filtered(blocks[index]) for index in spread}
        probes = list(self._probes.values())
        powers = np.sum([[signals.power for signals in probe.signals] for probe in probes], axis=0)
        if not powers.any():  # the probes fell in silence, which says nothing about the channels
            return self.given, np.ones(len(self.bands))
        aperture = self.given.checked(powers.sum(axis=0), self.recipe.channels)
        heard = [(probe.signals, probe.spans) for probe in probes]
        aperture = calibrating.by_noise(aperture, heard, self.recipe)
        return aperture, powers @ aperture.gain**2

    def by_row(self, form: Callable[[_Block, int], Part], progress: Progress) -> list[Part]:
        """`form` of every block and its ticks to a row, with the parts of one row pooled."""

        def work(ticks: range) -> Part:
            block = self._probes.pop(ticks, None) or self.filtered(ticks)
            return form(block, min(self.row_ticks, len(ticks)))

        blocks, finished = list(self.blocks()), list[Part]()
        for ticks, piece in zip(blocks, map_blocks(work, blocks), strict=True):
            if ticks.start % self.row_ticks:
                piece = finished.pop().pooled(piece)
            finished.append(piece)
            progress(ticks.stop / blocks[-1].stop)
        return finished


def listen(listener: Listener, aperture: Aperture, powers: Float64s, progress: Progress) -> Beams:
    recipe, bands = listener.recipe, listener.bands
    bearing_deg = bearing_grid(recipe.beam, listener.given, bands[-1].centre_hz, fineness=0.5)
    row_s, focus_m = listener.row_ticks * listener.tick_s, recipe.beam.fixed_focus_m
    kept = sum(min(samples_per_row(band, row_s), aperture.elements) for band in bands)
    columns = max(len(bearing_deg), kept * aperture.elements)
    refuse_huge(listener.rows, columns, "Choose a longer time step.")
    formers = [Beamformer(aperture, band, recipe.beam) for band in bands]
    pose = pose_at(listener.recording, listener.ping)
    pose = replace(pose, axis_deg=pose.axis_deg + aperture.turn_deg)
    refocuser = Refocuser(aperture, bands[-1].centre_hz, recipe)

    def refocus(block: _Block, ticks: int) -> Float64s:
        return refocuser.refocus(block.signals, [span[::ticks] for span in block.spans])

    def form(block: _Block, ticks: int) -> Frame:
        """The block's rows, whose `pings` counts ticks so that parts of one row pool rightly."""
        focus_deg, distance_m, speed_mps = refocus(block, ticks).T
        each = list(zip(formers, block.signals, (s[::ticks] for s in block.spans), strict=True))
        sides = [
            reduce(np.add, (one.image(band, rows, side_deg, focus_m) for one, band, rows in each))
            for side_deg in aperture.sides_deg(bearing_deg)
        ]
        looks = [
            former.looks(completed(signals, aperture), rows, focus_m)
            for former, signals, rows in each
            if aperture.is_even
        ]
        recorded = block.recorded.reshape(-1, ticks).mean(axis=1)
        return Frame(
            pose=pose,
            cbf=np.max(sides, axis=0),
            looks=tuple(looks),
            pings=ticks,
            recorded=recorded,
            focus_deg=focus_deg,
            focus_m=distance_m,
            apparent_speed_mps=speed_mps,
        )

    frame = _whole(listener.by_row(form, progress))
    low_hz, high_hz = listener.band_hz
    if not (frame.cbf > 0).any():
        raise InputError(
            f"No channel holds any sound from {low_hz:.4g} to {high_hz:.4g} Hz. Check the band and "
            "the dataset."
        )
    if not aperture.is_even:
        line, recorded = StandIn(formers, powers, frame.cbf, bearing_deg), frame.recorded

        def stand_in(block: _Block, ticks: int) -> Looks:
            refocus(block, ticks)
            return line.looks(block.signals, block.spans, ticks, lambda _: focus_m)

        def work(step: Progress) -> Looks:
            return _made_up(stacked(listener.by_row(stand_in, step)), recorded)

        looks = float(powers.sum() ** 2 / (powers**2 / [b.width_hz * row_s for b in bands]).sum())
        frame = replace(frame, deferred=(line.deferred(work, looks),))
    notices = [f"Listening from {low_hz:.4g} to {high_hz:.4g} Hz."]
    notices += calibrating.bow_notices(aperture) + _focus_notices(frame, focus_m)
    return Beams(
        active=False,
        rows=(np.arange(listener.rows) + 0.5) * row_s,
        row_step=row_s,
        bearing_deg=bearing_deg,
        frames=(frame,),
        taper=recipe.beam.taper,
        looks=None,
        band_hz=listener.band_hz,
        focus_m=focus_m,
        notices=tuple(notices),
        **array_facts(formers, powers),
    )


def _focus_notices(frame: Frame, fixed_m: float) -> list[str]:
    if math.isfinite(fixed_m):
        return [f"Focused at {fixed_m:.3g} m."]
    assert frame.focus_m is not None and frame.apparent_speed_mps is not None
    distance_m, speed_mps = frame.focus_m, frame.apparent_speed_mps
    found = [
        (np.isinf(distance_m) & np.isnan(speed_mps), distance_m, "is focused as on a bent array"),
        (np.isfinite(distance_m), distance_m, "is focused, at about {} m"),
        (np.isfinite(speed_mps), speed_mps, "is followed at its own speed, about {} m/s"),
    ]
    return [
        f"In {rows.sum()} of {len(rows)} rows, the loudest source "
        f"{words.format(_rounded(np.median(values[rows])))}."
        for rows, values, words in found
        if rows.any()
    ]


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def _make_up(recorded: Float64s | float) -> np.ndarray:
    """The factor [row, 1] that makes up for short gaps; NaN for a row that is mostly gap."""
    shares = np.asarray(recorded, np.float32)[:, None]
    return np.where(shares >= 0.49, 1 / np.maximum(shares, 0.49), np.nan)


def _made_up(looks: Looks, recorded: Float64s | float) -> Looks:
    looks.snapshots[...] *= np.sqrt(np.nan_to_num(_make_up(recorded)))[..., None]
    return looks


def _whole(frames: Sequence[Frame]) -> Frame:
    recorded = np.concatenate([frame.recorded for frame in frames])
    focus: dict[str, Any] = {
        name: np.concatenate([getattr(frame, name) for frame in frames])
        for name in ("focus_deg", "focus_m", "apparent_speed_mps")
    }
    bands = zip(*(frame.looks for frame in frames), strict=True)
    return Frame(
        pose=frames[0].pose,
        cbf=np.concatenate([frame.cbf for frame in frames]) * _make_up(recorded),
        looks=tuple(_made_up(stacked(band), recorded) for band in bands),
        recorded=recorded,
        **focus,
    )
