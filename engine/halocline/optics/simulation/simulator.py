"""The recording: the lamp's timing, the light that reaches each camera, and the sensor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halocline.array_types import Float32s, Float64s, Int64s
from halocline.errors import InputError
from halocline.io.recordings import CameraRecording
from halocline.io.setups import CameraSetup
from halocline.optics.cameras.lazy_frames import LazyFrames
from halocline.optics.cameras.rig import Rig
from halocline.optics.link.framing import MAX_MESSAGE_BITS, Framing, text_to_bits
from halocline.optics.link.modulations import MODULATIONS
from halocline.optics.simulation import scenery
from halocline.optics.simulation.mount import Mount
from halocline.optics.simulation.scenery import Layer
from halocline.settings import Settings, setting

SENSOR_WIDTH_UM = 7200.0
AMBIENT_ELECTRONS = 2.7e7  # In a whole picture, so that resolution leaves the photons unchanged.
AMBIENT_GREY = 70.0
LAMP_ELECTRONS = 1.6e4  # In a picture, through clear water from 1300 mm.
READ_NOISE_SHARE = 0.25  # Its variance, over that of the ambient light.
LOST_FRAME_CHANCE = 0.003
DRIFT_MM = 5.0
KEYED_FRAMES_PER_CHIP = 3.1
SECOND_LAG_CHIPS = 10


@dataclass(frozen=True, kw_only=True)
class _Scene(Settings):
    message: str = setting("Ahoy!", help="The text that the lamp sends, in UTF-8.")
    turbidity_per_mm: float = setting(
        0.0047,
        help="Beer's coefficient of 250 mm of water. The paper spans 0.0047 to 0.0318.",
        low=0.0,
        high=0.1,
    )
    plant: bool = setting(True, help="Weed hides the lamp from the centre camera and others.")
    field_effects: bool = setting(
        False,
        help="An unlocked clock, lost frames, flicker, drift, sway and a second, uncoded lamp.",
    )
    loose_rig: bool = setting(
        False, help="The cameras point a little apart, start at different times and differ in gain."
    )
    shake_px: float = setting(
        0.0, help="The root mean square of the rig's shake.", low=0, high=100, advanced=True
    )
    snow_flecks: int = setting(
        0, help="Bright flecks that sink past the cameras.", low=0, high=1000, advanced=True
    )
    second_message: str = setting(
        "", help="The text that a second lamp sends at the same time.", advanced=True
    )
    source_depth_mm: float = setting(
        1300.0, help="Distance to the lamp.", low=1000, high=2000, advanced=True
    )
    lamp_brightness: float = setting(
        5.0,
        help="The lamp's power. The turbidity sweep uses 1, and 0 is off.",
        low=0,
        high=1000,
        advanced=True,
    )
    repeats: int = setting(
        1, help="How often the message is sent.", low=1, high=1000, advanced=True
    )
    width_px: int = setting(
        240,
        help="Width of each 4:3 picture. The paper's is 1600.",
        low=80,
        high=1600,
        advanced=True,
    )
    seed: int = setting(1, help="Each seed is another scene.", low=0)


@dataclass(frozen=True, kw_only=True)
class LinkScene(Framing, _Scene):  # In this order, forms list the scene before the framing.
    """The paper's rig: 20 mm lenses, 80 mm apart, at 20 frames a second.

    Examples
    --------
    >>> optics.LinkScene(message="SOS", modulation="morse").turbidity_per_mm
    0.0047
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        longest = max(len(text_to_bits(text)) for text in (self.message, self.second_message))
        if not self.message or longest > MAX_MESSAGE_BITS:
            raise InputError(f"Type a message of 1 to {MAX_MESSAGE_BITS // 8} bytes.")


