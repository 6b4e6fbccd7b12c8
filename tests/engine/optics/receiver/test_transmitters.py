"""The transmitters that people have, and how sure the receiver may be of what they send."""

import binascii
import zlib

import numpy as np
import pytest

from halocline import InputError
from halocline.optics import DecodeSettings, decode, eye_diagram, text_to_bits
from halocline.optics.receiver import Framing, parse_bits

SOS = "1010100011101110111000101010000000" * 2


def uart_chips(data):
    """8N1 as a serial port's pin has it."""
    return [chip for byte in data for chip in (0, *(byte >> n & 1 for n in range(8)), 1)]


@pytest.mark.parametrize("inverted", [False, True])
def test_uart_is_read_whichever_way_up_the_driver_is(link, inverted):
    chips = np.r_[[1] * 12, uart_chips(b"Depth 7"), [1] * 30] ^ inverted
    (message,) = decode(link.film(link.keyed(chips, 3.1)), modulation="uart").messages
    assert (message.text, message.inverted) == ("Depth 7", inverted)
    assert message.frames_per_chip == pytest.approx(3.1, rel=0.02)
    assert message.overall_confidence > 0.99


def test_a_manchester_one_is_dark_and_then_lit(link):
    sent = np.r_[parse_bits("11100010"), text_to_bits("Eel")]
    frames = link.film(link.keyed(np.r_[[0] * 12, np.c_[1 - sent, sent].ravel(), [0] * 20], 2.5))
    (message,) = decode(frames, modulation="manchester", preamble="11100010").messages
    assert (message.text, message.preamble_ok) == ("Eel", True)


@pytest.mark.parametrize("dot_frames", [4, 13])
def test_morse_is_read_from_an_uneven_hand(link, dot_frames):
    chips = np.r_[[0] * 10, parse_bits(SOS), [0] * 20]
    lengths = np.random.default_rng(0).normal(dot_frames, dot_frames / 11, len(chips))
    assert decode(link.film(link.keyed(chips, lengths)), modulation="morse").bits == text_to_bits(
        "SOS SOS"
    )


def test_morse_with_a_hidden_letter_is_doubted_for_its_rhythm(link):
    chips = np.r_[[0] * 10, parse_bits(SOS), [0] * 20]
    chips[18:29] = 0  # the first O
    (message,) = decode(link.film(link.keyed(chips, 3)), modulation="morse").messages
    assert (message.text, message.overall_confidence < 0.5) == ("S S SOS", True)


@pytest.mark.parametrize("modulation", ["uart", "manchester", "morse"])
def test_a_lamp_that_blinks_at_random_sends_nothing(link, modulation):
    holds = np.random.default_rng(1).uniform(2, 14, 40)
    frames = link.film(link.keyed(np.arange(40) % 2, holds))
    assert not decode(frames, modulation=modulation).present


def test_an_active_low_driver_is_known_by_its_rest(link):
    bits = link.bits(16)
    (message,) = decode(link.film(1 - link.exposures(25, bits, 25))).messages
    assert (message.bits, message.inverted) == (bits, True)
    assert message.overall_confidence > 0.99


def test_polarity_is_in_doubt_when_the_light_is_never_seen_at_rest(link):
    (message,) = decode(link.film(link.exposures(link.bits(16))), message_bits=16).messages
    assert "may be inverted" in message.doubts
    assert message.overall_confidence < 0.95


def test_a_beacon_joined_in_mid_packet_gives_its_whole_packets(link):
    settings = DecodeSettings(preamble="11100010", checksum="crc-8/smbus", message_bits=8)
    bits = text_to_bits("k")
    frames = link.film(link.exposures(bits, bits, bits, framing=settings)[75:-90])
    found = decode(frames, settings=settings).messages
    assert [(m.bits, m.checksum_ok) for m in found if m.overall_confidence > 0.5] == [(bits, True)]


