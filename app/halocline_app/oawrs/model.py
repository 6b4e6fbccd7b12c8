"""The tab's state, and which work each change starts. Free of Qt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from halocline.errors import InputError
from halocline.io.recordings import ArrayRecording, SoundRecording
from halocline.io.setups import ArraySetup
from halocline.oawrs import BearingContact, Recipe, Result, extract_beam
from halocline.oawrs.beamforming.beamformed import PLACE, place_of
from halocline.oawrs.beamforming.forming import ArraySource, is_active
from halocline.oawrs.contacts.contact import Contact
from halocline.oawrs.deconvolution.sharpening import refusal
from halocline.oawrs.imaging import gathered
from halocline.oawrs.maps import measuring
from halocline.oawrs.maps.measuring import Point
from halocline.oawrs.settings import MethodSettings
from halocline.oawrs.simulation import scoring
from halocline.oawrs.simulation.scenes import PAPER_SUBAPERTURE
from halocline.oawrs.survey.survey_map import Survey
from halocline_app.oawrs.contacts.finder import ContactFinder
from halocline_app.oawrs.measurements.shapes import Reading, read_shapes
from halocline_app.oawrs.pictures import making
from halocline_app.oawrs.pictures.making import BeamCache, MethodPicture
from halocline_app.oawrs.pictures.projections import FromNorth, NorthUp, Polar
from halocline_app.oawrs.survey.surveyor import Surveyor
from halocline_app.oawrs.view_settings import (
    SURVEY_PINGS,
    TRUTH,
    WHOLE_ARRAY,
    ImageViewSettings,
    array_key,
    starting_recipe,
    starting_view,
)
from halocline_app.oawrs.work import Shape
from halocline_app.shell.jobs import NewJob, Reporter
from halocline_app.shell.value import Value


class OawrsModel:
    def __init__(self, new_job: NewJob) -> None:
        defaults = Recipe()
        self.groups: dict[str, Value[Any]] = {
            group.name: Value(getattr(defaults, group.name)) for group in fields(Recipe)
        }
        self.setup = Value(ArraySetup(sample_rate_hz=1, element_spacing_m=1, sound_speed_mps=1))
        self.view = Value(ImageViewSettings())
        self.ping = Value(0)  # the index behind the setting, for the transport bar
        self.source: Value[ArraySource | None] = Value(None)  # before edits to its set-up
        self.towed: Value[ArraySource | None] = Value(None)  # after those, and cut into pings
        self.cbf: Value[MethodPicture | None] = Value(None)
        self.deconvolved: Value[MethodPicture | None] = Value(None)
        self.companions: Value[tuple[MethodPicture, ...]] = Value(())
        self.cursor: Value[Point | None] = Value(None)  # bearing, and range or time
        self.shapes: Value[tuple[Shape, ...]] = Value(())
        self.readings: Value[tuple[Reading, ...]] = Value(())
        self.contacts = ContactFinder(new_job)
        self.surveyor = Surveyor(new_job)
        self.fill_in = True  # off while playing, where blanking each ping would flicker

        self.beam_job = new_job("Beamforming")
        self.method_job = new_job("Deconvolving")
        self.companion_job = new_job("Comparing")
        self.reading_job = new_job("Measuring")
        self._tow_job = new_job("Finding the pings")
        self._listening_job = new_job("Forming the beam")
        self._cache: BeamCache | None = None
        self._stored: Result | None = None
        self._held = False
        self._asked: tuple[object, ...] = ()

        for name, group in self.groups.items():
            group.listen(self._method_changed if name == "method" else self.refresh)
        self.setup.listen(self._setup_changed)
        self.view.listen(lambda: self.refresh() if self._outgrown() else self._accompany())
        self.shapes.listen(self._measure)
        self.ping.listen(lambda: self.change(ping=self.ping.value + 1))
        self.groups["pings"].listen(lambda: self.ping.set(self.recipe.pings.ping - 1))

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{name: group.value for name, group in self.groups.items()})

    @property
    def active(self) -> bool:
        return self._cache is None or is_active(self._cache.source, self.recipe)

    @property
    def on_map(self) -> bool:
        cbf = self.cbf.value
        return self.view.value.view == "map" and (cbf.beams.active if cbf else self.active)

    @property
    def shows_survey(self) -> bool:
        return self.on_map and self.surveyor.wanted.value and self.view.value.show_survey

    @property
    def from_north(self) -> bool:
        cbf = self.cbf.value
        return self.view.value.true_bearing and not (cbf.beams.active if cbf else self.active)

    @property
    def projection(self) -> Polar | None:
        return self.projection_of(self.cbf.value) if self.cbf.value else None

    def projection_of(self, picture: MethodPicture) -> Polar:
        if self.on_map:
            return NorthUp(picture)
        return (
            FromNorth(picture) if self.from_north and not picture.beams.active else Polar(picture)
        )

    def open(self, source: ArraySource) -> None:
        """The array's settings carry over only to another recording of the same array."""
        before = self.source.value
        recipe, view = starting_recipe(source), starting_view(source)
        if before is not None and array_key(before) == array_key(source):
            recipe, view = self.recipe.updated({"ping": 1}), {}
        with self._holding():
            for job in (self.method_job, self.companion_job, self.reading_job, self._listening_job):
                job.reset()
            self._tow_job.reset()
            self.contacts.forget()
            self.surveyor.forget()
            for result in (self.cbf, self.deconvolved, self.cursor, self.towed):
                result.set(None)
            for results in (self.companions, self.shapes, self.readings):
                results.set(())
            self._set_recipe(recipe)
            self.change_view(**view)
            self._cache, self._stored = BeamCache(source), None
            self.setup.set(source.setup if isinstance(source, ArrayRecording) else place_of(source))
            self.source.set(source)

    def show_stored(self, result: Result) -> None:
        """Its pictures serve until a control asks for something that needs the element data."""
        if "deconvolved" in result.images:
            self._stored = replace(result, recipe=self.recipe)
            self.refresh()

    def change(self, **values: Any) -> None:
        """Set fields of any of the recipe's groups."""
        if (recipe := self.recipe.updated(values)) != self.recipe:
            with self._holding():
                self._set_recipe(recipe)

    def change_view(self, **values: Any) -> None:
        self.view.set(self.view.value.updated(values))

    def show_survey(self, shown: bool) -> None:
        """If there is none yet, this starts one of the next few pings."""
        source = self.towed.value
        if shown and not self.surveyor.wanted.value and isinstance(source, ArrayRecording):
            run = min(source.samples.shape[0], SURVEY_PINGS)
            first = min(self.recipe.pings.ping, source.samples.shape[0] - run + 1)
            self.change(ping=first, pings_averaged=run, survey="auto")
        self.change_view(view="map", show_survey=shown)

    def point_at(self, point: Point) -> None:
        self.contacts.chosen.set(None)
        self.cursor.set(point)

    def choose(self, contact: Contact, time_s: float | None = None) -> None:
        """Put the cursor on it; on a passive one, as near to `time_s` or the cursor as it goes."""
        if (cbf := self.cbf.value) is None:
            return
        if isinstance(contact, BearingContact):
            near_s = (self.cursor.value or (0, 0))[1] if time_s is None else time_s
            near_s = min(max(near_s, contact.times_s[0]), contact.times_s[-1])
            point = contact.bearing_at(near_s), near_s
        else:  # it may be another ping's, and the pictures are seen from the first
            range_m, bearing_deg, _ = cbf.placing.to_polar(contact.east_m, contact.north_m)
            point = float(bearing_deg), float(range_m)
        self.cursor.set(measuring.snapped(cbf.beams, *point))
        self.contacts.chosen.set(contact)

    def compare_as_in_paper(self) -> None:
        self.change(subaperture_elements=PAPER_SUBAPERTURE, subaperture_overlap=0.5)
        self.change_view(third=WHOLE_ARRAY)

    def refusal(self, name: str) -> str | None:
        """Why a method, the truth or the whole array cannot be shown just now."""
        cbf = self.cbf.value
        if cbf is None:
            return None
        if name == TRUTH:
            return None if scoring.has_truth(cbf.source, cbf.beams) else scoring.NO_TRUTH
        if name == WHOLE_ARRAY:
            parted = isinstance(cbf.source, ArrayRecording) and cbf.recipe.beam.subaperture_elements
            return (
                None if parted else "Choose a sub-aperture first: CBF already uses every element."
            )
        if cbf.formed.stored:
            return None  # only the element data can tell
        chosen = self.recipe.method
        return refusal(cbf.beams, chosen if name == chosen.method else MethodSettings(method=name))

    def shown(self) -> list[MethodPicture]:
        """The finished pictures of the beams on screen, CBF first."""
        cbf = self.cbf.value
        found = [cbf, self.deconvolved.value, *self.companions.value]
        fitting = [p for p in found if p and cbf and p.formed is cbf.formed and p.complete]
        return list({picture.name: picture for picture in fitting}.values())

    def finished(self) -> tuple[MethodPicture, MethodPicture | None]:
        """CBF and, unless its method refused, the deconvolved picture: both as the controls say."""
        cbf, method = self.cbf.value, self.method_job.state.value
        unfinished = method.busy or (method.stale and not method.failure)
        stale = any(job.state.value.stale for job in (self.beam_job, self.contacts.job))
        if cbf is None or stale or unfinished or self.surveyor.unfinished:
            raise InputError("The images are not finished. Wait for them, then export again.")
        return cbf, None if method.failure else self.deconvolved.value

    def result(self) -> Result:
        """What is on screen. It raises InputError if that is not finished."""
        cbf, after = self.finished()
        contacts = self.contacts.found.value
        if cbf.formed.stored is not None:
            return replace(cbf.formed.stored, contacts=contacts, source=self.towed.value)
        shown = {"cbf": cbf} | ({"deconvolved": after} if after else {})
        maps = cbf.map
        if maps is not None:
            layers = {name: p.map.images[p.name] for name, p in shown.items() if p.map}
            maps = replace(maps, images=layers)
        marks = after.doubt.frames if after and after.doubt else ()
        recipe = replace(cbf.recipe, method=after.recipe.method) if after else cbf.recipe
        images = {name: picture.images for name, picture in shown.items()}
        polar = {name: picture.polar for name, picture in shown.items()}
        survey = self.surveyor.found.value
        return gathered(cbf.source, recipe, cbf.beams, images, polar, maps, marks, contacts, survey)

    def send_beam(self, deliver: Callable[[SoundRecording], object]) -> None:
        """Form as sound the beam that follows the chosen contact, or else the cursor's."""
        cbf, cursor, chosen = self.cbf.value, self.cursor.value, self.contacts.chosen.value
        if cbf is None or cursor is None or not isinstance(source := cbf.source, ArrayRecording):
            return
        towards = chosen if isinstance(chosen, BearingContact) else cursor[0]
        focus_m = cbf.beams.focus_at(cursor[0])

        def formed(sound: SoundRecording) -> None:
            if isinstance(towards, BearingContact):
                self.contacts.note_sent(sound.name, towards)
            deliver(sound)

        self._listening_job.submit(
            lambda report: extract_beam(
                source, towards, cbf.recipe, focus_m=focus_m, progress=report
            ),
            formed,
        )

    @contextmanager
    def _holding(self) -> Iterator[None]:
        """Many changes, then one run."""
        held, self._held = self._held, True
        try:
            yield
        finally:
            self._held = held
        self.refresh()

    def _set_recipe(self, recipe: Recipe) -> None:
        for name, group in self.groups.items():
            group.set(getattr(recipe, name))

    def _setup_changed(self) -> None:
        source, setup = self.source.value, self.setup.value
        if self._held or source is None:
            return
        if isinstance(source, ArrayRecording):
            source = replace(source, setup=setup)
        else:
            place = {name: getattr(setup, name) for name in PLACE}
            source = replace(source, attributes={**source.attributes, **place})
        self._cache, self._stored = BeamCache(source), None
        self.refresh()

    def refresh(self) -> None:
        """Bring the pictures up to date, from whatever is already worked out."""
        cache, recipe = self._cache, self.recipe
        if self._held or cache is None:
            return
        self.method_job.cancel()
        self.companion_job.cancel()
        self.contacts.job.cancel()
        self.surveyor.job.cancel()
        stored = self._stored if self._stored_serves() else None

        def work(report: Reporter) -> MethodPicture:
            if stored is None:  # first, so that a ping which fails can be stepped past
                report.publish(cache.towed(recipe, report))
            return making.conventional(cache, recipe, report, stored)

        def found_pings(source: ArraySource) -> None:
            self.beam_job.state.set(replace(self.beam_job.state.value, stale=True))
            self.towed.set(source)

        self._tow_job.reset()
        if stored is not None:
            self._tow_job.submit(lambda report: cache.towed(recipe, report), self.towed.set)
        self.beam_job.submit(work, self._formed, found_pings)

    def _stored_serves(self) -> bool:
        view = self.view.value
        comparing = view.third != "none" or view.compare or view.truth
        return self._stored is not None and not comparing and self._stored.recipe == self.recipe

    def _outgrown(self) -> bool:
        """Whether stored beams are on screen, and the controls now need the element data."""
        cbf = self.cbf.value
        return bool(cbf and cbf.formed.stored) and not self._stored_serves()

    def _formed(self, cbf: MethodPicture) -> None:
        before = self.cbf.value
        if cbf.formed.stored and not self._stored_serves():  # a control moved meanwhile
            self.refresh()
            return
        self.cbf.set(cbf)
        if self.cursor.value is None or (before and before.beams.active != cbf.beams.active):
            self.cursor.set(cbf.point_of_interest)
        self.surveyor.survey(cbf, lambda survey: self._surveyed(cbf, survey))

    def _surveyed(self, cbf: MethodPicture, survey: Survey | None) -> None:
        if survey is None or survey.targets is None:
            self.contacts.search(cbf)
        else:
            self.contacts.adopt(survey.targets)
        self._deconvolve()  # only now, since a survey is shown in its place
        self._measure()

    def _method_changed(self) -> None:
        if self._held or self.beam_job.busy:
            return  # its result will be deconvolved by the method of that moment
        if self.beam_job.state.value.stale or self._outgrown():
            self.refresh()
        else:
            self._deconvolve()

    def _deconvolve(self) -> None:
        cbf, recipe, fill_in = self.cbf.value, self.recipe, self.fill_in
        if cbf is None:
            return
        self._asked = ()
        self.companion_job.cancel()

        def done(picture: MethodPicture | None) -> bool:
            self.deconvolved.set(picture)
            self._accompany(waited=True)
            self._measure()
            return False  # a failure is still shown

        self.method_job.submit(
            lambda report: making.deconvolved(cbf, recipe, report, fill_in=fill_in),
            done,
            self.deconvolved.set,
            lambda error: done(None),
        )

    def _accompany(self, *, waited: bool = False) -> None:
        """The main pictures come first, so this waits for them."""
        cbf, view, recipe = self.cbf.value, self.view.value, self.recipe
        if cbf is None or self.beam_job.busy or (self.method_job.busy and not waited):
            return
        wanted = dict.fromkeys([view.third, *[TRUTH] * view.truth, *view.compare])
        skipped = ("none", recipe.method.method)
        names = [name for name in wanted if name not in skipped and not self.refusal(name)]
        if self._asked == (asked := (cbf, names, view.third)):
            return
        self._asked = asked
        if not names:
            self.companion_job.reset()
            self.companions.set(())
            return

        def work(report: Reporter) -> tuple[MethodPicture, ...]:
            made: tuple[MethodPicture, ...] = ()
            for picture in making.companions(cbf, recipe, names, view.third, report):
                report.publish(made := (*made, picture))
            return made

        self.companion_job.submit(work, self.companions.set, self.companions.set)

    def _measure(self) -> None:
        cbf, shapes, after = self.cbf.value, self.shapes.value, self.deconvolved.value
        if cbf is None or not shapes:
            self.reading_job.reset()
            self.readings.set(())
            return
        if after is not None and not (after.complete and after.formed is cbf.formed):
            after = None
        survey = None if self.surveyor.unfinished else self.surveyor.found.value
        self.reading_job.submit(
            lambda report: read_shapes(shapes, cbf, after, survey, report), self.readings.set
        )
