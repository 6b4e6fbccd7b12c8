"""The dock: a form for each group of settings, showing only what applies to the open recording."""

from typing import Any

from halocline.io.recordings import ArrayRecording, BeamformedImage
from halocline.oawrs import METHODS
from halocline.oawrs.array.towing import Tow
from halocline.oawrs.beamforming.beamformed import PLACE
from halocline_app.oawrs.model import OawrsModel
from halocline_app.oawrs.pictures.guides import RowUnit
from halocline_app.shell.slot import SIMULATOR_SECTION
from halocline_app.shell.tab import Tab
from halocline_app.shell.value import Value
from halocline_app.widgets.forms.form import SettingsForm
from halocline_app.widgets.text import plain_label

_SEA = "Calibration and sea"
_SEABED = ("seabed_speed_mps", "seabed_density_ratio", "seabed_loss_db_per_wavelength")
_LEVEL_AND_DEPTHS = ("source_level_db", "source_depth_m", "array_depth_m", "water_depth_m")
# Section, whether it starts open, and the fields of which groups it holds; None is all the rest.
_LAYOUT: tuple[tuple[str, bool, dict[str, tuple[str, ...] | None]], ...] = (
    (
        "Image",
        True,
        {
            "method": ("method",),
            "pattern": None,
            "echo": ("looks",),
            "passive": ("band_hz", "time_step_s"),
            "pings": ("pings_averaged",),
            "map": ("side",),
            "contacts": None,
        },
    ),
    ("Survey", True, {"survey": None}),
    (_SEA, False, {"level": ("full_scale_db",), "setup": _LEVEL_AND_DEPTHS, "sea": None}),
    ("Seabed by its numbers", False, {"setup": _SEABED}),
    ("Tow", False, {"tow": None}),
    (SIMULATOR_SECTION, True, {}),
    ("Compare", False, {"view": ("third", "compare")}),
    ("Channels", False, {"channels": None}),
    ("Pulse and ranges", False, {"echo": None}),
    ("Beams and focus", False, {"beam": None, "passive": None}),
    ("Method", False, {"method": None}),
    ("Map and levels", False, {"map": None, "level": None, "view": ("rings", "follow_mouse")}),
    ("Recording", False, {"setup": None}),
)
_CUTTING = ("pings_from", "ping_interval_s", "first_ping_s")


