"""The values that describe each kind of recording: a file states them, or the user does."""

from dataclasses import dataclass
from typing import Any

from halocline.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SoundSetup(Settings, key="sound_setup"):
    """What a file must say about its sound."""

    sample_rate_hz: float = setting(help="Samples a second in each channel.", low=1e-6, high=1e10)


def _of_the_sea(meaning: str, **declared: Any) -> Any:
    return setting(None, help=meaning, unset="unknown", advanced=True, **declared)


@dataclass(frozen=True, kw_only=True)
class ArraySetup(SoundSetup, key="array_setup"):
    """An array, its place and, if it is active, its pulse and the sea that it sounds.

    Examples
    --------
    >>> io.ArraySetup(sample_rate_hz=4000, element_spacing_m=0.75, sound_speed_mps=1500).active
    False
    """

    element_spacing_m: float | None = setting(
        None,
        help="Distance between the elements of an evenly spaced line.",
        low=1e-6,
        high=1e4,
        unset="from positions",
    )
    sound_speed_mps: float = setting(help="Speed of sound in the medium.", low=1.0, high=1e5)
    centre_frequency_hz: float | None = setting(
        None, help="Centre of the pulse; the carrier of baseband data.", low=1e-3, unset="none"
    )
    bandwidth_hz: float | None = setting(
        None, help="Width of the pulse's frequency sweep.", low=1e-6, unset="none"
    )
    pulse_s: float | None = setting(
        None, help="Length of the pulse. Passive data has none.", low=0.0, unset="passive"
    )
    start_s: float = setting(0.0, help="Time of the first sample after the pulse begins.")
    axis_deg: float = setting(
        90.0, help="Compass direction from the first element to the last.", low=-360, high=360
    )
    source_east_m: float = setting(0.0, help="The source's position east of the array's centre.")
    source_north_m: float = setting(0.0, help="The source's position north of the array's centre.")
    latitude_deg: float | None = setting(
        None, help="WGS 84 latitude of the array's centre.", low=-90, high=90, unset="unknown"
    )
    longitude_deg: float | None = setting(
        None, help="WGS 84 longitude of the array's centre.", low=-180, high=360, unset="unknown"
    )
    nyquist_zone: int = setting(
        1,
        help="For real samples taken below their own frequency: the band lies between "
        "(zone - 1) and zone times half the sample rate.",
        low=1,
        high=1000,
        advanced=True,
    )
    source_level_db: float | None = _of_the_sea(
        "The pulse's level in dB re 1 µPa at 1 m.", low=0, high=300
    )
    source_depth_m: float | None = _of_the_sea("Depth of the source.", low=0, high=12_000)
    array_depth_m: float | None = _of_the_sea("Depth of the array.", low=0, high=12_000)
    water_depth_m: float | None = _of_the_sea("Depth of the water.", low=1e-3, high=12_000)
    seabed_speed_mps: float | None = _of_the_sea("Speed of sound in the seabed.", low=1, high=1e5)
    seabed_density_ratio: float | None = _of_the_sea(
        "The seabed's density over the water's.", low=0.1, high=20
    )
    seabed_loss_db_per_wavelength: float | None = _of_the_sea(
        "Attenuation in the seabed.", low=0, high=50, label="Seabed loss", unit="dB/λ"
    )

    @property
    def active(self) -> bool:
        return self.pulse_s is not None


@dataclass(frozen=True, kw_only=True)
class CameraSetup(Settings, key="camera_setup"):
    """What a file may say about its cameras. Views without geometry refocus in pixels.

    Examples
    --------
    >>> io.CameraSetup(frame_rate_hz=20).focal_length_mm is None
    True
    """

    frame_rate_hz: float | None = setting(None, help="Frames a second.", low=1e-3, unset="unknown")
    focal_length_mm: float | None = setting(
        None, help="Focal length of the lenses.", low=1e-3, unset="unknown"
    )
    pixel_pitch_um: float | None = setting(
        None, help="Distance between pixels on the sensor.", low=1e-3, unset="unknown"
    )
    camera_pitch_mm: float | None = setting(
        None, help="Distance between neighbouring cameras.", low=1e-3, unset="unknown"
    )
