"""A command with all of its settings, ready to run on any recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from halocline.errors import InputError
from halocline.io import ArrayRecording, CameraRecording, ImportOptions, NeedsMapping
from halocline.io.origin import Origin
from halocline.io.recordings import BeamformedImage, Recording
from halocline.io.writing.output import plain, refuse_overwriting
from halocline.progress import Progress
from halocline.results.protection import check_output
from halocline.settings import Settings, files_named
from halocline_app.cli.options import Parser, given
from halocline_app.domains import Command
from halocline_app.project import Project, TabState, Work, format_1, load_project
from halocline_app.project.contents import Groups
from halocline_app.project.shelf import Shelf


def add_order_options(parser: Parser, command: Command) -> None:
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="PROJECT",
        help="A project saved from the window. Its settings, calibration and corrections apply "
        "where no option is given.",
    )
    parser.add_settings("settings", *command.job.settings)
    parser.add_settings(
        "describing the file (these override what it says)", ImportOptions, command.domain.setup
    )


@dataclass(frozen=True)
class Order:
    command: Command
    values: Mapping[str, Any]  # the settings that were typed
    typed: Origin  # how the options say to read each file
    tab: TabState  # as the project has it
    works: tuple[Work, ...] = ()  # the project's recordings, with their calibration and corrections

    @classmethod
    def from_options(cls, command: Command, values: Mapping[str, Any]) -> Self:
        domain = command.domain
        typed = Origin(
            kind=domain.kind,
            options=given(values, [ImportOptions]),
            overrides=given(values, [domain.setup]),
        )
        order = cls(command, given(values, command.job.settings), typed, TabState(source=Origin()))
        if (path := values["settings"]) is not None:
            project = load_project(path)
            if (tab := project.tabs.get(domain.name)) is None:
                raise InputError(
                    f"{path} has no {domain.title} settings. Open that tab and save again."
                )
            works = tuple(replace(w, marks=()) for w in project.work if w.tab == domain.name)
            order = replace(order, tab=tab, works=works)
        order.settings({})  # a bad one is refused before any file is opened
        return order

    def settings(self, own: Groups | None = None) -> tuple[Settings, ...]:
        """`own` is a recording's calibration and corrections; by default, those of the tab's."""
        own_keys = {group.key for group in self.command.domain.work.per_recording}
        own = self._carried() if own is None else own
        saved = {key: values for key, values in self.tab.settings.items() if key not in own_keys}
        return tuple(
            group.from_values({**saved.get(group.key, {}), **own.get(group.key, {}), **self.values})
            for group in self.command.job.settings
        )

    def named_files(self) -> list[Path]:
        """Every file besides the recording that may be read."""
        groups = [self.settings(), *(self.settings(work.settings) for work in self.works)]
        sources = (self.typed, self.tab.source, *(work.source for work in self.works))
        options = [ImportOptions.from_values(source.options) for source in sources]
        return list(dict.fromkeys(files_named(*options, *(g for each in groups for g in each))))

    def run(
        self, inputs: Sequence[Path], output: Path, progress: Progress, whole: Path | None = None
    ) -> tuple[dict[str, Any], tuple[Settings, ...]]:
        """Write the result, also to `whole`. Returns its summary and notices, and its settings."""
        job = self.command.job
        refuse_overwriting(output, [*inputs, *self.named_files()])
        check_output(output)
        label = job.result.formats().for_path(output).label
        run = job.run if whole else job.list_only.get(label, job.run)
        source, recording = self._open(tuple(path.absolute() for path in inputs))
        refuse_overwriting(output, recording.paths)
        own = self._own(source, recording)
        settings = self.settings(own)
        try:
            result = run(self._corrected(recording, own), progress, *settings)
            for path in filter(None, (output, whole)):
                result.save(path)
        except InputError as error:
            named = any(path.name in str(error) for path in (*inputs, output))
            raise InputError(str(error) if named else f"{inputs[0]}: {error}") from error
        notices = " ".join([*recording.notices, *recording.damage])
        return plain(result.summary() | ({"notices": notices} if notices else {})), settings

    def _open(self, paths: tuple[Path, ...]) -> tuple[Origin, Recording]:
        """The project's way of reading applies to its own recordings, and to any that need it."""
        source = replace(self.typed, paths=paths)
        places = {path.resolve() for path in paths}
        for saved in (self.tab.source, *(work.source for work in self.works)):
            if {path.resolve() for path in saved.paths} == places:
                source = _read_as(saved, source)
                break
        try:
            return source, source.open()
        except NeedsMapping:
            source = _read_as(self.tab.source, source)
            return source, source.open()

    def _own(self, source: Origin, recording: Recording) -> Groups:
        if self.works:
            shelf = Shelf(Project(work=self.works))
            loan = shelf.lend(self.command.domain.name, source, recording)
            if loan.settings or any(work.id == loan.own.id for work in self.works):
                return loan.settings
        return self._carried(source)

    def _carried(self, source: Origin | None = None) -> Groups:
        """Those of the tab's recording, which serve for recordings that the project lacks."""
        domain = self.command.domain
        for work in (w for w in self.works if w.source.identity == self.tab.source.identity):
            if work.format_1 is None:
                return work.settings
            # With its recording unread, what was corrected cannot be told from what was stated.
            told = {key: values for key, values in work.settings.items() if key != domain.setup.key}
            return format_1.recalibrated(told, source) if source else told
        own_keys = {group.key for group in domain.work.per_recording}
        return {key: values for key, values in self.tab.settings.items() if key in own_keys}

    def _corrected(self, recording: Recording, own: Groups) -> Recording:
        """As the window corrects it: after opening. An option beats a correction."""
        saved = own.get(self.command.domain.setup.key, {})
        if not (values := {n: v for n, v in saved.items() if n not in self.typed.overrides}):
            return recording
        overrides = {**recording.opened_with.get("overrides", {}), **values}
        changes: dict[str, Any] = {"opened_with": {**recording.opened_with, "overrides": overrides}}
        if isinstance(recording, ArrayRecording | CameraRecording):
            changes["setup"] = recording.setup.updated(values)
        elif isinstance(recording, BeamformedImage):
            changes["attributes"] = {**recording.attributes, **values}
        return replace(recording, **changes)


def _read_as(saved: Origin, typed: Origin) -> Origin:
    options, overrides = {**saved.options, **typed.options}, {**saved.overrides, **typed.overrides}
    return replace(typed, options=options, overrides=overrides)