def simulate(scene: LinkScene) -> CameraRecording:
    """Return a recording whose frames are rendered on demand, the same every time.

    Its truth holds the payload `bits`, their `bit_edges` in frames [repeat, bit + 1], and `source`:
    x and y in the centre view and disparity, in pixels, then depth in mm. The stones that make the
    backdrop lie 220 mm behind the lamp.

    Examples
    --------
    >>> optics.simulate(optics.LinkScene(width_px=80)).frames.shape[1:]
    (3, 3, 60, 80)
    """
    setup = CameraSetup(
        frame_rate_hz=20.0,
        focal_length_mm=20.0,
        pixel_pitch_um=SENSOR_WIDTH_UM / scene.width_px,
        camera_pitch_mm=80.0,
    )
    rng = np.random.default_rng(scene.seed)
    water = _Water(scene, Rig.of(setup), rng)
    timing = _Timing(scene, rng)
    rig_rng = np.random.default_rng([scene.seed, 0, 1])  # Its faults change nothing else.
    mount = Mount(rig_rng, scene.width_px, scene.loose_rig, scene.shake_px)
    snow = scenery.Snow(rig_rng, scene.snow_flecks, water.size_px, water.source[2])
    ambient_electrons = AMBIENT_ELECTRONS / (water.size_px[0] * water.size_px[1])
    still = None if scene.field_effects else water.light(np.zeros(3))

    def render(index: int) -> NDArray[np.uint8]:
        ambient, lamp = still or water.light(timing.sway[index])
        moments = np.minimum(index + mount.start_frames, len(timing.lit) - 1)
        daylight, lit, other_lit = (
            series[moments, None, None].astype(np.float32)
            for series in (timing.daylight, timing.lit, timing.other_lit)
        )
        mean = ambient * daylight + lamp * lit
        if other_lit.any():
            mean += water.other_lamp * other_lit
        snow.add_to(mean, moments)
        mean = mount.seen(mean, index)
        noise = np.random.default_rng([scene.seed, index]).standard_normal(mean.shape, np.float32)
        mean += noise * np.sqrt((mean + READ_NOISE_SHARE) / ambient_electrons)
        return np.asarray((AMBIENT_GREY * mean + 0.5).clip(0, 255), np.uint8)

    shape = (len(timing.lit), 3, 3, *water.size_px[::-1])
    truth = {"bits": timing.payload, "bit_edges": timing.bit_edges, "source": water.source}
    return CameraRecording(
        name="Simulated optical link",
        frames=LazyFrames(render, shape, np.dtype(np.uint8)),
        setup=setup,
        simulation=scene.values(),
        truth=truth if scene.lamp_brightness else {},
    )


class _Timing:
    """What changes from one recorded frame to the next."""

    def __init__(self, scene: LinkScene, rng: np.random.Generator) -> None:
        field, bit_chips = scene.field_effects, len(scene.code_chips)
        modulation = MODULATIONS[scene.modulation]
        lead, pause = (np.zeros(int(bits * bit_chips)) for bits in (rng.uniform(2, 5), 5))

        def modulated(text: str) -> tuple[list[int], Int64s, Float64s]:
            payload = text_to_bits(text.upper() if scene.modulation == "morse" else text)
            away, starts = modulation.load()(scene, None, None).modulate(scene.frame(payload))
            return payload, away, starts

        payload, away, bit_starts = modulated(scene.message)
        self.payload = np.array(payload)
        second = np.zeros(0)
        if scene.second_message:
            second = np.r_[np.zeros(SECOND_LAG_CHIPS), modulated(scene.second_message)[1]]
        burst = np.zeros((2, max(len(away), len(second)) + len(pause)))
        burst[0, : len(away)], burst[1, : len(second)] = away, second
        idle = modulation.lit_when_idle != (scene.polarity == "inverted")
        chips, second = abs(idle - np.pad(np.tile(burst, scene.repeats), ((0, 0), (len(lead), 0))))

        edges = np.arange(len(chips) + 1.0)
        if scene.modulation != "code" and not field:  # Such senders are not locked to cameras.
            edges *= KEYED_FRAMES_PER_CHIP
        if field:
            edges = rng.uniform(1.8, 3.2) * (edges + 0.2 * np.sin(edges / 80)) + rng.random()
        ticks = np.arange(int(edges[-1]))
        ticks = ticks[rng.random(len(ticks)) >= field * LOST_FRAME_CHANCE]

        def exposed(chips: Float64s) -> Float64s:
            so_far = np.r_[0, np.cumsum(chips * np.diff(edges))]
            return np.interp(ticks + 1, edges, so_far) - np.interp(ticks, edges, so_far)

        self.lit = exposed(chips)
        bits = len(scene.preamble_bits) + np.arange(len(self.payload) + 1)
        first_chips = (
            len(lead) + burst.shape[1] * np.arange(scene.repeats)[:, None] + bit_starts[bits]
        )
        times = np.interp(first_chips, np.arange(len(edges)), edges)
        self.bit_edges = np.interp(times, ticks, np.arange(len(ticks)))

        def waves(periods_frames: NDArray[np.float64]) -> NDArray[np.float64]:
            phases = rng.random(len(periods_frames))
            return np.sin(2 * np.pi * (ticks[:, None] / periods_frames + phases))

        self.sway = waves(rng.uniform((500, 500, 40), (1100, 1100, 90)))
        self.daylight = 1 + field * 0.02 * waves(rng.uniform(4, 60, 8)).sum(axis=1)
        blinking = field & (waves(rng.uniform(9, 40, 3)).sum(axis=1) > 0)
        self.other_lit = exposed(second) if scene.second_message else 1.0 * blinking


