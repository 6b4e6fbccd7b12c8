"""The depth map beside OpenCV's semi-global matching: depth_scores.py FOLDER.

FOLDER holds a scene of the 4D Light Field Benchmark (Honauer et al. 2016): the views of rows and
columns 0, 4 and 8, and gt_disp_lowres.pfm.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from halocline import optics

STEPS_BETWEEN_VIEWS = 4
BORDER_PX = 16
DISPARITIES_PX = -8, 8  # Only the matcher is told this.


def matched(ours, theirs, disparities_px=DISPARITIES_PX):
    """Disparities in our view, where theirs is the next to the right. NaN where it finds none."""
    low, high = disparities_px
    count, area = 16 * int(np.ceil((high - low) / 16)), 25 * ours[0, 0].size
    matcher = cv2.StereoSGBM.create(low, count, 5, 8 * area, 32 * area)
    if count <= 64:  # Its most accurate mode needs memory for every pixel at every disparity.
        matcher.setMode(cv2.STEREO_SGBM_MODE_HH)
    found = matcher.compute(*map(np.ascontiguousarray, (ours, theirs))) / 16
    return np.where(found < low, np.nan, found)


def semi_global(views, disparities_px=DISPARITIES_PX):
    """The median over the centre view's four neighbours, each turned to lie on its right."""
    neighbours = views[1, 2], views[2, 1], views[1, 0], views[0, 1]
    found = [
        np.rot90(
            matched(np.rot90(views[1, 1], turns), np.rot90(view, turns), disparities_px), -turns
        )
        for turns, view in enumerate(neighbours)
    ]
    return np.ma.median(np.ma.masked_invalid(found), axis=0).filled(np.nan)


def main(folder):
    views = np.array([cv2.imread(str(path)) for path in sorted(folder.glob("*.png"))])
    views = views.reshape(3, 3, *views.shape[1:])
    truth = STEPS_BETWEEN_VIEWS * cv2.imread(str(folder / "gt_disp_lowres.pfm"), -1)
    methods = {
        "Halocline": lambda: optics.depth_map(views).disparity_px,
        "OpenCV, one pair": lambda: matched(views[1, 1], views[1, 2]),
        "OpenCV, median of four pairs": lambda: semi_global(views),
    }
    print("| Method | Median error | RMS error | Over 0.28 px off | Over 1 px off | CPU time |")
    for name, method in methods.items():
        start = time.process_time()
        errors = abs(method() - truth)[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]
        seconds, rms = time.process_time() - start, np.sqrt(np.nanmean(errors**2))
        bad = (f"{100 * (1 - np.mean(errors <= limit)):.1f} %" for limit in (0.28, 1))
        sizes = f"{np.nanmedian(errors):.3f} px | {rms:.2f} px"
        print(f"| {name} | {sizes} | {' | '.join(bad)} | {seconds:.1f} s |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
