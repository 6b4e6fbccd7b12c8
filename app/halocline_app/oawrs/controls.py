"""The dock: a form for each group of settings, showing only what applies to the open recording."""

from typing import Any

from halocline.io.recordings import ArrayRecording
from halocline.oawrs import METHODS
from halocline.oawrs.beamformed import PLACE
from halocline_app.oawrs.guides import RowUnit
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures import TRUTH, WHOLE_ARRAY, Picture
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
    def __init__(self, tab: Tab, model: OawrsModel) -> None:
        self._tab, self._model = tab, model
        values: dict[str, Value[Any]] = {**model.groups, "view": model.view, "setup": model.setup}
        self._forms: list[tuple[str, SettingsForm]] = []
        placed = {"ping"}
        for section, expanded, groups in _LAYOUT:
            tab.controls.section(section, expanded=expanded)
            for group, only in groups.items():
                form = tab.add_settings(section, values[group], only=only, without=tuple(placed))
                placed.update(form.editors)
                self._forms.append((section, form))
        self._summary = plain_label(role="muted", wrap=True)
        tab.controls.section("Image").add(self._summary)
        for value in (model.source, model.groups["echo"], model.setup, model.groups["method"]):
            value.listen(self._hide_unused)
        for value in (model.cbf, model.groups["method"]):
            value.listen(self._refuse)
        self._hide_unused()

    def form_of(self, name: str) -> SettingsForm:
        return next(form for _, form in self._forms if name in form.editors)

    def show_summary(self, cbf: Picture | None) -> None:
        facts = []
        if cbf is not None:
            beams = cbf.beams
            facts.append(f"Rows of {RowUnit.of(beams).length(beams.row_step)}")
            facts += [
                f", {beams.looks:.{1 if beams.looks < 10 else 0}f} independent looks."
                if beams.looks
                else "."
            ]
            facts += [f" {notice}" for notice in beams.notices]
        self._summary.setText("".join(facts))

    def _hide_unused(self) -> None:
        model, source = self._model, self._model.source.value
        recipe, method = model.recipe, METHODS[model.recipe.method.method]
        hidden = (
            {"iterations"} if method.is_network else set() if recipe.method.weights else {"weights"}
        )
        if source is None or isinstance(source, ArrayRecording):
            hidden |= {*recipe.pattern.values()}
        else:
            unused = (recipe.pings, recipe.channels, recipe.echo, recipe.beam, model.setup.value)
            hidden |= {name for group in unused for name in group.values()} - {*PLACE}
            hidden.add("third")
        if isinstance(source, ArrayRecording):
            hidden |= {*source.navigation}
            hidden |= {"pings_averaged"} if source.samples.shape[0] == 1 else set()
        if model.active:
            hidden |= {*recipe.passive.values()}
            hidden |= {"sweep", "pulse_taper"} if recipe.echo.replica else set()
        else:
            hidden |= {*recipe.echo.values(), *recipe.map.values(), "rings"} - {"replica"}
            hidden |= {"spreading_db", "absorption_db_per_km"}
        used = set()
        for section, form in self._forms:
            form.set_hidden(hidden)
            form.setVisible(applies := not hidden >= form.editors.keys())
            used |= {section} if applies else set()
        for section in {section for section, _ in self._forms}:
            self._tab.controls.section(section).setVisible(section in used)

    def _refuse(self) -> None:
        for name in METHODS:
            reason = self._model.refusal(name)
            self.form_of("method").refuse("method", name, reason)
            if name != "cbf":
                self.form_of("compare").refuse("compare", name, reason)
        for name in (TRUTH, WHOLE_ARRAY):
            self.form_of("third").refuse("third", name, self._model.refusal(name))
