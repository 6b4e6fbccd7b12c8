"""Frames that arrive one after another."""

import gc
import tracemalloc

import numpy as np
import pytest

from halocline.optics import DecodeSettings, decode
from halocline.optics.receiver import ledger, series
from halocline.optics.receiver.stream import Receiver
from halocline.progress import Cancelled


def test_bits_appear_before_the_message_ends_and_never_before_their_frames(link):
    bits = link.bits(24)
    frames = link.record(link.exposures(20, bits, 40))
    receiver, shown, settled = Receiver(frames.shape[1:]), [], []
    for frame in frames:
        settled += receiver.push(frame[None])
        shown.append(receiver.snapshot())
    for count, seen in enumerate(shown, 1):
        assert seen.bits == bits[: len(seen.bits)]
        assert len(seen.bits) <= max(count + 1 - 20, 0) // 7
    assert len(shown[127].bits) == 15 and not shown[127].messages[0].settled
    assert [message.bits for message in settled] == [bits]
    assert np.array_equal(receiver.finish().trace, decode(frames).trace)


@pytest.mark.parametrize(("message_bits", "pause"), [(None, 22), (12, 22), (12, 3), (12, 0)])
def test_messages_that_follow_closely_are_kept_apart(link, message_bits, pause):
    sent = [link.bits(12, seed) for seed in range(3)]
    exposures = link.exposures(20, sent[0], pause, sent[1], pause, sent[2], 9)
    found = decode(link.film(exposures), message_bits=message_bits)
    assert [message.bits for message in found.messages] == sent


def test_a_message_may_outlast_the_history(link):
    bits = link.bits(100)
    frames = link.film(link.exposures(20, bits, 9))
    assert decode(frames, frames_per_chip=1).bits == bits


def test_a_second_transmitter_is_found_in_its_own_place(link):
    first, second = link.bits(10), link.bits(10, 1)
    later = link.exposures(120, second, 10)[:, None, None, None, None] * link.lamp(right_px=-9)
    one, two = decode(link.record(link.exposures(20, first, 110), extra=30 * later)).messages
    assert (one.bits, two.bits) == (first, second)
    assert one.source.x_px - two.source.x_px == pytest.approx(9, abs=0.3)


def test_memory_stops_growing_on_an_endless_stream(link, monkeypatch):
    monkeypatch.setattr(ledger, "KEPT_MESSAGES", 3)
    monkeypatch.setattr(series, "KEPT_FRAMES", 600)
    bits = link.bits(10)
    burst = link.record(link.exposures(29, bits, 29))[:, 1:2, 1:2]
    receiver, held = Receiver(burst.shape[1:], settings=DecodeSettings(frames_per_chip=1)), []
    for count in range(12):
        if count == 5:  # Tracing is slow, and by then the history is full.
            tracemalloc.start()
        assert [message.bits for message in receiver.push(burst)] == [bits]
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[8] < 22_000  # One message takes 11 kB.
    assert receiver.snapshot().series_frames[[0, -1]].tolist() == [1536 - 600, 1535]


def test_a_recording_keeps_every_message_but_only_the_latest_maps(link, monkeypatch):
    monkeypatch.setattr(ledger, "KEPT_MESSAGES", 2)
    bits = link.bits(10)
    found = decode(list(link.film(link.exposures(25, *[bits, 25] * 3))))
    assert found.bits == 3 * bits
    assert [message.source.energy_map is None for message in found.messages] == [True, False, False]


def test_a_long_recording_can_be_cancelled():
    def stop(fraction):
        if fraction > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        decode(np.broadcast_to(np.uint8(0), (10**9, 3, 3, 8, 8)), progress=stop)
