"""Which channel sits where along the array, and how much weight it deserves."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.oawrs import deconvolution
from halocline.oawrs.settings import BeamSettings, ChannelSettings

EMPTY = -1
MOST_ELEMENTS = 4096
_NOISY = 100.0  # times the median channel's power


@dataclass(frozen=True, kw_only=True, eq=False)
class Aperture:
    """The elements in their order along the array."""

    channel: NDArray[np.int64]  # the file's channel at each element, or EMPTY
    gain: Float64s  # 0 where an element is left out
    spacing_m: float
    sound_speed_mps: float
    dead_channels: tuple[int, ...] = ()  # those that were found, not declared

    @property
    def elements(self) -> int:
        return len(self.channel)

    @property
    def live(self) -> NDArray[np.bool_]:
        return self.gain > 0

    @property
    def missing(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(~self.live).tolist())

    @property
    def position_m(self) -> Float64s:
        return (np.arange(self.elements) - (self.elements - 1) / 2) * self.spacing_m

    @property
    def length_m(self) -> float:
        return self.elements * self.spacing_m

    def spacing_wavelengths(self, frequency_hz: float) -> float:
        return self.spacing_m * frequency_hz / self.sound_speed_mps

    def checked(self, power: Float64s, settings: ChannelSettings) -> Self:
        """Leave out dead and noisy elements and equalise the rest, by their power in the band."""
        heard = self.live & (power > 0)
        if heard.sum() < 2:
            raise InputError(
                "Fewer than two channels hold any sound in the band. Check the band, the sample "
                "rate and the channel map."
            )
        live = self.live.copy()
        if settings.find_dead:
            live &= heard
            live[heard] = deconvolution.find_live_channels(power[heard])
        if settings.find_dead and not settings.equalise:
            # One roaring channel would drown every beam. Many are a difference of gain.
            noisy = live & (power > _NOISY * np.median(power[live]))
            live &= ~noisy | (4 * noisy.sum() > live.sum())
        gain = live.astype(float)
        if settings.equalise:
            gain[live & heard] = np.sqrt(np.median(power[live & heard]) / power[live & heard])
        dead = tuple(self.channel[self.live & ~live].tolist())
        return replace(self, gain=gain, dead_channels=dead)

    def subapertures(self, settings: BeamSettings) -> list[slice]:
        """Evenly spread parts of the array that hold at least two live elements."""
        size = settings.subaperture_elements or self.elements
        if size > self.elements:
            raise InputError(
                f"A sub-aperture of {size} does not fit in {self.elements} elements. Shorten it."
            )
        hop = max(1.0, size * (1 - settings.subaperture_overlap))
        starts = np.linspace(0, self.elements - size, int((self.elements - size) / hop + 0.5) + 1)
        parts = [slice(start, start + size) for start in np.rint(starts).astype(int).tolist()]
        usable = [part for part in parts if self.live[part].sum() >= 2]
        if not usable:
            raise InputError("No sub-aperture has two live elements. Make them larger.")
        return usable


def place_channels(
    settings: ChannelSettings, channels: int, spacing_m: float, sound_speed_mps: float
) -> Aperture:
    """Apply the channel map and the list of channels left out."""
    order = _listed(settings.channel_map, channels, "channel map") or range(channels)
    left_out = _listed(settings.left_out, channels, "list of channels left out")
    if len(order) > MOST_ELEMENTS:
        raise InputError(
            f"An array may have at most {MOST_ELEMENTS} elements, not {len(order)}. Check which "
            "axis is time, or pick channels with the channel map."
        )
    channel = np.array(order)
    used, counts = np.unique(channel[channel != EMPTY], return_counts=True)
    if (counts > 1).any():
        raise InputError(f"The channel map names channel {used[counts > 1][0]} more than once.")
    gain = ((channel != EMPTY) & ~np.isin(channel, left_out)).astype(float)
    if gain.sum() < 2:
        raise InputError(f"Beamforming needs two channels or more, not {gain.sum():.0f}.")
    # Closing up a gap unasked would move every later element, and so every bearing.
    unexplained = sorted(set(range(used[0], used[-1])) - set(used.tolist()) - set(left_out))
    if len(unexplained) > np.count_nonzero(channel == EMPTY):
        raise InputError(
            f"The channel map skips channel {unexplained[0]}. If that is an element, write x in "
            "its place; if it is no part of the array, also list it as left out."
        )
    return Aperture(
        channel=channel, gain=gain, spacing_m=spacing_m, sound_speed_mps=sound_speed_mps
    )


def _listed(text: str, channels: int, what: str) -> list[int]:
    found: list[int] = []
    for item in re.findall(r"[^\s,;\[\]]+", re.sub(r"\s*[-\u2013]\s*", "-", text.lower())):
        run = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", item)
        if item == "x":
            found.append(EMPTY)
        elif run is None:
            raise InputError(f"The {what} has '{item}'. Write numbers, runs such as 4-7, or x.")
        else:
            first, last = int(run[1]), int(run[2] or run[1])
            if max(first, last) >= channels:
                raise InputError(
                    f"The {what} names channel {max(first, last)}, but the channels are "
                    f"0 to {channels - 1}."
                )
            step = 1 if last >= first else -1
            found.extend(range(first, last + step, step))
    return found