class Controls:
    def __init__(self, tab: Tab, model: OawrsModel) -> None:
        self._tab, self._model = tab, model
        values: dict[str, Value[Any]] = {**model.groups, "view": model.view, "setup": model.setup}
        self._forms: dict[str, list[SettingsForm]] = {}
        placed = {"ping"}
        for title, expanded, groups in _LAYOUT:
            tab.controls.section(title, expanded=expanded)
            for group, only in groups.items():
                form = tab.add_settings(title, values[group], only=only, without=tuple(placed))
                placed.update(form.specs)
                self._forms.setdefault(title, []).append(form)
        self._summary = plain_label(role="muted", wrap=True)
        tab.controls.section("Image").add(self._summary)
        self._survey_summary = plain_label(role="muted", wrap=True)
        tab.controls.section("Survey").add(self._survey_summary)
        changing: list[Value[Any]] = [model.source, model.towed, model.cbf, model.surveyor.wanted]
        changing += [values[group] for group in ("tow", "echo", "method", "sea", "setup", "view")]
        for value in changing:
            value.listen(self._hide_unused)
        for value in (model.cbf, model.groups["method"]):
            value.listen(self._refuse)
        model.cbf.listen(self._summarise)
        model.surveyor.found.listen(self._summarise)
        for value in (model.towed, model.surveyor.found):
            value.listen(self._unfold_what_is_missing)
        self._hide_unused()

    def form_of(self, name: str) -> SettingsForm:
        return next(form for forms in self._forms.values() for form in forms if name in form.specs)

    def _summarise(self) -> None:
        facts = []
        if (cbf := self._model.cbf.value) is not None:
            beams, looks = cbf.beams, cbf.beams.looks
            counted = f", {looks:.{1 if looks < 10 else 0}f} independent looks" if looks else ""
            facts = [f"Rows of {RowUnit.of(beams).length(beams.row_step)}{counted}."]
            facts += cbf.notices
        survey = self._model.surveyor.found.value
        self._survey_summary.setText("\n".join(survey.notices) if survey else "")
        self._survey_summary.setVisible(bool(survey and survey.notices))
        passive = cbf.beams if cbf and not cbf.beams.active else None
        chosen = {
            "band_hz": passive and passive.band_hz,
            "time_step_s": passive and passive.row_step,
            "survey_cell_m": survey and survey.map.cell_m,
            "beams": cbf and len(cbf.beams.bearing_deg),
            "pixel_m": cbf and cbf.map and cbf.map.pixel_m,
        }
        for name, value in chosen.items():
            self.form_of(name).show_chosen(name, value)
        self._summary.setText("\n".join(facts))

    def _unfold_what_is_missing(self) -> None:
        """A tow needs its log, and a count of fish needs the levels and the sea."""
        tow, survey = self._model.towed.value, self._model.surveyor.found.value
        counting = self._model.recipe.survey.target_strength_db is not None
        missing = {
            "Tow": isinstance(tow, Tow) and "axis_deg" not in tow.navigation,
            _SEA: counting and survey is not None and not survey.map.calibrated,
        }
        for title in filter(missing.get, missing):
            self._tab.controls.section(title).heading.setChecked(True)

    def _hide_unused(self) -> None:
        hidden = _unused(self._model)
        for title, forms in self._forms.items():
            for form in forms:
                form.set_hidden(hidden)
                form.setHidden(form.specs.keys() <= hidden)
            self._tab.controls.section(title).setHidden(all(form.isHidden() for form in forms))

    def _refuse(self) -> None:
        for name in ("method", "compare", "third"):
            form = self.form_of(name)
            for choice in form.specs[name].choices.keys() - {"none"}:
                form.refuse(name, choice, self._model.refusal(choice))


def _unused(model: OawrsModel) -> set[str]:
    """The settings that have no effect on this recording, as it is imaged just now."""
    source, recipe, hidden = model.towed.value or model.source.value, model.recipe, set()
    if all(METHODS[name].is_network for name in (recipe.method.method, *model.view.value.compare)):
        hidden.add("iterations")
    if not (METHODS[recipe.method.method].is_network or recipe.method.weights):
        hidden.add("weights")
    if isinstance(source, BeamformedImage):
        of_elements = (recipe.tow, recipe.pings, recipe.channels, recipe.echo, recipe.beam)
        hidden |= {
            name
            for group in (*of_elements, recipe.contacts, model.setup.value)
            for name in group.values()
        } - {*PLACE}
        hidden.add("third")
    else:
        hidden |= {*recipe.pattern.values()}
    if isinstance(source, ArrayRecording):
        hidden |= {*source.navigation}
        if source.element_position_m is not None:
            hidden.add("element_spacing_m")
        if not recipe.tow.navigation:
            hidden |= {*recipe.tow.values()} - {"navigation", *_CUTTING}
        if recipe.tow.ping_interval_s is None:
            hidden.add("first_ping_s")
        if source.samples.shape[0] == 1:
            hidden.add("pings_averaged")
    if not (model.active and isinstance(source, ArrayRecording)):
        hidden |= {*recipe.survey.values(), *recipe.sea.values(), *_LEVEL_AND_DEPTHS, *_SEABED}
    elif not model.surveyor.wanted.value and recipe.survey.survey == "auto":
        hidden |= {*recipe.survey.values()}
    if recipe.sea.sediment or not model.surveyor.wanted.value:
        hidden |= {*_SEABED}
    hidden |= {"water_depth_m"} if recipe.sea.bathymetry else set()
    if not model.active:
        hidden |= {*recipe.echo.values(), "pixel_m", "rings", *_CUTTING} - {"replica"}
        hidden |= {name for name in recipe.tow.values() if name.startswith("source_")}
        if (cbf := model.cbf.value) is not None and cbf.beams.full_circle:
            hidden.add("side")
        return hidden | {"spreading_db", "absorption_db_per_km"}
    if recipe.echo.replica:
        hidden |= {"sweep", "pulse_taper"}
    return hidden | {*recipe.passive.values()}
