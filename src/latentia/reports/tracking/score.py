"""The report of `tracking score`."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from latentia.reports.gallery import MOST_PANELS, Mark, Panel, gallery
from latentia.reports.page import Chart, Page, Section
from latentia.reports.style import BLUE, COLOURS, GREEN, GREY, INK, VERMILION, panels
from latentia.reports.tracking.study import study_sections
from latentia.results import group_name, side_by_side
from latentia.tracking.data.runs import Runs
from latentia.tracking.scoring import summary
from latentia.tracking.scoring.learning_rate import OFFSET
from latentia.tracking.scoring.result import Scores
from latentia.tracking.scoring.step_measures import MEASURES, true_probability
from latentia.tracking.scoring.survival import EVENTS, Survival
from latentia.tracking.scoring.tables import survival

AXIS_LABELS = {
    "detection": "Detection (flashes)",
    "no_detection": "No detection (share of steps)",
    "convergence": "Convergence (flashes)",
    "no_convergence": "No convergence (share of steps)",
    "initial_convergence": "Initial convergence (share)",
    "rmse": "RMS error (probability)",
    "rmse_converged": "RMS error after convergence",
    "mean_error_converged": "Mean error after convergence",
    "false_alarm_rate": "False alarms per flash",
    "detection_restricted_mean": "Wait for detection (flashes)",
    "convergence_restricted_mean": "Wait for convergence (flashes)",
    "efficiency": "Efficiency",
    "step_size": "Step size (probability)",
    "probability": "Probability",
}

TRUTH = Mark("line", "True probability", INK, 1.0)
SLIDER = Mark("line", "Slider", BLUE, 1.1)
DETECTION = Mark("points", "Detection", VERMILION, 5, "^")
CONVERGENCE = Mark("points", "Convergence", GREEN, 4.5, "s")
_BAND = Mark("band", "Convergence band", GREY, opacity=0.25)

_MOST_CONDITIONS = len(COLOURS)
_MOST_ROWS = 3000  # of a table in the page; the CSV has them all


def page(result: Scores) -> Page:
    """Lay out the scores, the slider's path, the breakdowns, the waits and efficiency."""
    band = result.settings["band"]
    definitions = (
        f"Detection is the number of flashes until the slider has moved {band:g} towards the new "
        f"probability, and convergence until it is within {band:g} of it. Both are means over the "
        "steps where they occurred; the share of steps where they did not is given beside them. "
        "A false alarm is an exit from that band after convergence."
    )
    tables: list[str | pd.DataFrame | Chart] = [definitions]
    for title, table in summary.own_tables(result):
        shortened = f", the first {_MOST_ROWS:,} rows" if len(table) > _MOST_ROWS else ""
        tables += [f"{title}{shortened}:", table.head(_MOST_ROWS)]
    sections = [Section("Scores", tables)]
    if result.steps["rmse"].notna().any():
        sections += [_breakdowns(result), _waits(result)]
    if len(result.learning_curves):
        sections.append(_learning(result))
    if result.ideal_options.ideal != "none":
        sections.append(_efficiency(result))
    caption = "The opening flashes of each group. The lines break between runs."
    slider = Chart("slider", caption, partial(_sliders, result), dense=len(result.groups) > 12)
    sections.insert(
        1 if len(result.groups) <= 12 else len(sections), Section("The slider", [slider])
    )
    return Page("Probability tracking: scores", _study(result) + sections)


def _study(result: Scores) -> list[Section]:
    evidence = (
        "Each group entered through its own scores, weighted by its steps: as a binomial "
        "likelihood for shares, and as a normal one on the link's scale for the other measures."
    )
    titles = {name: AXIS_LABELS[name] for name in summary.MAIN_MEASURES}
    return study_sections(result.study, result.labelled(result.comparable), titles, evidence)


