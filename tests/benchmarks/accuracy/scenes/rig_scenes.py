"""Seeded recordings of a home-built 3x3 rig over a textured seabed. One switch per effect.

    made = render(Scene(seed=1, shake_px=2, crf=23))

Light is linear, 1 = full scale.  A point of disparity d moves by -d per camera step (right/down).
"""

import binascii
import io
from dataclasses import dataclass
from functools import partial

import av
import cv2
import numpy as np

CODE = np.array([1, 1, 0, 0, 1, 0, 1])
H, W, FPS = 120, 160, 30
RIG = {
    "focal_length_mm": 4.0,
    "pixel_pitch_um": 20.0,
    "camera_pitch_mm": 30.0,
    "frame_rate_hz": FPS,
}
PARALLAX = 6000.0  # disparity_px * depth_mm
SEABED_MM, OTHER_MM = 1500.0, 400.0
PREAMBLE = "11100010"
MORSE = {
    "S": "...",
    "O": "---",
    "D": "-..",
    "I": "..",
    "V": "...-",
    "E": ".",
    "R": ".-.",
    "2": "..---",
}
Y, X = np.mgrid[:H, :W].astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class Scene:
    seed: int = 0
    bits: int = 24
    modulation: str = "code"  # or "uart" (8N1, idle lit), "manchester" (1 is dark, lit) or "morse"
    frames_per_chip: float = 2.5
    depth_mm: float = 600.0
    spot: float = 0.25  # peak of the sharp spot; 0 with halo 0 is no transmitter
    halo: float = 0.03  # peak of the scattered halo
    noise: float = 0.008  # read noise; shot noise is added to it
    # The effects. All are off by default.
    crf: int = 0  # H.264, x264's constant rate factor
    gamma: float = 1.0
    auto_exposure: float = 0.0  # share of the exposure error removed in each frame
    hunting: float = 0.0  # each camera's exposure also hunts by this share
    start_frames: int = 0  # each camera starts 0..n whole frames late
    start_fraction: bool = False  # and 0..1 frame late
    gain_spread: float = 0.0  # gains from 1/(1+g) to 1+g
    rotation_deg: float = 0.0  # each outer camera is rolled by up to this
    offset_px: float = 0.0  # and points up to this far off, in x and y
    shake_px: float = 0.0  # rms of the whole platform, 0.5 to 3 Hz
    rolling_shutter: float = 0.0  # read-out time, in frames
    speed_px: float = 0.0  # the transmitter's, per frame; it turns back at the edges
    snow: int = 0  # bright flecks near the cameras
    bubbles: int = 0  # large bubbles that hide the lamp and glint with it
    wander_px: float = 0.0  # rms beam wander, independent in each view
    scintillation: float = 0.0  # sigma of log intensity, common to the views
    mains: float = 0.0  # depth of 100 Hz flicker in the ambient light
    second: float = 0.0  # a second transmitter with the same code, this much as bright
    beacon: bool = False  # preamble, bits and CRC-16, back to back, joined and left in mid-packet
    active_low: bool = False  # the driver inverts: lit when idle, and dark for a 1 chip
    blocked_bits: int = 0  # something hides the lamp from every camera for this long


@dataclass(frozen=True)
class Made:
    frames: np.ndarray  # uint8 [time, row, col, y, x]
    bits: list[int]  # the payload
    text: str  # of a Morse message
    second_bits: list[int]
    xy_px: tuple[float, float]
    offsets_px: np.ndarray  # [camera, 2]


def chips_of(bits):
    return np.concatenate([CODE if bit else 1 - CODE for bit in bits])


def _message(s, rng):
    """The payload's bits, its text if it is Morse, and the chips that send it."""
    bits = rng.integers(0, 2, s.bits)
    if s.modulation == "morse":
        text = " ".join("".join(rng.choice(list(MORSE), 3)) for _ in range(2))
        signs = {".": "10", "-": "1110"}
        words = (
            "00".join("".join(map(signs.get, MORSE[c])) for c in word) for word in text.split()
        )
        return bits[:0], text, np.array(list("000000".join(words)), int)
    if s.modulation == "uart":
        return bits, "", np.concatenate([[0, *byte[::-1], 1] for byte in bits.reshape(-1, 8)])
    if s.modulation == "manchester":
        sent = np.r_[np.array(list(PREAMBLE), int), bits]
        return bits, "", np.c_[1 - sent, sent].ravel()
    if s.beacon:
        crc = binascii.crc_hqx(np.packbits(bits).tobytes(), 0xFFFF)
        packet = np.r_[np.array(list(PREAMBLE), int), bits, np.array(list(f"{crc:016b}"), int)]
        return bits, "", chips_of(np.tile(packet, 3))
    return bits, "", chips_of(bits)


