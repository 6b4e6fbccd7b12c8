"""Stated confidence against how often messages are right: optics_confidence.py [TRIALS [SEED]].

Each trial is one small camera and a link drawn at random, faint enough to make errors. Some lamps
are inverted, fade, are hidden for a while, lose frames or are cut off by the recording.
"""

import sys
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from halocline import optics

BINS = 0, 0.1, 0.5, 0.9, 0.99, 1.001
FRAMINGS = {}, {}, {"checksum": "crc-8/smbus"}, {"preamble": "11100010", "checksum": "crc-16"}


def trial(seed):
    """The frames, the receiver's settings, the payload and what went wrong."""
    rng = np.random.default_rng(seed)
    modulation = str(rng.choice(["code", "code", "uart", "manchester", "morse"]))
    told = {"modulation": modulation}
    if modulation == "morse":
        words = ("".join(rng.choice(list("ABDEIKMORSTUV27"), 3)) for _ in range(2))
        payload = optics.text_to_bits(" ".join(words))
    else:
        told |= FRAMINGS[rng.integers(4)]
        whole_bytes = modulation == "uart" or len(told) > 1 or rng.random() < 0.5
        count = 8 * rng.integers(2, 5) + (not whole_bytes) * rng.integers(1, 8)
        payload = rng.integers(0, 2, count).tolist()
        told |= {"message_bits": int(count)} if rng.random() < 0.3 else {}
    settings = optics.DecodeSettings(**told)
    modem = optics.MODULATIONS[modulation].load()(settings, None, None)
    away = modem.modulate(settings.frame(payload))[0]
    kinds = "inverted", "hidden", "cut", "fading", "lost frames"
    faults = [kind for kind in kinds if rng.random() < 0.12]

    rate, lead = rng.uniform(2, 3.5), rng.uniform(30, 60)
    edges = lead + rate * np.arange(len(away) + 1)
    ticks = np.arange(int(edges[-1] + 30 * rate))
    so_far = np.r_[0, np.cumsum(away) * rate]
    level = (np.interp(ticks + 0.7, edges, so_far) - np.interp(ticks, edges, so_far)) / 0.7
    if optics.MODULATIONS[modulation].lit_when_idle != ("inverted" in faults):
        level = 1 - level
    if "hidden" in faults:
        start = int(rng.uniform(edges[0], edges[-1]))
        level[start : start + int(rng.uniform(4, 20) * rate)] = 0
    if "fading" in faults:
        waves = gaussian_filter1d(rng.standard_normal(len(level)), 4)
        level *= np.exp(0.25 * waves / waves.std())
    if "lost frames" in faults:
        level = level[rng.random(len(level)) > 0.005]
    if "cut" in faults:
        lost = int(rng.uniform(0.05, 0.3) * (edges[-1] - lead))
        level = level[int(lead) + lost :] if rng.random() < 0.5 else level[: int(edges[-1]) - lost]
    ys, xs = np.mgrid[:12, :16]
    lamp = np.exp(-((xs - 7.3) ** 2 + (ys - 5.6) ** 2) / 4)
    # The lamp over the noise in one frame. A keyed bit lasts a chip or two, and a spread one seven.
    ratio = np.exp(rng.uniform(*np.log((1.8, 8) if modulation == "code" else (4, 16))))
    light = ratio * level[:, None, None] * lamp / np.linalg.norm(lamp)
    frames = 50 + light + rng.standard_normal(light.shape)
    return frames[:, None, None].astype(np.float32), settings, payload, faults


def main(trials=600, seed=0):
    stated, right = [], []
    for number in range(trials):
        frames, settings, payload, _ = trial([seed, number])
        for message in optics.decode(frames, settings=settings).messages:
            stated.append(message.overall_confidence)
            right.append(message.bits == payload)
    stated, right = np.array(stated), np.array(right)
    print("| Stated confidence | Messages | Mean stated | Right |\n| --- | --- | --- | --- |")
    for low, high in pairwise(BINS):
        if (these := (low <= stated) & (stated < high)).any():
            shares = f"{stated[these].mean():.1%} | {right[these].mean():.1%}"
            print(f"| {low:.0%} to {high:.0%} | {these.sum()} | {shares} |".replace("%", " %"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
