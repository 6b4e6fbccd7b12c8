from dataclasses import replace

import numpy as np
import pytest

from halocline import InputError, oawrs
from halocline.oawrs.deconvolution import Mark, sharpening

UNIT_SINE_DB = -3.01


def ping(bench, bearing_deg=40, **options):
    places, options = bench.shape("straight", 16), {"given": False, "noise": 0.05} | options
    return bench.ping(places, [bench.at(1500, bearing_deg)], **options)


def finest_peak(beams, bearing_deg):
    """Range and level in dB at full range resolution."""
    (echoes,) = beams.frames[0].echoes
    beam = echoes.steer(np.array([bearing_deg]))[:, 0]
    spectrum = np.fft.fftshift(np.fft.fft(beam))
    power = np.abs(np.fft.ifft(spectrum, 16 * len(beam)) * 16) ** 2
    return echoes.first_m + power.argmax() / 16 * echoes.step_m, 10 * np.log10(power.max())


@pytest.mark.parametrize("sweep", ["up", "down", "hfm-up", "hfm-down", "cw"])
def test_every_pulse_peaks_at_its_own_range_and_level(bench, sweep):
    beams = bench.beams(ping(bench, sweep=sweep), sweep=sweep, looks=1)
    range_m, level_db = finest_peak(beams, 40)
    assert range_m == pytest.approx(1500, abs=15 if sweep == "cw" else 1)  # cells: 375 and 15 m
    assert level_db == pytest.approx(UNIT_SINE_DB, abs=0.7)  # the band leaves out its skirts
    assert beams.notices == ()


def test_a_falling_sweep_is_found_or_at_least_named(bench):
    recording = ping(bench, sweep="down")
    found, told = bench.beams(recording), bench.beams(recording, sweep="up")
    assert finest_peak(found, 40) == pytest.approx((1500, UNIT_SINE_DB), abs=1)
    assert "falling linear sweep, which is used" in found.notices[0]
    assert "try the sweep 'down'" in told.notices[0]


@pytest.mark.parametrize(
    ("sweep", "shape"),
    [("up", "straight"), ("hfm-down", "straight"), ("cw", "straight"), ("cw", "ring")],
)
def test_own_doppler_is_removed(bench, sweep, shape):
    speed_mps, places = 5.0 if sweep == "cw" else 2.5, bench.shape(shape, 16)
    recording = bench.ping(
        places, [bench.at(1500, 60)], sweep=sweep, mach=speed_mps / 1500, noise=0.05
    )
    still, moving = (
        bench.beams(recording, sweep=sweep, looks=1, own_speed_mps=speed)
        for speed in (0, speed_mps)
    )
    range_m, level_db = finest_peak(moving, 60)
    assert level_db == pytest.approx(UNIT_SINE_DB, abs=0.7)
    if sweep == "cw":  # 2.4 Hz off, which is past the first null of its filter
        assert finest_peak(still, 60)[1] < level_db - 6
        assert bench.peak(moving, bench.sharp(moving))[1] == pytest.approx(60, abs=2)
    else:  # 1.2 Hz of a sweep at 100 Hz/s is 12 ms
        assert range_m == pytest.approx(1500, abs=1)
        assert abs(finest_peak(still, 60)[0] - 1500) == pytest.approx(9, abs=1.5)


@pytest.mark.parametrize(("rate_hz", "zone"), [(560, 2), (330, 3), (240, 4)])
def test_band_pass_samples_give_the_same_echo(bench, rate_hz, zone):
    beams = bench.beams(ping(bench, sample_rate_hz=rate_hz, nyquist_zone=zone))
    assert finest_peak(beams, 40) == pytest.approx((1500, UNIT_SINE_DB), abs=1)
    assert bench.peak(beams)[1] == pytest.approx(40, abs=0.3)
    with pytest.raises(InputError, match=f"Nyquist zone to {zone}"):
        bench.beams(ping(bench, sample_rate_hz=rate_hz))


def test_a_clipped_blast_is_named_and_marked(bench):
    clean = ping(bench, source=bench.at(300, 0), blast=100)
    beams = bench.beams(replace(clean, samples=clean.samples.clip(-60, 60)))
    cbf = oawrs.Recipe().updated({"method": "cbf"}).method
    clipped = sharpening.sharpen(beams, cbf).marks[0][:, 0] & Mark.CLIPPED > 0
    assert "clipped" in beams.notices[0]
    assert clipped[1] and beams.rows[clipped].max() < 600  # the blast lasts from 150 to 525 m
    assert bench.beams(clean).notices == ()


def test_a_steady_tone_is_removed_without_harming_echoes(bench):
    clean = ping(bench, source=bench.at(300, 0), blast=100, seconds=10, noise=0.5)
    time_s = np.arange(12000)[:, None] / 1200 + bench.shape("straight", 16).real * 0.5 / 1500
    noisy = replace(clean, samples=clean.samples + np.cos(2 * np.pi * 421.3 * time_s))
    wanted, found = bench.beams(clean), bench.beams(noisy)
    kept = bench.beams(noisy, steady_tones="keep")
    assert found.notices == ("Steady tone at 421.3 Hz removed.",)
    stripe = slice(20, 40), np.abs(found.bearing_deg - 30).argmin()
    assert kept.cbf[0][stripe].mean() > 30 * wanted.cbf[0][stripe].mean()
    assert found.cbf[0][stripe].mean() == pytest.approx(wanted.cbf[0][stripe].mean(), rel=0.25)
    assert finest_peak(found, 40) == pytest.approx(finest_peak(wanted, 40), abs=0.3)


def test_passive_tones_are_kept_unless_asked(bench):
    sea = bench.noise(bench.shape("straight", 16), [], given=False, seconds=10)
    hum = replace(
        sea, samples=sea.samples + np.cos(2 * np.pi * 440 * np.arange(12000)[:, None] / 1200)
    )
    kept, removed = (
        bench.beams(hum, band_hz=(400, 480), steady_tones=t) for t in ("auto", "remove")
    )
    assert kept.cbf[0].max() == pytest.approx(0.5, rel=0.2)
    assert removed.cbf[0].mean(axis=0).max() < 0.02