def _lit(chips, start, frames_per_chip, t, exposure=0.5):
    """The share of the exposure that begins at frame time t during which the lamp is lit."""
    edges = start + frames_per_chip * np.arange(len(chips) + 1)
    total = np.r_[0, np.cumsum(chips) * frames_per_chip]
    return (np.interp(t + exposure, edges, total) - np.interp(t, edges, total)) / exposure


def _wobble(rng, count, shape, low_hz, high_hz):
    """Band-limited noise of unit rms, [count, *shape]."""
    spectrum = np.fft.rfft(rng.standard_normal((count, *shape)), axis=0)
    hz = np.fft.rfftfreq(count, 1 / FPS)
    spectrum[(hz < low_hz) | (hz > high_hz)] = 0
    out = np.fft.irfft(spectrum, count, axis=0)
    return out / out.std()


def _blob(x, y, sigma):
    gx, gy = (np.exp(-0.5 * ((g - v) / sigma) ** 2) for g, v in ((X[0], x), (Y[:, 0], y)))
    return np.outer(gy, gx).astype(np.float32)


def _seabed(rng):
    """Log-normal brightness with the falling spectrum of a natural picture, blurred by water."""
    cycles = np.hypot(np.fft.fftfreq(225)[:, None], np.fft.rfftfreq(300))
    shape = np.exp(-((cycles / 0.2) ** 2)) / np.maximum(cycles, 0.005) ** 1.3
    texture = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((225, 300))) * shape)
    seabed = np.exp(0.35 * texture / texture.std())
    return (0.2 * seabed / seabed.mean()).astype(np.float32)


def _seen(xy, disparity, *, step, shake, turn, offset):
    """Where a point of the ideal centre view falls in a camera that is rolled and points aside."""
    centre = np.array([W / 2, H / 2])
    return (np.asarray(xy) - disparity * step + shake - centre) @ turn.T + centre + offset


