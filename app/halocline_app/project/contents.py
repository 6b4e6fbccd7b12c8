"""What a project holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from halocline.io.identity import KnownFile
from halocline.io.origin import Origin
from halocline_app.project.marks import Mark, Values, new_id

Groups = Mapping[str, Values]
"""Settings, by the key of their group."""


@dataclass(frozen=True, kw_only=True)
class TabState:
    source: Origin
    files: tuple[KnownFile, ...] = ()  # a sample, by which the recording is recognised
    settings: Groups = field(default_factory=dict)  # of the recording's own, only what was changed
    panes: Mapping[str, Values] = field(default_factory=dict)
    position: Values = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Work:
    """What the user has done to one recording, which need not be open."""

    id: str = field(default_factory=new_id)
    tab: str
    source: Origin
    files: tuple[KnownFile, ...] = ()  # a sample, by which the recording is recognised
    settings: Groups = field(default_factory=dict)  # its calibration and corrections
    marks: tuple[Mark, ...] = ()
    verdict: str = ""  # on the recording as a whole
    # Work from format 1 stays as it was until its recording can be read, since only that tells
    # which file each annotation lies in. Until then `settings` holds unchanged values too.
    format_1: Values | None = None

    @property
    def empty(self) -> bool:
        return not (self.marks or self.settings or self.verdict or self.format_1)


@dataclass(frozen=True, kw_only=True)
class Project:
    current_tab: str = "oawrs"
    tabs: Mapping[str, TabState] = field(default_factory=dict)
    work: tuple[Work, ...] = ()
    batch: Path | None = None  # the folder whose results are being reviewed
    # What could not be read is saved again as it was, so that a person can still mend it.
    set_aside: tuple[Any, ...] = ()
    problems: tuple[str, ...] = field(default=(), compare=False)  # met in loading it
    # Digests of the earlier files that this one grew from, by which two windows can merge.
    ancestors: tuple[str, ...] = field(default=(), compare=False)
    # In a recovery file: the project that this is a copy of, as it was last read or saved.
    copy_of: KnownFile | None = field(default=None, compare=False)
