"""What the matched receiver finds by itself."""

import math

import numpy as np
import pytest

from halocline.optics import Rig, decode
from halocline.optics.decoders.matched.detection import weigh
from halocline.optics.link.spreading.reading import CodeModem
from halocline.optics.receiver import DecodeSettings, Framing

RIG = Rig(focal_length_mm=20, pixel_pitch_um=200, camera_pitch_mm=80)  # 8000 px mm of parallax
CODE = Framing().code_chips


def test_position_depth_start_and_blocked_views_are_found(link):
    bits, open_views = link.bits(12), np.array([[1, 0, 1], [0, 0, 1], [1, 1, 0]])
    found = decode(link.record(link.exposures(23, bits, 30), open_views=open_views), RIG)
    (message,), source = found.messages, found.source
    assert found.bits == bits
    assert message.edges == pytest.approx(23 + 7 * np.arange(13), abs=0.2)
    assert (source.x_px, source.y_px) == pytest.approx((link.x_px, link.y_px), abs=0.2)
    assert found.depth_mm == pytest.approx(8000 / link.disparity_px, rel=0.02)
    assert (source.blocked == (open_views == 0)).all()
    y, x = np.unravel_index(source.energy_map.argmax(), source.energy_map.shape)
    assert math.dist((x, y), (link.x_px, link.y_px)) < 1
    assert found.score[23 + 7 * np.arange(12)] == pytest.approx(2 * np.array(bits) - 1, abs=0.05)


@pytest.mark.parametrize("rate", [1.7, 2.45, 4.0, 5.6])
def test_an_unknown_clock_is_followed_across_lost_frames(link, rate):
    bits = link.bits(12, seed=1)
    exposures = np.delete(link.exposures(9, bits, 20, frames_per_chip=rate), [47, 111])
    found = decode(link.film(exposures))
    assert found.bits == bits
    assert found.messages[0].frames_per_chip == pytest.approx(rate, rel=0.02)


def test_a_slow_clock_is_read_when_its_rate_is_given(link):
    bits = link.bits(8)
    frames = link.record(link.exposures(5, bits, 5, frames_per_chip=12.5))
    found = decode(frames[:, 1:2, 1:2], frames_per_chip=12.5)
    assert found.bits == bits
    assert found.messages[0].edges[0] == pytest.approx(62.5, abs=3)


def test_a_halo_far_below_the_noise_is_read_near_the_matched_filters_limit(link):
    bits, peak, sigma_px = link.bits(40), 0.2, 6.0
    frames = link.record(link.exposures(20, bits, 30), peak=peak, sigma_px=sigma_px)
    found = decode(frames, RIG, frames_per_chip=1)
    limit_db = 10 * math.log10(7 * CODE.var() * np.sum((peak * link.lamp(sigma_px) / 2) ** 2))
    assert found.bits == bits
    assert found.messages[0].snr_db == pytest.approx(limit_db, abs=1.5)  # 280 chips: 0.5 dB rms
    assert found.source.blur_px == pytest.approx(sigma_px, rel=0.25)