def test_a_failed_checksum_leaves_little_confidence(link):
    sent = Framing(checksum="crc-8").frame(link.bits(8))
    sent[3] ^= 1
    found = decode(link.film(link.exposures(20, sent, 25)), checksum="crc-8")
    assert (found.bits, found.messages[0].checksum_ok) == (sent[:8], False)
    assert found.summary()["confidence"] < 0.1
    assert "failed its checksum" in found.summary()["doubts"]


def test_a_lamp_hidden_for_two_bits_gives_one_message_with_two_guesses(link):
    bits = link.bits(16)
    (message,) = decode(link.film(link.exposures(20, bits[:7], 14, bits[9:], 25))).messages
    assert (len(message.bits), message.hidden_bits) == (16, (7, 8))
    assert message.overall_confidence == pytest.approx(0.25, abs=0.03)
    assert message.snr_db > 25  # The hidden stretch is not noise.


def test_a_lamp_that_is_hidden_again_and_again_still_gives_its_message(link):
    parts = [part for seed in range(4) for part in (link.bits(6, seed), 14)]
    (message,) = decode(link.film(link.exposures(9, *parts, 9, frames_per_chip=2.5))).messages
    assert (len(message.bits), len(message.hidden_bits)) == (30, 6)


@pytest.mark.parametrize("pieces", [(16, 3), (3, 16)])
def test_blinking_too_brief_to_read_casts_doubt_on_the_message_beside_it(link, pieces):
    first, second = map(link.bits, pieces)
    (message,) = decode(link.film(link.exposures(20, first, 28, second, 25))).messages
    assert len(message.bits) == 16
    assert message.overall_confidence < 0.5


@pytest.mark.parametrize("before", [True, False])
def test_a_stray_symbol_off_the_clock_does_not_shift_a_message_of_known_length(link, before):
    bits, stray = link.bits(16), link.exposures([0])
    parts = [np.zeros(20), stray[:-1] if before else [], link.exposures(bits)]
    parts += [[] if before else stray[1:], np.zeros(40)]
    found = decode(link.film(np.concatenate(parts), peak=8), message_bits=16, frames_per_chip=1)
    assert found.bits == bits


@pytest.mark.parametrize("peak", [12, 120])
def test_snr_is_the_matched_filters_with_a_free_clock(link, peak):
    rate, code = 2.45, Framing().code_chips
    exposures = link.exposures(10, link.bits(16), 22, frames_per_chip=rate)
    (message,) = decode(link.film(exposures, peak=peak)).messages
    limit_db = 10 * np.log10(7 * rate * code.var() * np.sum((peak * link.lamp()[1, 1] / 2) ** 2))
    # The aperture takes out what is wide, which costs about 2 dB of a spot's energy.
    assert limit_db - 3.5 < message.snr_db < limit_db + 1
    chips, levels = eye_diagram(message)
    assert (abs(levels - 0.5)[abs(chips - 1) < 0.15] > 0.1).all()


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("crc-8", b"\xfb"),  # as release 0.1 sent it
        ("CRC-8/SMBUS", b"\xf4"),
        ("crc-16/modbus", b"\x37\x4b"),
        ("crc-16/xmodem", binascii.crc_hqx(b"123456789", 0).to_bytes(2)),
        ("crc-32", zlib.crc32(b"123456789").to_bytes(4, "little")),
    ],
)
def test_checksums_have_their_published_values_in_either_byte_order(name, check):
    framing, payload = Framing(checksum=name), text_to_bits("123456789")
    usual, other = (np.unpackbits(np.frombuffer(c, "u1")).tolist() for c in (check, check[::-1]))
    assert framing.frame(payload) == payload + usual
    assert framing.checksum_ok(payload + other)


def test_an_unknown_checksum_suggests_a_known_one():
    with pytest.raises(InputError, match="crc-16/modbus"):
        Framing(checksum="crc16-modbus")
