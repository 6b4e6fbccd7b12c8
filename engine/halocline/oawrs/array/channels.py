"""Which channel sits where in the array."""

import re
from dataclasses import replace

import numpy as np

from halocline.array_types import Float64s
from halocline.errors import InputError
from halocline.oawrs.array.aperture import Aperture
from halocline.oawrs.settings import ChannelSettings

EMPTY = -1
MOST_ELEMENTS = 4096
_SURVEYED_WITHIN = 0.01  # of the spacing: at half a wavelength, under two degrees of phase


def place_channels(
    settings: ChannelSettings, channels: int, places_m: float | Float64s, sound_speed_mps: float
) -> Aperture:
    """Apply the channel map and the list of channels left out.

    `places_m` is the spacing of an even line, or each channel's position [channel, 3].
    """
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
    if isinstance(places_m, np.ndarray):
        channel, gain = channel[channel != EMPTY], gain[channel != EMPTY]
        return _surveyed(channel, gain, places_m[channel], sound_speed_mps)
    # Closing up a gap unasked would move every later element, and so every bearing.
    unexplained = sorted(set(range(used[0], used[-1])) - set(used.tolist()) - set(left_out))
    if len(unexplained) > np.count_nonzero(channel == EMPTY):
        raise InputError(
            f"The channel map skips channel {unexplained[0]}. If that is an element, write x in "
            "its place; if it is no part of the array, also list it as left out."
        )
    return Aperture(
        channel=channel,
        gain=gain,
        place_m=_along_x((np.arange(len(channel)) - (len(channel) - 1) / 2) * places_m),
        spacing_m=places_m,
        sound_speed_mps=sound_speed_mps,
    )


def _surveyed(
    channel: np.ndarray, gain: Float64s, place_m: Float64s, sound_speed_mps: float
) -> Aperture:
    """Positions that turn out to be a line, or an even one, are served as such."""
    place_m = place_m - place_m.mean(axis=0)
    if not np.ptp(place_m[gain > 0], axis=0).any():
        raise InputError("The elements in use all have the same position. Check the positions.")
    given = Aperture(
        channel=channel, gain=gain, place_m=place_m, spacing_m=None, sound_speed_mps=sound_speed_mps
    )
    axis = np.linalg.svd(place_m, full_matrices=False).Vh[0]
    axis *= np.sign(axis[0] if abs(axis[0]) > 0.999 else (place_m[-1] - place_m[0]) @ axis) or 1
    along_m, within_m = place_m @ axis, _SURVEYED_WITHIN * given.neighbour_m
    if np.abs(place_m - np.outer(along_m, axis)).max() > within_m:
        return given
    order = np.argsort(along_m, kind="stable")
    along_m = along_m[order]
    even_m = np.linspace(-0.5, 0.5, len(order)) * np.ptp(along_m)
    is_even = np.abs(along_m - even_m).max() <= 2 * within_m
    return replace(
        given,
        channel=channel[order],
        gain=gain[order],
        place_m=_along_x(even_m if is_even else along_m),
        spacing_m=float(even_m[1] - even_m[0]) if is_even else None,
        turn_deg=-float(np.degrees(np.arctan2(*np.round(axis[1::-1], 9) + 0.0))),
    )


def _along_x(position_m: Float64s) -> Float64s:
    return np.outer(position_m, [1.0, 0.0, 0.0])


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
