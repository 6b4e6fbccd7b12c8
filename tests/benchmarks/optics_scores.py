"""The tables that compare the bit decoders: python tests/benchmarks/optics_scores.py [TRIALS]."""

import sys

from halocline.optics.evaluation.sweep import TurbiditySweep, sweep_turbidity


def main(trials):
    for chart, digits in zip(sweep_turbidity(TurbiditySweep(trials=trials)), (2, 0), strict=True):
        levels = chart.curves[0].x
        print(f"\n| {chart.y_label} | {' | '.join(f'{level:g}' for level in levels)} |")
        print("| --- " * (len(levels) + 1) + "|")
        for curve in chart.curves:
            cells = [
                f"{value:.{digits}f}"
                + f" ({low:.{digits}f}–{high:.{digits}f})"
                * (round(high, digits) > round(low, digits))
                for value, low, high in zip(curve.y, *curve.interval, strict=True)
            ]
            print(f"| {curve.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 12)