def render(s: Scene) -> Made:
    # One stream an effect, so that a switch changes nothing else.
    names = [
        "base",
        "start",
        "gain",
        "pose",
        "shake",
        "snow",
        "bubbles",
        "wander",
        "scint",
        "hunt",
        "second",
        "seabed",
    ]
    r = dict(
        zip(
            names,
            map(np.random.default_rng, np.random.SeedSequence(s.seed).spawn(len(names))),
            strict=False,
        )
    )
    cv2.setRNGSeed(s.seed + 1)
    bits, text, chips = _message(s, r["base"])
    other = r["second"].integers(0, 2, s.bits)
    other_chips, idle = chips_of(other), int(s.active_low or s.modulation == "uart")
    chips = 1 - chips if s.modulation == "uart" else chips  # as departures from the idle level
    chips[10 * len(CODE) : (10 + s.blocked_bits) * len(CODE)] = 0
    length = len(chips) * s.frames_per_chip
    start = 40 + r["base"].uniform(0, 10)
    count = int(start + length + 30 * s.frames_per_chip)
    if s.beacon:
        start, count = -r["base"].uniform(0.05, 0.3) * length, int(0.68 * length)
    home = r["base"].uniform((60, 45), (100, 75))
    seabed = _seabed(r["seabed"])

    late = r["start"].integers(0, s.start_frames + 1, 9) + s.start_fraction * r["start"].random(9)
    gains = (1 + s.gain_spread) ** r["gain"].uniform(-1, 1, 9)
    roll = np.radians(s.rotation_deg) * r["pose"].uniform(-1, 1, 9)
    offsets = s.offset_px * r["pose"].uniform(-1, 1, (9, 2))
    roll[4], offsets[4] = 0, 0
    span = count + s.start_frames + 2
    shake = s.shake_px * _wobble(r["shake"], span, (2,), 0.5, 3)
    wander = s.wander_px * _wobble(r["wander"], span, (9, 2), 0.5, 5)
    fade = np.exp(s.scintillation * _wobble(r["scint"], span, (), 0.3, 6) - s.scintillation**2 / 2)
    hunt = 1 + s.hunting * _wobble(r["hunt"], span, (9,), 0.2, 1.5)
    flecks = r["snow"].uniform((0, 0, -1, 0.2, 12, 0.1), (W, H, 1, 1.5, 40, 0.6), (s.snow, 6))
    bubbles = r["bubbles"].uniform((0, 0, 2, 3, 14), (W, H, 5, 8, 24), (s.bubbles, 5))

    frames = np.empty((count, 3, 3, H, W), np.uint8)
    rows = np.arange(H)[:, None] / H
    grain = np.empty((H, W), np.float32)
    for camera in range(9):
        step = np.array([camera % 3 - 1, camera // 3 - 1])
        cos, sin = np.cos(roll[camera]), np.sin(roll[camera])
        turn, exposure, target = np.array([[cos, -sin], [sin, cos]]), 1.0, None
        for index in range(count):
            t = index + late[camera]
            k = int(t)

            seen = partial(_seen, step=step, shake=shake[k], turn=turn, offset=offsets[camera])
            if index == 0 or s.shake_px:
                corner = seen((-70, -52), PARALLAX / SEABED_MM)
                back = cv2.warpAffine(
                    seabed, np.c_[turn, corner], (W, H), borderMode=cv2.BORDER_REFLECT
                )
            row_t = t + s.rolling_shutter * rows
            ambient = 1 + s.mains * np.sin(2 * np.pi * 100.07 * row_t / FPS)
            light = back * ambient.astype(np.float32)

            swing = (home[0] - 30 + s.speed_px * t) % 200
            x, y = (
                seen((30 + min(swing, 200 - swing), home[1]), PARALLAX / s.depth_mm)
                + wander[k, camera]
            )
            lit = (abs(idle - _lit(chips, start, s.frames_per_chip, row_t)) * fade[k]).astype(
                np.float32
            )
            light += lit * (s.spot * _blob(x, y, 1.5) + s.halo * _blob(x, y, 12))
            if s.second:
                x2, y2 = seen((*home, 38, -22), PARALLAX / OTHER_MM)
                on = _lit(other_chips, start + 9.4, s.frames_per_chip, row_t).astype(np.float32)
                light += s.second * on * (s.spot * _blob(x2, y2, 1.5) + s.halo * _blob(x2, y2, 12))
            for bx, by, rise, radius, disparity in bubbles:
                at = seen((bx, (by - rise * t) % (H + 40) - 20), disparity)
                glint = 0.3 + 0.5 * s.spot * float(lit.mean())
                cv2.circle(light, at.astype(int).tolist(), int(radius), 0.15, -1)
                cv2.circle(light, at.astype(int).tolist(), int(radius), glint, 1)
            if s.snow:
                where = (flecks[:, :2] + t * flecks[:, 2:4]) % (W, H)
                fx, fy = np.round(seen(where, flecks[:, 4:5])).astype(int).T
                specks = np.zeros((H, W), np.float32)
                specks[fy % H, fx % W] = 6 * flecks[:, 5]
                light += cv2.GaussianBlur(specks, (5, 5), 1.0)

            light *= np.float32(exposure * hunt[k, camera])
            if s.auto_exposure:
                target = target or float(light.mean())
                exposure *= (target / float(np.minimum(light, 1).mean())) ** s.auto_exposure
            cv2.randn(grain, 0, 1)
            light += grain * np.sqrt(s.noise**2 + 2e-4 * np.maximum(light, 0))
            light = np.clip(light * np.float32(gains[camera]), 0, 1)
            if s.gamma != 1:
                light = cv2.pow(light, 1 / s.gamma)
            frames[index, camera // 3, camera % 3] = light * 255 + 0.5
        if s.crf:
            view = frames[:, camera // 3, camera % 3]
            view[:] = _through_h264(view, s.crf)
    return Made(frames, bits.tolist(), text, other.tolist(), tuple(home), offsets)


def write_video(target, video, crf=18):
    """Grey [time, y, x] or RGB [time, y, x, 3] as H.264 in MP4."""
    with av.open(target, "w", format="mp4") as out:
        stream = out.add_stream(
            "libx264", FPS, {"crf": str(crf), "preset": "veryfast", "threads": "1"}
        )
        stream.height, stream.width = video.shape[1:3]
        for picture in video:
            form = "gray" if picture.ndim == 2 else "rgb24"
            out.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), form)))
        out.mux(stream.encode())


def _through_h264(video, crf):
    buffer = io.BytesIO()
    write_video(buffer, video, crf)
    buffer.seek(0)
    with av.open(buffer) as source:
        return np.array([frame.to_ndarray(format="gray") for frame in source.decode(video=0)])
