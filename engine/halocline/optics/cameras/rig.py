"""The camera array's geometry: how far a point at some depth moves from view to view."""

import math
from dataclasses import dataclass
from typing import Self

from halocline.errors import InputError
from halocline.io.setups import CameraSetup
from halocline.settings import Settings, setting

NO_GEOMETRY = (
    "Depth needs the rig's geometry. Give the focal length, pixel pitch and camera pitch, "
    "or work in pixels of disparity."
)


@dataclass(frozen=True, kw_only=True)
class RigCorrections(Settings, key="rig_corrections"):
    """Where a rig departs from parallel pinhole cameras in one medium."""

    backdrop_mm: float | None = setting(
        None,
        help="The distance to what fills most of the picture. It makes depths absolute.",
        low=1.0,
        label="Backdrop distance",
        unset="unknown",
    )
    backdrop_point_px: tuple[float, float] | None = setting(
        None,
        help="x and y of the point that lies at that distance, if the scene is not one plane.",
        advanced=True,
        unset="most of it",
    )
    saved_rig: str = setting(
        "",
        help="A rig that an earlier take measured. It makes depths absolute, if that take's were.",
        file="Rig (*.json)",
    )
    checkerboard: tuple[int, int] | None = setting(
        None,
        help="Calibrate on a checkerboard in the opening frames: its inner corners, such as 9 6.",
        low=4,
        high=50,
        advanced=True,
        unset="none",
    )
    square_mm: float | None = setting(
        None, help="The side of its squares.", low=0.1, advanced=True, unset="unknown"
    )
    align_views: bool = setting(
        True, help="Measure how each camera points, and correct it.", advanced=True
    )
    steady_views: bool = setting(True, help="Take shake out before decoding.", advanced=True)
    focal_length_px: float | None = setting(
        None,
        help="Focal length in pixels, as a calibration gives it. It overrides lens and sensor.",
        low=1e-3,
        label="Calibrated focal length",
        advanced=True,
        unset="none",
    )
    disparity_offset_px: float = setting(
        0.0, help="Disparity of the horizon; negative for converging cameras.", advanced=True
    )
    wall_distance_mm: float | None = setting(
        None,
        help="Distance to a flat wall or port with water behind it; 0 for a port at the lens.",
        low=0.0,
        unset="no wall",
    )
    water_index: float = setting(
        1.333, help="Refractive index behind the wall.", low=1.0, high=2.0, advanced=True
    )


@dataclass(frozen=True, kw_only=True)
class Rig(RigCorrections, CameraSetup):
    """A square grid of like pinhole cameras, perhaps looking through a flat wall into water.

    Examples
    --------
    >>> rig = optics.Rig(focal_length_mm=20, pixel_pitch_um=100, camera_pitch_mm=50)
    >>> rig.disparity_px(2000), rig.depth_mm(10)
    (5.0, 1000.0)
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.checkerboard and not self.square_mm:
            raise InputError("Give the side of the checkerboard's squares too.")

    @classmethod
    def of(cls, setup: CameraSetup, corrections: RigCorrections | None = None) -> Self:
        """The rig that a recording's `setup` describes."""
        return cls(**setup.values() | (corrections.values() if corrections else {}))

    @property
    def groups(self) -> tuple[CameraSetup, RigCorrections]:
        """The two groups of settings that make it, as projects and results keep them."""
        return CameraSetup.from_values(self.values()), RigCorrections.from_values(self.values())

    @property
    def has_geometry(self) -> bool:
        """Whether disparities can be turned into depths."""
        lens = self.focal_length_px or (self.focal_length_mm and self.pixel_pitch_um)
        return bool(lens and self.camera_pitch_mm)

    @property
    def focal_px(self) -> float:
        """The focal length in pixels."""
        if self.focal_length_px is not None:
            return self.focal_length_px
        if self.focal_length_mm is None or self.pixel_pitch_um is None:
            raise InputError(NO_GEOMETRY)
        return 1e3 * self.focal_length_mm / self.pixel_pitch_um

    def disparity_px(self, depth_mm: float) -> float:
        """Return the shift per grid step of a point at a true depth from the cameras."""
        if not depth_mm > 0:
            raise InputError(f"Depth must be above 0 mm, got {depth_mm:g}.")
        wall_mm = self.wall_distance_mm
        if wall_mm is not None and depth_mm > wall_mm:  # Paraxial refraction: water looks shallow.
            depth_mm = wall_mm + (depth_mm - wall_mm) / self.water_index
        return self.parallax_px_mm / depth_mm + self.disparity_offset_px

    def depth_mm(self, disparity_px: float) -> float:
        """Return the true depth for a disparity; `math.inf` at or beyond the horizon's."""
        parallax_px_mm, shift_px = self.parallax_px_mm, disparity_px - self.disparity_offset_px
        apparent_mm = parallax_px_mm / shift_px if shift_px > 0 else math.inf
        wall_mm = self.wall_distance_mm
        if wall_mm is not None and apparent_mm > wall_mm:
            return wall_mm + (apparent_mm - wall_mm) * self.water_index
        return apparent_mm

    def disparity_range_px(self, height_px: int, width_px: int) -> tuple[float, float]:
        """Return the disparities worth searching: up to where the outer views share a fifth.

        With geometry they start at the horizon; without, either sign may be nearer.
        """
        reach_px = min(height_px, width_px) / 2.5
        if self.has_geometry:
            return self.disparity_offset_px, max(self.disparity_offset_px, 0.0) + reach_px
        return -reach_px, reach_px

    @property
    def parallax_px_mm(self) -> float:
        """Disparity times apparent depth."""
        if self.camera_pitch_mm is None:
            raise InputError(NO_GEOMETRY)
        return self.focal_px * self.camera_pitch_mm
