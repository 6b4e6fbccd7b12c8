from dataclasses import replace

import numpy as np
import pytest

from halocline import oawrs
from halocline.oawrs.array.channels import place_channels
from halocline.oawrs.settings import BeamSettings, ChannelSettings

SHUFFLED = [3, 0, 7, 1, 6, 2, 5, 4]


def dead(samples):
    return samples * (np.arange(8) != 3)


@pytest.mark.parametrize("method", ["cbf", "unrolled"])
@pytest.mark.parametrize(
    ("spoil", "settings"),
    [
        (dead, {}),
        (lambda samples: dead(samples) + 5 * (np.arange(8) == 3), {}),  # stuck at a rail
        (lambda samples: np.where(np.arange(8) == 3, np.nan, samples), {}),
        (lambda samples: samples * np.where(np.arange(8) == 3, -9, 1), {"left_out": "3"}),
        (lambda samples: np.delete(samples, 3, axis=2), {"channel_map": "0-2, x, 3-6"}),
        (lambda samples: samples[..., ::-1], {"channel_map": "7-0"}),
        (lambda samples: samples[..., np.argsort(SHUFFLED)], {"channel_map": str(SHUFFLED)}),
        (
            lambda samples: np.insert(samples, 4, 1.0, axis=2),
            {"channel_map": "0 – 3; 5-8", "left_out": "4"},
        ),
    ],
)
def test_a_source_at_20_degrees_stays_there(echoes, at, peak_of, method, spoil, settings):
    recording = echoes(at(400, 20), elements=8, noise=0.3, seconds=1.0)
    result = oawrs.image(
        replace(recording, samples=spoil(recording.samples)), method=method, **settings
    )
    assert peak_of(result, "deconvolved")[1] == pytest.approx(20, abs=0.6)  # a beam is 14° wide


def test_dead_channels_are_named_cost_no_level_and_leave_no_ghosts(echoes, at, peak_of):
    recording = echoes(at(700, 35), elements=64, noise=0.5)
    clean = oawrs.image(recording, method="cbf")
    recording.samples[..., [5, 20, 55]] *= 0.01
    result = oawrs.image(recording)
    assert result.beams.dead_channels == (5, 20, 55)
    assert "Dead or noisy channels 5, 20, 55 left out." in result.beams.notices
    assert peak_of(result)[2] == pytest.approx(peak_of(clean)[2], abs=0.05)
    row = np.abs(result.beams.rows - 700).argmin()
    elsewhere = result.polar["deconvolved"][row, np.abs(result.beams.bearing_deg - 35) > 4]
    assert elsewhere.max() < peak_of(result)[2] - 30  # the holes' sidelobes reach -26 dB


@pytest.mark.parametrize(
    ("faulty", "noise"), [(range(12, 32), 1e-4), ([7], 300.0)], ids=["broken cable", "roaring"]
)
def test_faulty_channels_do_not_change_a_level(tones, peak_of, faulty, noise):
    recording = tones(20, [1000], elements=32, noise=0.01)
    spoiled = recording.samples[0, :, faulty]
    recording.samples[0, :, faulty] = np.random.default_rng(0).normal(0, noise, spoiled.shape)
    result = oawrs.image(recording, method="cbf")
    assert result.beams.dead_channels == tuple(faulty)
    assert peak_of(result)[1:] == pytest.approx((20, 10 * np.log10(0.1**2 / 2)), abs=0.3)


def test_equalising_restores_the_sidelobes_of_a_taper(echoes, at):
    recording = echoes(at(700, 0))
    recording.samples[...] *= 10 ** np.random.default_rng(0).uniform(-0.2, 0.2, 32)

    def sidelobe_db(**settings):
        result = oawrs.image(recording, method="cbf", taper="blackman", **settings)
        cut = result.polar["cbf"][np.abs(result.beams.rows - 700).argmin()]
        return cut[np.abs(result.beams.bearing_deg) > 12].max() - cut.max()

    assert sidelobe_db() > -28
    assert sidelobe_db(equalise=True) < -50


def test_the_papers_five_subapertures_count_as_three(echoes):
    aperture = place_channels(ChannelSettings(), 96, 0.4, 1500)
    parts = aperture.subapertures(BeamSettings(subaperture_elements=32))
    assert [(part.start, part.stop) for part in parts] == [(s, s + 32) for s in range(0, 65, 16)]
    recording, recipe = echoes([], elements=96, noise=1.0, seconds=0.5), oawrs.Recipe()
    parted = oawrs.form_beams(recording, recipe.updated({"subaperture_elements": 32}))
    assert parted.looks == pytest.approx(3 * oawrs.form_beams(recording, recipe).looks)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"channel_map": "0-2, 4-7"}, "skips channel 3"),
        ({"channel_map": "0-8"}, "channels are 0 to 7"),
        ({"channel_map": "0-4, 4-7"}, "channel 4 more than once"),
        ({"channel_map": "0..7"}, "has '0..7'"),
        ({"channel_map": "x x"}, "two channels or more"),
        ({"left_out": "0-6"}, "two channels or more"),
    ],
)
def test_a_doubtful_channel_map_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        place_channels(ChannelSettings(**settings), 8, 0.4, 1500)
