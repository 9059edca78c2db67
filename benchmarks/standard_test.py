"""Accuracy of the joint fit and of the reaction design on the standard test, beside the targets.

    python benchmarks/standard_test.py DATA_FOLDER [--only fit|constant|design] [--repeats N]

The people are simulated; their reaction times are resampled from real ones (Ribeiro &
Castelo-Branco 2019). A withheld estimate counts as a miss: against coverage, and as a failure of
any target on error. The exit status is 1 if a target is missed.
"""

import argparse
import math
import tomllib
from pathlib import Path

import pandas as pd

from latentia import reports, studies
from latentia.results import plain_text
from latentia.studies.engine.summary import readable

THRESHOLD, REACTION = "threshold_median", "reaction_median"


def pick(summary, parameter, trials, method="joint"):
    return summary[
        (summary.parameter == parameter) & (summary.trials == trials) & (summary.method == method)
    ]


def line(what, figure, target, met):
    return {"measure": what, "figure": figure, "target": target, "met": "yes" if met else "NO"}


def with_withheld(text, row):
    return text + (f" ({row.withheld:.1%} withheld)" if row.withheld else "")


def error(result, parameter, trials, most, method="joint", target=None):
    row = pick(result.summary(), parameter, trials, method).iloc[0]
    return line(
        f"RMS error of {parameter}, {method}, N = {trials}",
        with_withheld(f"{row.rms_error:.4f} ± {row.rms_error_mc_error:.4f}", row),
        f"≤ {most:.4g}" + (f" ({target})" if target else ""),
        row.rms_error <= most and row.withheld == 0,
    )


def covered(rows):
    return rows.coverage.fillna(0) * rows.intervals / rows.repeats


def coverage(result, parameter, trials, least, most=1.0):
    rows = pick(result.summary(), parameter, trials)
    share, count = covered(rows).iloc[0], rows.repeats.iloc[0]
    return line(
        f"coverage of {parameter}, N = {trials}",
        f"{share:.1%} ± {math.sqrt(share * (1 - share) / count):.1%}",
        f"{least:.0%} to {most:.0%}",
        least <= share <= most,
    )


def fit_targets(result):
    for trials, reaction, threshold in (80, 0.114, 0.065), (320, 0.076, 0.034):
        for parameter, most in (REACTION, reaction), (THRESHOLD, threshold):
            yield error(result, parameter, trials, most)
            yield coverage(result, parameter, trials, 0.93, 0.97)
            shares = covered(pick(result.summary("family"), parameter, trials).set_index("family"))
            figure = f"{shares.min():.1%} ({shares.idxmin()})"
            yield line("  in the worst family", figure, "≥ 85%", shares.min() >= 0.85)


def constant_targets(result):
    for parameter, factor in (REACTION, 0.8), (THRESHOLD, 1):
        paper = pick(result.summary(), parameter, 320, "two-step").rms_error.iloc[0]
        target = f"{factor:g} × two-step"
        yield error(result, parameter, 320, factor * paper, "joint-constant", target)
    yield error(result, REACTION, 320, 0.04)
    yield coverage(result, REACTION, 320, 0.9)


def design_targets(result):
    for trials, reaction, threshold in (80, 0.101, 0.071), (320, 0.059, 0.036):
        for parameter, most in (REACTION, reaction), (THRESHOLD, threshold):
            yield error(result, parameter, trials, most)
            yield coverage(result, parameter, trials, 0.93, 0.97)
    for row in pick(result.summary("family"), "threshold_sd", 320).itertuples():
        yield line(
            f"bias of threshold_sd, {row.family}, N = 320",
            with_withheld(f"{row.bias:+.1%} ± {row.bias_mc_error:.1%}", row),
            "within 8%",
            abs(row.bias) <= 0.08 and row.withheld == 0,
        )


TARGETS = {"fit": fit_targets, "constant": constant_targets, "design": design_targets}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--repeats", type=int, help="for each of 12 kinds of people; default: 30")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, help="keep results and reports here, and resume")
    options = parser.parse_args()

    all_met = True
    for name in options.only:
        file = Path(__file__).with_name("studies") / f"standard_{name}.toml"
        spec = tomllib.loads(file.read_text(encoding="utf-8"))
        spec |= {k: v for k in ("repeats", "seed") if (v := getattr(options, k)) is not None}
        if "reaction_file" in spec["people"]:
            spec["people"]["reaction_file"] = str(options.data / spec["people"]["reaction_file"])
        out = options.out and options.out / name
        result = studies.run(spec, out=out, workers=options.workers)
        if out:
            reports.write_report(result, out / "report.html")
        overall, targets = result.summary(), pd.DataFrame(TARGETS[name](result))
        print(f"{spec['title']}: {overall.repeats.max()} simulated people, seed {spec['seed']}")
        shown = overall[overall.parameter.isin([THRESHOLD, REACTION, "threshold_sd"])]
        print(plain_text(readable(shown)), plain_text(targets), "", sep="\n\n", flush=True)
        all_met &= bool((targets.met == "yes").all())
    return 0 if all_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
