import binascii

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halocline.optics.receiver import (
    Framing,
    bits_to_hex,
    bits_to_text,
    parse_bits,
    text_to_bits,
)


def test_a_zero_is_the_complement_of_the_code():
    assert Framing().spread([1, 0]).tolist() == parse_bits("1100101 0011010")


def test_crc_16_agrees_with_the_standard_library():
    sent = Framing(checksum="crc-16").frame(text_to_bits("123456789"))
    assert sent[-16:] == parse_bits(f"{binascii.crc_hqx(b'123456789', 0xFFFF):016b}")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 1), min_size=1, max_size=40), st.sampled_from(["crc-8", "crc-16"]))
def test_a_checksum_catches_every_single_error(payload, checksum):
    framing = Framing(preamble="101", checksum=checksum)
    sent = framing.frame(payload)
    assert sent[framing.payload_slice(len(sent))] == payload
    assert framing.checksum_ok(sent)
    for at in range(3, len(sent)):
        assert not framing.checksum_ok([*sent[:at], 1 - sent[at], *sent[at + 1 :]])


def test_text_and_hex():
    assert bits_to_text([*text_to_bits("Tromsø\n"), 1]) == "Tromsø·"
    assert bits_to_hex([*text_to_bits("Hi"), 1]) == "48 69 80"


def test_a_code_may_be_typed_as_the_paper_prints_it():
    assert Framing(code="[1, 1, 0, 0, 1, 0, 1]").code_chips.tolist() == [1, 1, 0, 0, 1, 0, 1]


@pytest.mark.parametrize("code", ["", "10", "1111", "110O101", "10" * 16])
def test_an_unusable_code_is_refused(code):
    with pytest.raises(ValueError, match="The code"):
        Framing(code=code)