def slider_panel(title: str, runs: Runs, steps: pd.DataFrame, band: float, flashes: int) -> Panel:
    """Show the first `flashes` of the slider over the truth, with detection and convergence."""
    flashes = min(flashes, len(runs.estimate))
    x, truth = np.arange(1.0, flashes + 1), true_probability(runs)[:flashes]
    breaks = runs.bounds[1:-1][runs.bounds[1:-1] < flashes]
    edges, level = np.column_stack([x - 0.5, x + 0.5]).ravel(), np.repeat(truth, 2)
    series = [
        (_BAND, edges, np.array([level - band, level + band])),
        (TRUTH, np.insert(edges, 2 * breaks, np.nan), np.insert(level, 2 * breaks, np.nan)),
        (SLIDER, np.insert(x, breaks, np.nan), np.insert(runs.estimate[:flashes], breaks, np.nan)),
    ]
    for mark, event in ((CONVERGENCE, "convergence"), (DETECTION, "detection")):
        at = (steps["start"] + steps[event]).dropna().to_numpy(int)
        at = at[at <= flashes]
        series.append((mark, at, runs.estimate[at - 1]))
    return Panel(title, (0, flashes + 1), (0, 1), series)


def _sliders(result: Scores) -> Figure:
    count = len(result.groups)
    columns = 1 if count <= 4 else 2 if count <= 24 else 3
    flashes = int(np.clip(18 * result.steps["length"].mean(), 450, 3000) / columns)
    shown = [
        slider_panel(group_name(labels), runs, steps, result.settings["band"], flashes)
        for (labels, runs), (_, steps) in zip(
            result.groups, result.steps.groupby("group"), strict=True
        )
    ]
    return gallery(shown, "Flash", "Probability", columns, 1.5 if count > 1 else 1.7)


def _condition_names(table: pd.DataFrame, keys: list[str]) -> pd.Series:
    names = [group_name(dict(zip(keys, row, strict=True))) for row in table[keys].to_numpy()]
    return pd.Series(names, table.index)


def _condition_keys(result: Scores) -> list[str]:
    return [key for key in result.labels if key not in result.personal]


def _only_some(result: Scores) -> str:
    count = result.conditions.max() + 1
    return f" The first {_MOST_CONDITIONS} of {count} conditions." * int(count > _MOST_CONDITIONS)


def _breakdowns(result: Scores) -> Section:
    over = "subjects" if result.several_subjects else "steps"
    note = f"Means over {over}, with 95% intervals.{_only_some(result)}"
    parts: list[str | pd.DataFrame | Chart] = []
    for name in ("step_size", "probability"):
        caption = f"The nine measures by {name.replace('_', ' ')}. {note}"
        parts.append(Chart(f"by-{name.replace('_', '-')}", caption, partial(_by, result, name)))
    return Section("Breakdowns", parts)


def _by(result: Scores, name: str) -> Figure:
    table = result.breakdown(name)
    keys = [key for key in table.columns[: table.columns.get_loc(name)] if key != "subject"]
    conditions = list(table.groupby(_condition_names(table, keys), sort=False))[:_MOST_CONDITIONS]
    figure, axes = panels(3, 3, 2.2, sharex=True)
    for plot, measure in zip(axes, MEASURES, strict=True):
        for colour, (_, rows) in zip(COLOURS, conditions, strict=False):
            rows = rows[rows["quantity"] == measure]
            plot.vlines(rows[name], rows["low"], rows["high"], color=colour, alpha=0.35, lw=3)
            plot.plot(rows[name], rows["value"], "o-", color=colour, ms=3.5, clip_on=False)
        plot.set_title(AXIS_LABELS[measure])
        if measure == "mean_error_converged":
            plot.axhline(0, color=GREY, linewidth=0.6)
        else:
            plot.set_ylim(bottom=0)
    figure.supxlabel(AXIS_LABELS[name], size=9)
    _legend(figure, [label for label, _ in conditions])
    return figure


def _legend(figure: Figure, names: list[str]) -> None:
    if len(names) > 1:
        handles = [Line2D([], [], color=colour, marker="o") for colour in COLOURS[: len(names)]]
        figure.legend(handles, [name[:48] for name in names], loc="outside upper center", ncols=3)


def _waits(result: Scores) -> Section:
    text = (
        "A step can end before the slider responds, and a mean over the other steps then "
        "understates the wait. Kaplan-Meier estimates keep those steps. The restricted mean counts "
        f"any wait beyond {result.horizon} flashes as that long."
    )
    caption = f"Kaplan-Meier curves of all steps in each condition.{_only_some(result)}"
    parts: list[str | pd.DataFrame | Chart] = [
        text,
        Chart("waits", caption, partial(_curves, result)),
    ]
    if len(result.groups) > 1:
        parts.append(
            side_by_side(result.labelled(survival(result, result.horizon))).head(_MOST_ROWS)
        )
    return Section("Steps that ran out", parts)


