"""Asks what a foreign file does not say: which dataset, what it is, its axes and its values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHBoxLayout,
    QScrollArea,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from halocline.errors import InputError
from halocline.io import ImportOptions
from halocline.io.mapping.axes import ROLES
from halocline.io.opening import container_of
from halocline.io.options import SETUPS
from halocline.io.readers.containers.tree import Container
from halocline.settings import specs
from halocline_app.importing.axes_editor import AxesEditor
from halocline_app.importing.memory import recall, remember, shape_key
from halocline_app.importing.model import Choice, Inspection, inspect
from halocline_app.importing.preview import Preview
from halocline_app.importing.tree import DatasetTree
from halocline_app.shell.dispatch import Dispatcher
from halocline_app.shell.jobs import Job
from halocline_app.widgets.forms.editors import ComboBox
from halocline_app.widgets.forms.form import FieldsForm
from halocline_app.widgets.forms.number_box import NumberBox
from halocline_app.widgets.table import Column, Table
from halocline_app.widgets.text import plain_label, tooltip

_KINDS = {
    "array": "Array elements (OAWRS)",
    "sound": "Hydrophone sound (Lofargram)",
    "cameras": "Camera frames (Optics)",
}
_OF_TIMES = ("time_pattern", "utc_offset_h", "skip_s")
_OPTIONS_OF_KIND = {
    "array": ("positions", *_OF_TIMES),
    "sound": _OF_TIMES,
    "cameras": ("grid", "bayer", "colour_order"),
}
_EXTRA_OPTIONS = {name for names in _OPTIONS_OF_KIND.values() for name in names}
_SHOWN_NOTICES = 4
_GUESSED = "The file does not say which axis is which: check them against the preview."
_CONTROLS_WIDTH_PX = 340


class ImportDialog(QDialog):
    """It accepts only a choice that opens. `choice()` then holds `open_recording`'s arguments."""

    def __init__(
        self,
        path: Path | Iterable[Path],
        kind: str | None,
        options: ImportOptions,
        overrides: Mapping[str, Any],
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self._paths = paths = [path] if isinstance(path, Path) else list(path)
        self._choice = given = Choice(kind, options, dict(overrides))
        self._container: Container | None = None
        self._key = ""
        self._wants_to_accept = False
        self.inspection: Inspection | None = None
        post = Dispatcher(self).post
        self.job, self._tree_job = Job("Reading", post), Job("Listing", post)
        self.setWindowTitle(f"Import {paths[0].name}")
        self.resize(1040, 660)
        self._build()
        self.job.state.listen(self._show_status)

        def begin(_: object) -> tuple[Container | None, str, bool, Inspection]:
            container = container_of(paths, kind)
            key = shape_key(paths, container)
            recalled = recall(key, paths, container, given)
            return container, key, bool(recalled), inspect(paths, container, recalled or given)

        self.job.submit(begin, lambda found: self._begun(*found))

    def choice(self) -> Choice:
        return self._choice

    def accept(self) -> None:
        if (typing := self.focusWidget()) is not None:
            typing.clearFocus()  # commits what is being typed
        self._wants_to_accept = self.job.busy
        mistyped = self.forms[self._kind].error.text() or self.extras.error.text()
        if self.job.state.value.stale or self.inspection is None or mistyped:
            return
        if self.inspection.opens:
            remember(self._key, self.inspection)
            super().accept()
        else:
            self._focus_on_missing(self.inspection)

    def done(self, result: int) -> None:
        for job in (self.job, self._tree_job):
            job.close(wait=False)
        super().done(result)

    @property
    def _kind(self) -> str:
        return self._choice.kind or "sound"

    def _build(self) -> None:
        self.tree, self.preview = DatasetTree(self._tree_job), Preview()
        self.tree.chosen.connect(lambda path: self._set_options(dataset=path, axes=None))
        pictures = QSplitter(Qt.Orientation.Vertical)
        pictures.setChildrenCollapsible(False)
        pictures.addWidget(self.tree)
        self.times = Table(
            [Column("File", lambda row: row.name), Column("Start", lambda row: row.start)]
        )
        self.times.setAccessibleName("Start times")
        self.times.hide()
        pictures.addWidget(self.times)
        pictures.addWidget(self.preview)
        pictures.setSizes([280, 200, 320])
        self.notices = plain_label(role="muted", wrap=True)
        self.status = plain_label(wrap=True)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        button = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(button.Open | button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        body, footer, layout = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        body.addWidget(pictures, 1)
        body.addWidget(self._build_controls())
        footer.addWidget(self.status, 1)
        footer.addWidget(buttons)
        layout.addLayout(body, 1)
        layout.addWidget(self.notices)
        layout.addLayout(footer)

    def _build_controls(self) -> QWidget:
        self.kinds, self.axes = ComboBox(), AxesEditor()
        for kind, label in _KINDS.items():
            self.kinds.addItem(label, kind)
        self.kinds.setAccessibleName("Kind of recording")
        self.kinds.currentIndexChanged.connect(self._kind_chosen)
        self.axes.edited.connect(lambda axes: self._set_options(axes=axes))
        self.forms = {kind: FieldsForm(specs(setup)) for kind, setup in SETUPS.items()}
        for form in self.forms.values():
            form.edited.connect(partial(self._value_typed, form))
            form.hide()
        self.extras = FieldsForm(s for s in specs(ImportOptions) if s.name in _EXTRA_OPTIONS)
        self.extras.edited.connect(self._extra_typed)
        self.extras.hide()
        self._axes_title = plain_label("Axes", role="title")
        self.recalled = plain_label("As for the last file of this shape.", role="muted", wrap=True)
        self.recalled.hide()
        self._controls = QWidget()
        self._controls.setEnabled(False)
        column = QVBoxLayout(self._controls)
        column.setContentsMargins(8, 0, 4, 0)
        opening = (plain_label("Open as", role="title"), self.kinds, self.recalled)
        values = (plain_label("Values", role="title"), *self.forms.values(), self.extras)
        for widget in (*opening, self._axes_title, self.axes, *values):
            column.addWidget(widget)
        column.addStretch()
        scroll = QScrollArea()
        scroll.setWidget(self._controls)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setFixedWidth(_CONTROLS_WIDTH_PX)
        return scroll

    def _begun(
        self, container: Container | None, key: str, recalled: bool, first: Inspection
    ) -> None:
        self._container, self._key = container, key
        self.recalled.setVisible(recalled)
        self._controls.setEnabled(True)
        for widget in (self.tree, self.axes, self._axes_title):
            widget.setVisible(container is not None)
        if container is not None:
            self.tree.show_file(container)
        self._show(first)
        self._focus_on_missing(first)

    def _focus_on_missing(self, inspection: Inspection) -> None:
        for name in inspection.missing[:1]:
            if box := self.forms[self._kind].editors[name].findChild(NumberBox):
                box.setFocus()

    def _choose(self, choice: Choice) -> None:
        self._choice, self._wants_to_accept = choice, False
        paths, container = self._paths, self._container
        self.job.submit(lambda _: inspect(paths, container, choice), self._show)

    def _kind_chosen(self) -> None:
        options = replace(self._choice.options, axes=None)
        self._choose(self._choice._replace(kind=self.kinds.currentData(), options=options))

    def _set_options(self, **changes: Any) -> None:
        self._choose(self._choice._replace(options=self._choice.options.updated(changes)))

    def _extra_typed(self, name: str) -> None:
        try:
            self._set_options(**{name: self.extras.editors[name].value()})
            self.extras.show_error("")
        except InputError as error:
            self.extras.show_error(str(error))

    def _value_typed(self, form: FieldsForm, name: str) -> None:
        assert self.inspection is not None
        form.show_error("")
        editor, stated = form.editors[name], self.inspection.draft.values
        overrides = {**self._choice.overrides, name: editor.value()}
        cleared = editor.value() is None and not editor.spec.optional
        if cleared or (name in stated and editor.value() == stated[name]):
            del overrides[name]
        self._choose(self._choice._replace(overrides=overrides))

    def _show(self, inspection: Inspection) -> None:
        before, self.inspection, self._choice = self.inspection, inspection, inspection.choice
        options, dataset = self._choice.options, inspection.draft.dataset
        with QSignalBlocker(self.kinds):
            self.kinds.setCurrentIndex(self.kinds.findData(self._kind))
        if dataset is not None:
            self.tree.reveal(dataset.path)
            axes = (options.axes or "").split(",")
            self.axes.show_axes(dataset.shape or (), ROLES[self._kind], axes)
        hidden = _EXTRA_OPTIONS - set(_OPTIONS_OF_KIND[self._kind])
        self.extras.set_hidden(
            hidden if "colour" in (options.axes or "") else {*hidden, "colour_order"}
        )
        self.times.show_rows(inspection.times)
        self.times.resizeColumnToContents(0)
        self.times.setVisible(len(inspection.times) > (self._container is not None))
        self.notices.setText(" ".join(inspection.notices[:_SHOWN_NOTICES]))
        self.notices.setVisible(bool(inspection.notices))
        self.extras.show_values(options.values())
        self.extras.show()
        self._show_values(inspection, keep_typing=before is not None)
        self.preview.show_inspection(inspection)

    def _show_values(self, inspection: Inspection, *, keep_typing: bool) -> None:
        for kind, form in self.forms.items():
            form.setVisible(kind == self._kind)
        known = {**inspection.draft.values, **inspection.choice.overrides}
        for name, editor in self.forms[self._kind].editors.items():
            spec, focus = editor.spec, self.focusWidget()
            if not (keep_typing and focus is not None and editor.isAncestorOf(focus)):
                editor.show_value(known.get(name, None if spec.required else spec.default))
            source = inspection.draft.sources.get(name)
            editor.setToolTip(tooltip(spec.help + (f"\n\nIn the file: {source}" if source else "")))

    def _show_status(self) -> None:
        state, found = self.job.state.value, self.inspection
        if state.failure is not None:
            text, role = state.failure.message, "error"
        elif state.busy or found is None:
            text, role = "Reading…", "muted"
        elif found.missing:
            editors, doubts = self.forms[self._kind].editors, found.draft.doubts
            labels = ", ".join(editors[name].spec.label.lower() for name in found.missing)
            hints = "".join(f" The file has {doubts[n]}." for n in found.missing if n in doubts)
            text, role = f"{found.summary}. Type the {labels}.{hints}", "warning"
            text += " Positions may replace the spacing." * ("element_spacing_m" in found.missing)
            text += f" {_GUESSED}" * found.is_guess
        elif found.is_guess and not found.problem:
            text, role = f"{found.summary}. {_GUESSED}", "warning"
        else:
            text, role = (found.problem, "error") if found.problem else (f"{found.summary}.", "")
        self.status.setText(text)
        self.status.setProperty("role", role)
        self.status.style().polish(self.status)
        if self._wants_to_accept and not state.busy and state.failure is None:
            self.accept()
