"""Whether contacts' uncertainties mean what they say, on simulated passages.

    python tests/benchmarks/contact_scores.py [SCENES] [FIRST_SEED]

A miss is the error of a figure over its standard deviation. If those are true, the misses have a
root mean square of one, and 95 % of them lie within two.
"""

import sys
from collections import defaultdict

import numpy as np

from halocline import lofar
from halocline.lofar.contacts.contact import FIGURES

SCORED = ("shaft_hz", "closest_s", "closest_m", "speed_mps")


def main(scenes=24, first_seed=0):
    misses, errors, blades, vessels, contacts = defaultdict(list), defaultdict(list), [], 0, 0
    for seed in range(first_seed, first_seed + scenes):
        count, level_db = 1 + seed % 2, (16, 10, 4)[seed % 3]
        scene = lofar.SceneSettings(
            scene="passage", vessels=count, vessel_db=level_db, duration_s=300 * count, seed=seed
        )
        sound = lofar.simulate(scene)
        found, truth = lofar.detect_recording(sound).contacts, sound.truth
        vessels, contacts = vessels + count, contacts + len(found)
        for contact in found:
            vessel = np.abs(truth["closest_s"] - contact.middle_s).argmin()
            if contact.closest_s is None and contact.shaft_hz:
                vessel = np.abs(truth["shaft_hz"] - contact.shaft_hz).argmin()
            if contact.blades:
                blades.append(contact.blades == truth["blades"][vessel])
            for name in SCORED:
                if (told := getattr(contact, name)) is not None:
                    errors[name].append(told - truth[name][vessel])
                    misses[name].append(errors[name][-1] / getattr(contact, FIGURES[name]))
    print(f"{vessels} vessels, {contacts} contacts; blades right {sum(blades)} of {len(blades)}")
    for name in SCORED:
        sizes = np.abs(misses[name])
        print(
            f"{name}: told {len(sizes)}, median error {np.median(np.abs(errors[name])):.2g}, "
            f"RMS miss {np.sqrt(np.mean(sizes**2)):.2f}, within two {np.mean(sizes < 2):.0%}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
