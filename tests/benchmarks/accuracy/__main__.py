"""Measure the manual's accuracy figures, on scenes made apart from the product's own simulators.

Each row is a figure and its target, and the exit status is 1 if any falls short. A whole suite
takes 5 to 30 minutes on two cores. With a smaller share it is quicker, and its rates are noisier.
"""

import argparse
import sys
from importlib import import_module

from figures import Run

_IN_THE_FIELD = ("arrays", "survey", "hard_survey", "ships", "rigs")
_AS_PUBLISHED = ("deconvolution", "ping", "lines", "optics")


def main():
    suites = (*_IN_THE_FIELD, *_AS_PUBLISHED)
    parser = argparse.ArgumentParser(prog="make accuracy ARGS=", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=suites, help="by default, all of them")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--share", type=float, default=1, help="share of the trials to run")
    parser.add_argument("--method", help="a method other than the default")
    asked = parser.parse_args()
    run = Run(asked.seed, asked.share, {"method": asked.method} if asked.method else {})
    short = 0
    for suite in [asked.suite] if asked.suite else suites:
        print(f"== {suite}")
        for figure in import_module(f"suites.{suite}").figures(run):
            print(figure, flush=True)
            short += not figure.holds
    print(f"{short} short" if short else "all hold")
    return bool(short)


if __name__ == "__main__":
    sys.exit(main())
