"""The state of the Optics tab, and the jobs that keep it up to date. Free of Qt."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halocline.io.origin import Origin
from halocline.io.recordings import CameraRecording, LazyArray, Recording
from halocline.io.setups import CameraSetup
from halocline.optics import (
    AlignedArray,
    DecodeSettings,
    Decoding,
    DepthMap,
    FocusCurve,
    Message,
    Mounting,
    Rig,
    Source,
    depth_map,
    focus_curve,
    measure_rig,
)
from halocline.optics.cameras.probe import brightness_trace
from halocline.optics.cameras.rig import RigCorrections
from halocline.optics.evaluation.metrics import BitScore, KnownMessage
from halocline.optics.exports import Focusing
from halocline.optics.receiver import Framing, bits_to_binary
from halocline_app.optics.player import FrameRequest, Player
from halocline_app.optics.reception import LIVE_METHOD, Reception
from halocline_app.shell.jobs import NewJob
from halocline_app.shell.value import Value

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")


@dataclass(frozen=True, eq=False)
class PointTrace:
    point_px: tuple[float, float]
    levels: NDArray[np.float32]


class OpticsModel:
    def __init__(self, new_job: NewJob) -> None:
        self.recording: CameraRecording | None = None
        self._reopen: Callable[[], Recording] | None = None
        self.setup, self.corrections = Value(CameraSetup()), Value(RigCorrections())
        self.mounting, self.decode = Value(Mounting()), Value(DecodeSettings())
        self.focusing, self.known = Value(Focusing()), Value(KnownMessage())
        self.index, self.playing, self.following = Value(0), Value(False), Value(False)

        self.array: Value[AlignedArray | None] = Value(None)
        self.disparity_px = Value(0.0)  # In focus: the user's choice, or else the source's.
        self.chosen: Value[Message | None] = Value(None)
        self.reviewed: Value[Message | None] = Value(None)  # Shown whole until the frame changes.
        self.point_px: Value[tuple[float, float] | None] = Value(None)
        self.curve: Value[FocusCurve | None] = Value(None)
        self.point_trace: Value[PointTrace | None] = Value(None)

        self.mapping_depth, self.mapping = Value(False), new_job("Mapping depth")
        self.depth: Value[DepthMap | None] = Value(None)

        self.aligning = new_job("Aligning the cameras")
        self.player = Player(new_job("Refocusing"))
        self.reception = Reception(new_job("Decoding"), self._take_longer)
        self.sweeping, self.tracing = new_job("Finding the focus"), new_job("Tracing")
        self.reductions = (1, 1)  # Pixels under each screen pixel, which the view keeps true.
        self._jumped_to = 0
        self._opening = False
        self._origin = Origin()
        self._stored: Decoding | None = None  # waits for its cameras to be aligned

        for geometry in (self.setup, self.corrections, self.mounting):
            geometry.listen(self._align)
        self.decode.listen(self._decode_afresh)
        self.reception.finished.listen(self._take_fit)
        for reason in (self.mapping_depth, self.array, self.index, self.playing):
            reason.listen(self._map_depth)
        self.reception.finished.listen(self._show_first_message)
        for move in (self.index, self.chosen):
            move.listen(lambda: self.reviewed.set(None))
        self.following.listen(self._change_following)
        for cause in (self.focusing, self.array, self.chosen, self.reception.decoding):
            cause.listen(self._settle_focus)
        for change in (self.index, self.playing, self.disparity_px):
            change.listen(self._show)

    def open(self, recording: CameraRecording, reopen: Callable[[], Recording] | None) -> None:
        self._opening = True
        self.array.set(None)  # first, or the last file would be drawn once more
        self._forget_results()
        was_simulated = self.recording is not None and self.recording.simulation is not None
        self.recording, self._reopen = recording, reopen
        for switch in (self.playing, self.following, self.mapping_depth):
            switch.set(False)
        self.index.set(0)
        self.setup.set(recording.setup)
        self.focusing.set(replace(self.focusing.value, disparity_px=None))
        if recording.simulation is not None or was_simulated:
            framing = Framing.from_values(recording.simulation or {})
            self.decode.set(self.decode.value.updated(framing.values()))
        self._opening = False
        self._align()

    @property
    def can_follow(self) -> bool:
        paths = self.recording.paths if self.recording else ()
        growable = len(paths) == 1 and paths[0].suffix.lower() in HDF5_SUFFIXES
        return growable and self.decode.value.method == LIVE_METHOD

    @property
    def messages(self) -> tuple[Message, ...]:
        decoding = self.reception.decoding.value
        return decoding.messages if decoding else ()

    @property
    def message(self) -> Message | None:
        """The chosen one; or else the first, or the newest in a growing file."""
        if self.chosen.value is not None or not self.messages:
            return self.chosen.value
        return self.messages[-1 if self.following.value else 0]

    @property
    def source(self) -> Source | None:
        return self.message.source if self.message else None

    @property
    def known_bits(self) -> list[int]:
        """What the user typed, or else what the simulator sent, if it had only one lamp."""
        made = self.recording
        alone = made and not (made.simulation or {}).get("second_message")
        truth = made.truth.get("bits", ()) if made and alone else ()
        return self.known.value.payload or list(map(int, truth))

    @property
    def score(self) -> BitScore | None:
        """None until the decoding is finished and the bits are known."""
        known = self.known_bits
        if not (known and self.recording and self.reception.finished.value):
            return None
        sent = replace(self.known.value, known_bits=bits_to_binary(known), known_text="")
        return sent.score(self.messages, sent=len(self.recording.truth.get("bit_edges", [0])))

    def result(self, *, unfinished: bool = False) -> Decoding | None:
        """The decoding for the settings in force."""
        found, array = self.reception.decoding.value, self.array.value
        jobs = self.aligning.state.value, self.reception.job.state.value
        current = not (self.aligning.busy or any(job.stale for job in jobs))
        if not (found and array and current and (unfinished or self.reception.finished.value)):
            return None
        groups = self.setup, self.corrections, self.mounting, self.decode, self.known
        settings = tuple(group.value for group in groups)
        return replace(found, origin=self._origin, settings=settings, array=array)

    def show_stored(self, decoding: Decoding) -> None:
        """Show it in place of decoding, until a setting changes."""
        self._stored = decoding
        if not self.aligning.busy:
            self._start_decoding()

    def refresh(self) -> None:
        """Run again whatever was cancelled or failed."""
        if self.aligning.state.value.stale:
            self._align()  # and all else follows from it
            return
        if self.reception.job.state.value.stale:
            self._start_decoding()
        if self.sweeping.state.value.stale and self.point_px.value is not None:
            self.click(*self.point_px.value)
        if self.mapping.state.value.stale:
            self._map_depth()
        if self.tracing.state.value.stale:
            self.trace_point(True)
        self._show()

    def focus_at(self, disparity_px: float | None) -> None:
        """None keeps the source in focus."""
        self.focusing.set(replace(self.focusing.value, disparity_px=disparity_px))

    def click(self, x_px: float, y_px: float) -> None:
        """Mark a point of the refocused picture, and focus on what lies there."""
        frame = self.player.shown.value
        if frame is None:
            return
        array, (height, width) = frame.request.array, frame.views.shape[2:4]
        if not (-0.5 <= x_px <= width - 0.5 and -0.5 <= y_px <= height - 0.5):
            return
        self.tracing.reset()
        self.point_trace.set(None)
        self.point_px.set((x_px, y_px))
        if array.cameras.sum() > 1:
            place: dict[str, Any] = {"x_px": x_px, "y_px": y_px, "cameras": array.cameras}
            self.sweeping.submit(
                lambda progress: focus_curve(frame.views, array.rig, progress=progress, **place),
                self._take_curve,
            )

    def trace_point(self, wanted: bool) -> None:
        """Trace the marked point, or go back to the source's trace."""
        array, point, disparity_px = self.array.value, self.point_px.value, self.disparity_px.value
        if not wanted:
            self.tracing.reset()
            self.point_trace.set(None)
        elif array is not None and point is not None:
            place = {"x_px": point[0], "y_px": point[1], "disparity_px": disparity_px}
            self.tracing.submit(
                lambda progress: brightness_trace(array, progress=progress, **place),
                lambda levels: self.point_trace.set(PointTrace(point, levels)),
            )

    def set_known_distance(self, distance_mm: float) -> None:
        """What lies at the marked point, or else the backdrop, is that far away."""
        known = {"backdrop_mm": distance_mm, "backdrop_point_px": self.point_px.value}
        self.corrections.set(self.corrections.value.updated(known))

    def toggle_camera(self, number: int) -> None:
        off = set(self.mounting.value.cameras_off) ^ {number}
        self.mounting.set(replace(self.mounting.value, cameras_off=tuple(sorted(off))))

    def jump_to(self, message: Message) -> None:
        """Go to the first frame in which a message's light is lit, and show the message whole."""
        if self.recording is None:
            return
        frame = round(message.edges[0])
        if message.trace is not None and message.trace_frames is not None:
            lit = message.trace_frames[(message.trace > 0.8) & (message.trace_frames >= frame)]
            frame = int(lit[0]) if len(lit) else frame
        self._jumped_to = min(max(frame, 0), self.recording.frames.shape[0] - 1)
        self.index.set(self._jumped_to)
        self.chosen.set(message)
        self.reviewed.set(message)
        self.focus_at(None)

    def _show_first_message(self) -> None:
        """Unless the user has already gone somewhere."""
        elsewhere = self.index.value not in (0, self._jumped_to)
        moved = elsewhere or self.playing.value or self.focusing.value.disparity_px is not None
        if self.messages and self.reception.finished.value and not moved:
            self.jump_to(self.messages[0])

    def _forget_results(self) -> None:
        self.player.clear()
        self.reception.clear()
        self.sweeping.reset()
        self.tracing.reset()
        for result in (self.chosen, self.point_px, self.curve, self.point_trace):
            result.set(None)

    def _align(self) -> None:
        if self._opening or self.recording is None:
            return
        frames, mounting = self.recording.frames, self.mounting.value
        rig = Rig.of(self.setup.value, self.corrections.value)
        recording, self._stored = self.recording, None

        def align(_: object) -> tuple[AlignedArray, Origin]:
            array = AlignedArray(frames, rig, mounting)
            fit = measure_rig(array.views(0), array.rig, cameras=array.cameras)
            return array.fitted(fit), Origin.stamped(recording)

        self.aligning.submit(align, self._take_array)

    def _take_fit(self) -> None:
        """The receiver has measured more than one frame could show: shake, starts and gains."""
        array, found = self.array.value, self.reception.decoding.value
        if array and found and found.rig_fit and self.reception.finished.value:
            self.array.set(array.fitted(found.rig_fit))

    def _map_depth(self) -> None:
        """A map takes a second or two, so it is made only for a frame at rest."""
        array, index = self.array.value, self.index.value
        if array is None or not self.mapping_depth.value or self.playing.value:
            self.mapping.reset()
            self.depth.set(None)
            return
        rig, cameras = array.rig if array.gives_depth else None, array.cameras
        self.mapping.submit(
            lambda progress: depth_map(array.views(index), rig, cameras=cameras, progress=progress),
            self.depth.set,
        )

    def _take_array(self, made: tuple[AlignedArray, Origin]) -> None:
        array, self._origin = made
        self.sweeping.reset()
        self.tracing.reset()
        self.curve.set(None)
        self.point_trace.set(None)
        self.array.set(array)
        self._start_decoding()

    def _take_longer(self, array: AlignedArray) -> None:
        current = self.array.value
        if self.recording and current and array.shape[0] > current.shape[0]:
            watching_the_end = self.index.value >= current.shape[0] - 2
            self.recording = replace(self.recording, frames=array.stored)
            self.array.set(array)
            if watching_the_end:
                self.index.set(array.shape[0] - 2)

    def _decode_afresh(self) -> None:
        self._stored = None
        self._start_decoding()

    def _start_decoding(self) -> None:
        array = self.array.value
        self.chosen.set(None)
        if not self.can_follow:
            self.following.set(False)
        if array is None or (array.shape[0] < 2 and not self.following.value):
            self.reception.clear()
        elif self._stored is not None and not self.following.value:
            self.reception.show(self._stored)
        else:
            self.reception.start(array, self.decode.value, self._rereader())

    def _rereader(self) -> Callable[[], LazyArray] | None:
        reopen = self._reopen
        if not self.following.value or reopen is None:
            return None

        def reread() -> LazyArray:
            longer = reopen()
            assert isinstance(longer, CameraRecording)
            return longer.frames

        return reread

    def _change_following(self) -> None:
        if not self.following.value:
            self.reception.stop_following()
        elif array := self.array.value:
            self.index.set(array.shape[0] - 1)
            self._start_decoding()

    def _take_curve(self, curve: FocusCurve) -> None:
        self.curve.set(curve)
        self.focus_at(round(curve.best_disparity_px, 2))

    def _settle_focus(self) -> None:
        array, wanted_px = self.array.value, self.focusing.value.disparity_px
        if array is None:
            return
        if wanted_px is None and self.source is not None:
            wanted_px = self.source.disparity_px
        if wanted_px is None:
            scene_px = array.fit and array.fit.scene_disparities_px
            wanted_px = round(
                sum(scene_px or array.rig.disparity_range_px(*array.shape[3:])) / 2, 2
            )
        self.disparity_px.set(wanted_px)
        self._show()

    def _show(self) -> None:
        if (array := self.array.value) is not None:
            request = FrameRequest(
                array=array,
                index=min(self.index.value, array.shape[0] - 1),
                disparity_px=self.disparity_px.value,
                combine=self.focusing.value.combine,
                reductions=self.reductions if self.playing.value or self.following.value else None,
            )
            self.player.show(request)
