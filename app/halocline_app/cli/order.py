"""A command with all of its settings, ready to run on any recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from halocline.errors import InputError
from halocline.io import ImportOptions, NeedsMapping
from halocline.io.origin import Origin
from halocline.io.recordings import Recording
from halocline.io.writing.output import plain, refuse_overwriting
from halocline.progress import Progress
from halocline.settings import Settings, files_named
from halocline_app.cli.options import Parser, given
from halocline_app.domains import Command
from halocline_app.project import TabState, load_project


def add_order_options(parser: Parser, command: Command) -> None:
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="PROJECT",
        help="A project saved from the window. Its settings apply where no option is given.",
    )
    parser.add_settings("settings", *command.job.settings)
    parser.add_settings(
        "describing the file (these override what it says)", ImportOptions, command.domain.setup
    )


@dataclass(frozen=True)
class Order:
    command: Command
    settings: tuple[Settings, ...]
    typed: Origin  # how the options say to read each file
    saved: Origin  # how the project's own file was read: used only for a file that needs it
    project: Path | None

    @classmethod
    def from_options(cls, command: Command, values: Mapping[str, Any]) -> Self:
        domain = command.domain
        saved = TabState(source=Origin())
        if (project := values["settings"]) is not None:
            if (found := load_project(project).tabs.get(domain.name)) is None:
                raise InputError(
                    f"{project} has no {domain.title} settings. Open that tab and save again."
                )
            saved = found
        settings = tuple(
            group.from_values({**saved.settings.get(group.__name__, {}), **values})
            for group in command.job.settings
        )
        typed = Origin(
            kind=domain.kind,
            options=given(values, [ImportOptions]),
            overrides=given(values, [domain.setup]),
        )
        return cls(command, settings, typed, saved.source, project)

    def run(self, inputs: Sequence[Path], output: Path, progress: Progress) -> dict[str, Any]:
        """Write the result, and return its summary with the reader's notices."""
        job = self.command.job
        if job.result is not None:
            job.result.formats().for_path(output)
        refuse_overwriting(
            output, [*inputs, *filter(None, [self.project]), *files_named(*self.settings)]
        )
        recording = self._open(tuple(inputs))
        refuse_overwriting(output, recording.paths)
        try:
            if job.result is None:
                summary = job.run(recording, output, progress, *self.settings)
            else:
                result = job.run(recording, progress, *self.settings)
                result.save(output)
                summary = result.summary()
        except ValueError as error:
            named = any(path.name in str(error) for path in (*inputs, output))
            raise InputError(str(error) if named else f"{inputs[0]}: {error}") from error
        notices = {"notices": " ".join(recording.notices)} if recording.notices else {}
        return plain({**summary, **notices})

    def _open(self, paths: tuple[Path, ...]) -> Recording:
        source = replace(self.typed, paths=paths)
        try:
            return source.open()
        except NeedsMapping:
            options = {**self.saved.options, **source.options}
            overrides = {**self.saved.overrides, **source.overrides}
            return replace(source, options=options, overrides=overrides).open()
