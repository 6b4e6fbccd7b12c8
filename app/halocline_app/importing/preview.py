"""The start of the data as it would be read, so that a wrong axis order shows at a glance."""

import numpy as np
from PySide6.QtWidgets import QStackedWidget

from halocline_app.importing.model import Inspection
from halocline_app.widgets.panes.image_pane import ImagePane
from halocline_app.widgets.panes.plot_pane import PlotPane, Trace
from halocline_app.widgets.panes.view_box import Axis


class Preview(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self.channels = ImagePane("Preview", Axis("Sample"), Axis("Channel"), unit="dB re 1")
        self.waveform = PlotPane("Preview", Axis("Sample"), Axis("Value"))
        self.views = ImagePane(
            "First frame",
            Axis(""),
            Axis(""),
            unit="grey level",
            square=True,
            y_down=True,
            colours="grey",
        )
        for pane in (self.channels, self.waveform, self.views):
            self.addWidget(pane)

    def show_inspection(self, inspection: Inspection) -> None:
        values = inspection.preview
        pane: ImagePane | PlotPane = self.channels
        if values is None:
            self.channels.clear("No preview")
        elif inspection.choice.kind == "cameras":
            pane = self.views
            self.views.show_image(values)
        elif values.shape[1] == 1:
            pane = self.waveform
            self.waveform.show_traces([Trace(np.arange(len(values)), values[:, 0])])
        else:
            self.channels.show_image(values.T)
        pane.fit()
        self.setCurrentWidget(pane)
