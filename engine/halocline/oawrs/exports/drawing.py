"""A result on a Matplotlib figure."""

from typing import TYPE_CHECKING

import numpy as np

from halocline.oawrs.deconvolution import METHODS
from halocline.oawrs.maps.levels import colour_range_db

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from halocline.oawrs.result import Findings, Result

_CONTACT = "#ff9d3c"


def draw_result(figure: "Figure", result: "Result") -> None:
    """The maps side by side, or for passive data the bearing-time records."""
    chart, beams = result.map, result.beams
    if chart is None:
        images, extent = (
            result.polar,
            (*beams.bearing_edges_deg[[0, -1]], *beams.row_edges[[0, -1]]),
        )
    else:
        half_m = np.array([-0.5, 0.5]) * chart.pixel_m
        images = chart.images
        extent = (*chart.east_m[[0, -1]] + half_m, *chart.north_m[[0, -1]] + half_m)
    low_db, high_db = colour_range_db(result.polar["cbf"]) or (None, None)
    titles = {"cbf": "CBF", "deconvolved": METHODS[result.recipe.method.method].label}
    names = list(result.polar)
    count = len(names) + (result.survey is not None)
    panels = figure.subplots(1, count, sharex=True, sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, names, strict=False):
        drawn = axes.imshow(
            images[name], origin="lower", extent=extent, aspect="auto", vmin=low_db, vmax=high_db
        )
        mark_contacts(axes, result)
        axes.set_title(titles.get(name, name))
        axes.label_outer()
    figure.colorbar(drawn, ax=list(panels[: len(names)]), label=result.level_unit, shrink=0.8)
    if result.survey is not None:
        strength_db = result.map_variables()["scattering_strength"].values
        drawn = panels[-1].imshow(strength_db, origin="lower", extent=extent)
        drawn.set_clim(result.survey.colour_range_db)
        mark_contacts(panels[-1], result)
        panels[-1].set(title="Survey", ylabel="")
        figure.colorbar(drawn, ax=panels[-1], label=result.survey_unit, shrink=0.8)


def mark_contacts(axes: "Axes", findings: "Findings") -> None:
    if findings.active:
        east_m, north_m = np.reshape([(c.east_m, c.north_m) for c in findings.echoes], (-1, 2)).T
        axes.scatter(east_m, north_m, 130, facecolors="none", edgecolors=_CONTACT)
        for shoal in findings.shoals:
            axes.fill(*np.transpose(shoal.outline_m), fill=False, color=_CONTACT, linewidth=0.8)
        axes.set(xlabel="East (m)", ylabel="North (m)", aspect="equal")
        return
    for contact in findings.bearing_tracks:
        every = max(1, len(contact.times_s) // 12)
        place = contact.bearings_deg[::every], contact.times_s[::every]
        axes.scatter(*place, 60, facecolors="none", edgecolors=_CONTACT)
        axes.annotate(
            str(contact.id),
            (place[0][-1], place[1][-1]),
            (6, 0),
            "data",
            "offset points",
            color=_CONTACT,
        )
    axes.set(xlabel="Bearing (°)", ylabel="Time (s)")