def test_shadows_on_a_faint_halo_count_towards_its_signal(link):
    bits, leaves = link.bits(40), (np.arange(48) // 3 % 2).astype(float)
    exposures, lamp = link.exposures(20, bits, 30), 0.4 * link.lamp(6.0) * (1 - leaves)
    light = exposures[:, None, None, None, None] * lamp - 45 * leaves
    found = decode(link.record(0 * exposures, extra=light), RIG, frames_per_chip=1)
    unshaded_db = 10 * math.log10(7 * CODE.var() * np.sum((lamp / 2) ** 2) / 2)
    assert found.bits == bits
    # Half of a plain halo's pixels hold only noise, so knowing the leaves is worth up to 3 dB.
    assert found.messages[0].snr_db > unshaded_db + 1.5


@pytest.mark.parametrize(("peak", "sigma_px"), [(30, 1.0), (0.5, 6.0)])
def test_a_locked_clock_is_followed_across_a_lost_frame(link, peak, sigma_px):
    bits = link.bits(16)
    frames = link.record(np.delete(link.exposures(20, bits, 25), 80), peak=peak, sigma_px=sigma_px)
    assert decode(frames, RIG, frames_per_chip=1).bits == bits


@pytest.mark.parametrize("frame", [0, 60, 145])
@pytest.mark.parametrize(("peak", "sigma_px"), [(30, 1.0), (0.5, 6.0)])
def test_a_flash_neither_hides_a_message_nor_adds_to_it(link, frame, peak, sigma_px):
    bits = link.bits(16)
    frames = link.record(link.exposures(20, bits, 25), peak=peak, sigma_px=sigma_px)
    frames[frame] *= 2
    assert decode(frames, RIG).bits == bits


def test_a_drifting_source_is_followed_past_flicker_and_a_brighter_lamp(link):
    bits, rng = link.bits(24), np.random.default_rng(2)
    exposures = link.exposures(12, bits, 20, frames_per_chip=2.3)
    blinks = np.repeat(np.arange(200) % 2, rng.integers(2, 16, 200))
    extra = [
        12 * lit * link.lamp(right_px=frame / 70 - 3)
        + 90 * blinks[frame] * link.lamp(right_px=-11, down_px=5)
        + rng.normal(0, 4)
        for frame, lit in enumerate(exposures)
    ]
    assert decode(link.record(0 * exposures, extra=np.array(extra)), RIG).bits == bits


@pytest.mark.parametrize("bits", [[0] * 10, [1] * 10, [0, 1] * 5])
def test_periodic_messages_are_not_taken_for_strobes(link, bits):
    assert decode(link.film(link.exposures(20, bits, 25))).bits == bits


def test_a_message_that_fills_the_recording_is_whole(link):
    bits = link.bits(8)
    assert decode(link.record(link.exposures(bits)), RIG).bits == bits


@pytest.mark.parametrize("code", ["11101", "1111100110101"])
def test_another_code_with_preamble_and_checksum(link, code):
    settings = DecodeSettings(code=code, preamble="1110", checksum="crc-8")
    bits = link.bits(8)
    frames = link.film(link.exposures(20, bits, 45, framing=settings))
    (message,) = decode(frames, RIG, settings).messages
    assert (message.bits, message.preamble_ok, message.checksum_ok) == (bits, True, True)
    assert message.edges[0] == pytest.approx(20 + 4 * len(code), abs=0.2)


def test_an_unseen_bit_has_little_confidence(link):
    bits = link.bits(16)
    exposures = link.exposures(20, bits[:9], 7, bits[10:], 25)
    (message,) = decode(link.record(exposures, peak=4), RIG, message_bits=16).messages
    assert message.confidence[9] < 0.95 < np.delete(message.confidence, 9).min()


def test_a_message_that_stops_short_is_marked(link):
    bits = link.bits(10)
    (message,) = decode(link.record(link.exposures(20, bits, 90)), RIG, message_bits=20).messages
    assert (message.bits, message.complete) == (bits, False)


@pytest.mark.parametrize("lamp", ["dark", "random", "morse", "strobe", "another code"])
def test_uncoded_light_is_no_signal(link, lamp):
    rng, switch = np.random.default_rng(3), np.arange(120) % 2
    exposures = {
        "dark": np.zeros(200),
        "random": np.repeat(switch, rng.integers(1, 5, 120)),
        "morse": np.repeat(switch, 3 * rng.choice([1, 1, 3], 120)),
        "strobe": np.repeat(switch, 2),
        "another code": link.exposures(9, link.bits(30), framing=Framing(code="1110100")),
    }[lamp]
    found = decode(link.record(exposures[:200]), RIG)
    assert not found.present and found.bits == [] and found.depth_mm is None
    if lamp == "morse":
        assert np.corrcoef(found.trace, exposures[:200])[0, 1] > 0.95


def test_noise_stays_well_below_the_gate():
    traces = np.random.default_rng(4).standard_normal((200, 256))
    assert max(weigh(trace, CodeModem(Framing(), None, None))[1] for trace in traces) < -3


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((9, 8, 8), {}, "single video"),
        ((9, 3, 3, 8, 8, 4), {}, "RGB"),
        ((9, 20, 20, 3, 3), {}, "limit"),
        ((9, 3, 3, 8, 8), {"method": "guess"}, "one of"),
        ((9, 3, 3, 8, 8), {"message_bits": 2}, "blinking lamp"),
        ((9, 3, 3, 8, 8), {"views": "centre", "cameras": ~np.eye(3, dtype=bool)}, "turned off"),
    ],
)
def test_bad_input_is_named(shape, options, cause):
    with pytest.raises(ValueError, match=cause):
        decode(np.zeros(shape, np.uint8), RIG, **options)


@pytest.mark.parametrize(
    ("kept", "complete"), [(slice(None), True), (slice(90), False), (slice(48, None), False)]
)
def test_a_message_cut_off_by_the_recording_is_marked(link, kept, complete):
    (message,) = decode(link.film(link.exposures(20, link.bits(14), 9))[kept]).messages
    assert message.complete == complete
