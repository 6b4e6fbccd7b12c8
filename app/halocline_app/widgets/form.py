"""Forms built from the declarations of settings."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QToolButton, QWidget

from halocline.settings import Spec, specs
from halocline_app.shell.value import Value
from halocline_app.widgets.editors import ChoiceEditor, SeveralChoicesEditor, editor_for
from halocline_app.widgets.text import plain_label, tooltip

_LABEL_WIDTH_PX = 112


class FieldsForm(QWidget):
    """A field for each setting, advanced ones folded away. It checks nothing by itself."""

    edited = Signal(str)  # the setting's name

    def __init__(self, fields: Iterable[Spec]) -> None:
        super().__init__()
        ordered = sorted(fields, key=lambda spec: spec.advanced)
        self.editors = {spec.name: editor_for(spec) for spec in ordered}
        self._hidden: set[str] = set()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(4)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.error = plain_label(role="error", wrap=True)
        self._more = QToolButton()
        self._more.setProperty("role", "link")
        self._more.setCheckable(True)
        self._more.toggled.connect(self._arrange)
        for name, editor in self.editors.items():
            editor.edited.connect(partial(self.edited.emit, name))
            editor.rejected.connect(self.show_error)
            self._add_row(editor.spec)
        self._rows.addRow(self.error)
        self._rows.addRow(self._more)
        self.show_error("")
        self._arrange()

    def values(self) -> dict[str, Any]:
        """What is entered, with None for an empty field. Raises ValueError for unreadable text."""
        return {name: editor.value() for name, editor in self.editors.items()}

    def show_values(self, values: Mapping[str, Any]) -> None:
        for name in self.editors.keys() & values.keys():
            self.editors[name].show_value(values[name])

    def show_error(self, message: str) -> None:
        self.error.setText(message)
        self._rows.setRowVisible(self.error, bool(message))

    def set_hidden(self, names: Collection[str]) -> None:
        """Hide the fields that do not apply just now, and show all others."""
        self._hidden = set(names)
        self._arrange()

    def refuse(self, name: str, choice: str, reason: str | None) -> None:
        """Grey out one choice of a setting and say why, or with None offer it again."""
        editor = self.editors[name]
        assert isinstance(editor, ChoiceEditor | SeveralChoicesEditor)
        editor.refuse(choice, reason)

    def _add_row(self, spec: Spec) -> None:
        editor = self.editors[spec.name]
        explained = [f"{choice}: {text}" for choice, text in spec.choices.items() if text]
        editor.setToolTip(tooltip("\n\n".join([spec.help, *explained])))
        editor.setAccessibleName(spec.label)
        if spec.kind is bool:
            self._rows.addRow(editor)
            return
        unit = f" ({spec.unit})" if spec.unit and spec.length != 0 else ""
        label = plain_label(spec.label + unit, role="muted", wrap=True)
        label.setFixedWidth(_LABEL_WIDTH_PX)
        label.setMinimumHeight(min(editor.sizeHint().height(), 24))
        label.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        label.setToolTip(editor.toolTip())
        self._rows.addRow(label, editor)

    def _arrange(self) -> None:
        shown = [e.spec for name, e in self.editors.items() if name not in self._hidden]
        folds = len({spec.advanced for spec in shown}) == 2
        for editor in self.editors.values():
            folded = editor.spec.advanced and folds and not self._more.isChecked()
            self._rows.setRowVisible(editor, editor.spec in shown and not folded)
        self._more.setText("Fewer settings" if self._more.isChecked() else "More settings")
        self._rows.setRowVisible(self._more, folds)


class SettingsForm(FieldsForm):
    """Keeps a `Value` of settings and its fields in step. A valid edit applies at once."""

    def __init__(
        self,
        settings: Value[Any],
        *,
        only: Collection[str] | None = None,
        without: Collection[str] = (),
    ) -> None:
        declared = specs(type(settings.value))
        wanted = [s for s in declared if (only is None or s.name in only) and s.name not in without]
        super().__init__(wanted)
        self.settings = settings
        self._pending: set[str] = set()  # refused edits, which a change to another field may mend
        self.edited.connect(self._apply)
        stop_listening = settings.listen(self._render)
        self.destroyed.connect(lambda: stop_listening())
        self._render()

    def _apply(self, name: str) -> None:
        self._pending.add(name)
        try:
            changes = {name: self.editors[name].value() for name in self._pending}
            changed = self.settings.value.updated(changes)
        except ValueError as error:
            self.show_error(str(error))
        else:
            self.settings.set(changed)
            self._render()

    def _render(self) -> None:
        self._pending.clear()
        self.show_error("")
        self.show_values(self.settings.value.values())