def _curves(result: Scores) -> Figure:
    figure, axes = panels(1, 2, sharey=True)
    condition = result.conditions[result.steps["group"]]
    shown = list(result.steps.groupby(condition))[:_MOST_CONDITIONS]
    for plot, event in zip(axes, EVENTS, strict=True):
        for colour, (_, steps) in zip(COLOURS, shown, strict=False):
            done = np.append(0, 1 - Survival.of(steps, event).curve())
            plot.step(np.arange(len(done)), done, where="post", color=colour)
        plot.axhline(0.5, color=GREY, linewidth=0.6)
        plot.set(title=event.capitalize(), xlabel="Flashes since the step", ylim=(0, 1))
        plot.set_xlim(0, result.horizon + 1)
    axes[0].set_ylabel("Share of steps by then")
    names = _condition_names(result.labels, _condition_keys(result)).unique()
    _legend(figure, list(names[:_MOST_CONDITIONS]))
    return figure


def _learning(result: Scores) -> Section:
    over = "subjects" if result.several_subjects else "steps"
    caption = (
        "The share of each prediction error by which the slider moves. A fixed rate gives a flat "
        "line, and a person who notices changes has a peak after them. Bands are 95% intervals "
        f"over {over}.{_only_some(result)}"
    )
    chart = Chart("learning-rate", caption, partial(_learning_curves, result.learning_curves))
    return Section("Learning rate around changes", [chart])


def _learning_curves(table: pd.DataFrame) -> Figure:
    figure, (plot,) = panels()
    keys = [key for key in table.columns[: table.columns.get_loc(OFFSET)] if key != "subject"]
    conditions = list(table.groupby(_condition_names(table, keys), sort=False))
    for colour, (name, rows) in zip(COLOURS, conditions, strict=False):
        plot.fill_between(rows[OFFSET], rows["low"], rows["high"], color=colour, alpha=0.2, lw=0)
        plot.plot(rows[OFFSET], rows["value"], "o-", color=colour, ms=3, label=name[:48])
    plot.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--")
    plot.set(xlabel="Flashes after the change", ylabel="Measured learning rate")
    plot.locator_params("x", integer=True)
    if len(conditions) > 1:
        plot.legend()
    return figure


def _efficiency(result: Scores) -> Section:
    table = result.table("efficiency")
    knowledge = list(dict.fromkeys(text for _, text in result.ideal))
    text = (
        "Efficiency is the ideal observer's mean squared error divided by the person's, on the "
        f"same flashes. That observer knows {', or '.join(knowledge[:4])}"
        f"{', and so on, by group' if len(knowledge) > 4 else ''}."
    )
    parts: list[str | pd.DataFrame | Chart] = [text]
    rows = table[(table["quantity"] == "efficiency") & table["value"].notna()]
    if len(rows) > 1:
        caption = "Each group's efficiency in rising order, with its 95% interval."
        parts.append(Chart("efficiency", caption, partial(_ranked, rows, len(rows) > MOST_PANELS)))
    return Section("Efficiency", [*parts, side_by_side(table).head(_MOST_ROWS)])


def _ranked(rows: pd.DataFrame, crowded: bool) -> Figure:
    figure, (plot,) = panels()
    rows, places = rows.sort_values("value"), np.arange(1, len(rows) + 1)
    plot.vlines(places, rows["low"], rows["high"], color=BLUE, alpha=0.4)
    plot.plot(places, rows["value"], "o", color=BLUE, markersize=2 if crowded else 4)
    plot.axhline(1, color=GREY, linewidth=0.8, linestyle="--")
    plot.set(ylabel="Efficiency (1 is ideal)", ylim=(0, max(1.1, 1.2 * rows["value"].max())))
    if len(rows) <= 24:
        keys = list(rows.columns[: rows.columns.get_loc("quantity")])
        names = [", ".join(row)[:24] for row in rows[keys].to_numpy()]
        plot.set_xticks(places, names, rotation=45 * (max(map(len, names)) > 4), ha="right")
        plot.set_xlabel(", ".join(keys))
    else:
        plot.set_xlabel("Rank")
    return figure