class _Water:
    """The scene. Light is in units of the mean ambient light in a pixel."""

    def __init__(self, scene: LinkScene, rig: Rig, rng: np.random.Generator) -> None:
        width, height = self.size_px = scene.width_px, scene.width_px * 3 // 4
        depth_mm = scene.source_depth_mm
        weed_mm, stones_mm = depth_mm - 180, depth_mm + 220
        disparity_px, weed_disparity_px = rig.disparity_px(depth_mm), rig.disparity_px(weed_mm)
        margin_px = int(weed_disparity_px + 0.2 * width)
        shape = (height + 2 * margin_px, width + 2 * margin_px)
        optical_depth = scene.turbidity_per_mm * scenery.WATER_PATH_MM
        self._px_per_mm = rig.focal_px / depth_mm
        self._place_px = rng.uniform(-1, 1, 2) * (0.13 * width, 0.08 * height)
        middle_px = (np.array(self.size_px) - 1) / 2
        self.source = np.r_[middle_px + self._place_px, disparity_px, depth_mm]

        self._gain = rng.uniform(0.92, 1.08, (3, 3, 1, 1)).astype(np.float32)
        from_above = np.linspace(1.35, 0.65, shape[0], dtype=np.float32)[:, None]
        veil = from_above * (1 + 0.04 * scenery.clouds(rng, shape, width / 5))
        stones = from_above * scenery.stones(rng, shape, rig.focal_px / stones_mm)
        veil_seen = Layer(veil, weed_disparity_px).seen(self.size_px)
        stones_seen = Layer(stones, rig.disparity_px(stones_mm)).seen(self.size_px)
        self._behind = veil_seen + float(np.exp(-optical_depth)) * (stones_seen - veil_seen)
        self._leaves = veil_seen * (1 - 0.75 * float(np.exp(-optical_depth / 3)))
        parallax_px = weed_disparity_px - disparity_px
        cover = scenery.weed(rng, shape, rig.focal_px / weed_mm, self._place_px, parallax_px)
        self._cover = Layer(cover * scene.plant, weed_disparity_px)

        flux = LAMP_ELECTRONS / AMBIENT_ELECTRONS * width * height * (1300 / depth_mm) ** 2
        spot, halo = scenery.lamp(shape, self._px_per_mm, optical_depth)
        self._spot = Layer(flux * scene.lamp_brightness * spot, disparity_px)
        self._halo = Layer(flux * scene.lamp_brightness * halo, disparity_px)
        other_px = self._place_px - np.sign(self._place_px) * (0.22 * width, 0.2 * height)
        other = Layer(2 * flux * (spot + halo), rig.disparity_px(depth_mm + 100))
        self.other_lamp = self._gain * other.seen(self.size_px, other_px)

    def light(self, sway: NDArray[np.float64]) -> tuple[Float32s, Float32s]:
        """Ambient light and the lit lamp's; `sway` moves the lamp in x and y, and the weed."""
        drift_px = DRIFT_MM * self._px_per_mm * sway
        cover = self._cover.seen(self.size_px, (0.6 * drift_px[2], 0))
        spot, halo = (
            layer.seen(self.size_px, self._place_px + drift_px[:2])
            for layer in (self._spot, self._halo)
        )
        ambient = self._behind + cover * (self._leaves - self._behind)
        lamp = spot * (1 - cover) + halo * (1 - 0.6 * cover)  # Some is scattered round the leaves.
        return self._gain * ambient, self._gain * lamp
