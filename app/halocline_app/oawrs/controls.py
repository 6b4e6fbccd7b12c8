"""The dock: a form for each group of settings, showing only what applies to the open recording."""

from functools import partial
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from halocline.io.recordings import ArrayRecording, BeamformedImage
from halocline.oawrs import METHODS
from halocline.oawrs.beamformed import PLACE
from halocline.settings import specs
from halocline_app.oawrs.guides import RowUnit
from halocline_app.oawrs.model import OawrsModel
from halocline_app.shell.slot import SIMULATOR_SECTION
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.form import SettingsForm
from halocline_app.widgets.text import plain_label

# Section, whether it starts open, and the fields of which groups it holds; None is all the rest.
_LAYOUT: tuple[tuple[str, bool, dict[str, tuple[str, ...] | None]], ...] = (
    (
        "Image",
        True,
        {
            "method": ("method",),
            "pattern": None,
            "echo": ("looks",),
            "passive": None,
            "beam": ("taper", "subaperture_elements"),
            "pings": ("pings_averaged",),
            "map": ("side",),
            "level": ("spreading_db",),
        },
    ),
    ("Compare", True, {"view": ("third", "compare")}),
    (SIMULATOR_SECTION, True, {}),
    ("Channels", False, {"channels": None}),
    ("Pulse and ranges", False, {"echo": None}),
    ("Beams and focus", False, {"beam": None}),
    ("Method", False, {"method": None}),
    ("Map and levels", False, {"map": None, "level": None, "view": ("rings", "follow_mouse")}),
    ("Recording", False, {"setup": None}),
)


class Controls:
    """Sixty fields would stall the window, so a section gets its forms when it is first seen.

    `footer` ends the first section.
    """

    def __init__(self, tab: Tab, model: OawrsModel, footer: QWidget) -> None:
        self._tab, self._model, self._footer = tab, model, footer
        values: dict[str, Value[Any]] = {**model.groups, "view": model.view, "setup": model.setup}
        self._fields: dict[str, list[tuple[Value[Any], set[str]]]] = {}
        self._forms: dict[str, list[SettingsForm]] = {}
        self._summary = plain_label(role="muted", wrap=True)
        placed = {"ping"}
        for title, expanded, groups in _LAYOUT:
            section = tab.controls.section(title, expanded=expanded)
            for group, only in groups.items():
                tab.keep(settings := values[group])
                names = set(only or (spec.name for spec in specs(type(settings.value)))) - placed
                placed |= names
                self._fields.setdefault(title, []).append((settings, names))
            if groups:
                section.heading.toggled.connect(partial(self._build, title))
            if groups and expanded:
                QTimer.singleShot(0, tab, partial(self._build, title))
        for value in (model.source, model.groups["echo"], model.setup):
            value.listen(self._hide_unused)
        for value in (model.groups["method"], model.view):
            value.listen(self._hide_unused)
        for value in (model.cbf, model.groups["method"]):
            value.listen(self._refuse)
        model.cbf.listen(self._summarise)
        self._hide_unused()

    def form_of(self, name: str) -> SettingsForm:
        title = next(t for t, forms in self._fields.items() if any(name in n for _, n in forms))
        self._build(title)
        return next(form for form in self._forms[title] if name in form.editors)

    def _build(self, title: str, *_: object) -> None:
        if title in self._forms:
            return
        self._forms[title] = [
            self._tab.add_settings(title, settings, only=names)
            for settings, names in self._fields[title]
        ]
        if title == _LAYOUT[0][0]:
            self._tab.controls.section(title).add(self._summary, self._footer)
        self._hide_unused()
        self._refuse()

    def _summarise(self) -> None:
        facts = []
        if (cbf := self._model.cbf.value) is not None:
            beams, looks = cbf.beams, cbf.beams.looks
            counted = f", {looks:.{1 if looks < 10 else 0}f} independent looks" if looks else ""
            facts = [f"Rows of {RowUnit.of(beams).length(beams.row_step)}{counted}."]
            facts += beams.notices
        self._summary.setText(" ".join(facts))

    def _hide_unused(self) -> None:
        hidden = _unused(self._model)
        for title, fields in self._fields.items():
            applies = [not names <= hidden for _, names in fields]
            self._tab.controls.section(title).setVisible(any(applies))
            for form, shown in zip(self._forms.get(title, ()), applies, strict=False):
                form.set_hidden(hidden)
                form.setVisible(shown)

    def _refuse(self) -> None:
        for form in (form for forms in self._forms.values() for form in forms):
            for name in form.editors.keys() & {"method", "compare", "third"}:
                for choice in form.editors[name].spec.choices.keys() - {"none"}:
                    form.refuse(name, choice, self._model.refusal(choice))


def _unused(model: OawrsModel) -> set[str]:
    """The settings that have no effect on this recording, as it is imaged just now."""
    source, recipe, hidden = model.source.value, model.recipe, set()
    if all(METHODS[name].is_network for name in (recipe.method.method, *model.view.value.compare)):
        hidden.add("iterations")
    if not (METHODS[recipe.method.method].is_network or recipe.method.weights):
        hidden.add("weights")
    if isinstance(source, BeamformedImage):
        of_elements = (recipe.pings, recipe.channels, recipe.echo, recipe.beam, model.setup.value)
        hidden |= {name for group in of_elements for name in group.values()} - {*PLACE}
        hidden.add("third")
    else:
        hidden |= {*recipe.pattern.values()}
    if isinstance(source, ArrayRecording):
        hidden |= {*source.navigation}
        if source.samples.shape[0] == 1:
            hidden.add("pings_averaged")
    if not model.active:
        hidden |= {*recipe.echo.values(), *recipe.map.values(), "rings"} - {"replica"}
        return hidden | {"spreading_db", "absorption_db_per_km"}
    if recipe.echo.replica:
        hidden |= {"sweep", "pulse_taper"}
    return hidden | {*recipe.passive.values()}
