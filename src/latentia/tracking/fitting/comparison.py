"""Ranking fitted models by what they predict of held-out data.

Models with a likelihood are ranked by it, since their free-running error ignores most of what
they describe. If least-squares models take part too, the likeliest model then meets those on
held-out error.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from latentia.inference.intervals import mean_interval
from latentia.tracking.fitting.fitted_model import Case, FittedModel
from latentia.tracking.fitting.model_selection import select_models

Cases = Mapping[str, Case]  # one group's, by model

ERROR, LIKELIHOOD = "heldout_mse", "heldout_log_likelihood"

_UNKNOWN = (math.nan,) * 3


def ranking(groups: Sequence[Cases]) -> pd.DataFrame:
    """Rank models by their mean held-out score, over the groups in which all could be scored.

    `excess` is how much worse each is than the first. Its interval is over subjects, or over folds
    when there is only one group.
    """
    return pd.concat([_ranked(groups, *each) for each in _contests(groups)], ignore_index=True)


def winners(groups: Sequence[Cases]) -> pd.DataFrame:
    """Return each group's best model, and the runner-up's excess with its interval over folds."""
    rows = []
    for score, names in _contests(groups):
        for cases in groups:
            losses = {name: _loss(cases[name].fit, score) for name in names}
            order = sorted((n for n in names if not math.isnan(losses[n])), key=losses.__getitem__)
            best, second = (*order, "", "")[:2]
            excess = _excess(cases[second], cases[best], score) if second else _UNKNOWN
            rows.append(
                {key: label for key, label in cases[names[0]].labels.items() if key != "model"}
                | {"ranked_by": score, "best": best}
                | {s: _score(cases[best].fit, s) if best else math.nan for s in _scores(groups)}
                | {"runner_up": second, **dict(zip(["excess", "low", "high"], excess, strict=True))}
            )
    return pd.DataFrame(rows)


def _contests(groups: Sequence[Cases]) -> list[tuple[str, list[str]]]:
    """Return each ranking's score and models. The first ranking names the overall winner."""
    names = list(groups[0])
    random = [name for name, case in groups[0].items() if case.model.random]
    if len(random) < 2:
        return [(ERROR, names)]
    if random == names:
        return [(LIKELIHOOD, names)]
    likeliest = _ranked(groups, LIKELIHOOD, random)["model"].iloc[0]
    finalists = [name for name in names if name == likeliest or name not in random]
    return [(ERROR, finalists), (LIKELIHOOD, random)]


def _ranked(groups: Sequence[Cases], score: str, names: list[str]) -> pd.DataFrame:
    losses = pd.DataFrame([{name: _loss(g[name].fit, score) for name in names} for g in groups])
    unscored = list(losses.columns[losses.isna().all()])
    losses = losses.drop(columns=unscored).dropna()
    rows: list[dict[str, object]] = []
    if losses.empty:
        unscored = names
    else:
        used = [groups[index] for index in losses.index]
        person = np.array([g[names[0]].labels.get("subject", str(i)) for i, g in enumerate(used)])
        people = losses.groupby(person).mean()
        order = list(people.mean().sort_values(kind="stable").index)
        wins = losses.idxmin(axis=1).value_counts()
        evidence = (
            pd.DataFrame([_log_evidence(g, order, score) for g in used]).groupby(person).sum()
        )
        selection = select_models(evidence.to_numpy())
        for place, name in enumerate(order):
            excess = mean_interval((people[name] - people[order[0]]).to_numpy())
            if len(used) == 1:
                excess = _excess(used[0][name], used[0][order[0]], score)
            own = pd.DataFrame([{s: _score(g[name].fit, s) for s in _scores(groups)} for g in used])
            rows.append(
                {"model": name, **own.groupby(person).mean().mean()}
                | dict(zip(["excess", "low", "high"], excess if place else [0.0], strict=False))
                | {"best_for": wins.get(name, 0), "n": len(used)}
                | {k: v[place] for k, v in selection._asdict().items() if len(people) > 1}
            )
    rows += [{"model": name, "best_for": 0, "n": 0} for name in unscored]
    columns = ["model", "ranked_by", *_scores(groups), "excess", "low", "high", "best_for"]
    table = pd.DataFrame(rows, columns=[*columns, "frequency", "protected_exceedance", "n"])
    return table.assign(ranked_by=score)


def _log_evidence(cases: Cases, names: list[str], score: str) -> list[float]:
    """Return held-out log likelihoods; for errors, normal ones over the effective count."""
    rows = [cases[name].fit.estimates[score] for name in names]
    if score == LIKELIHOOD:
        return [row.value * row.n for row in rows]
    count = min((cases[name].fit for name in names), key=lambda f: _loss(f, score)).effective_count
    return [-count / 2 * math.log(max(row.value, 1e-300)) for row in rows]


def _scores(groups: Sequence[Cases]) -> list[str]:
    return [ERROR, *[LIKELIHOOD] * any(case.model.random for case in groups[0].values())]


def _score(fit: FittedModel, score: str) -> float:
    return fit.estimates[score].value if score in fit.estimates else math.nan


def _loss(fit: FittedModel, score: str) -> float:
    return _score(fit, score) * (-1 if score == LIKELIHOOD else 1)


def _excess(worse: Case, better: Case, score: str) -> tuple[float, float, float]:
    """Return the difference in a group's score, with its interval over the folds."""

    def shares(case: Case) -> np.ndarray:
        fit, sizes = case.fit, case.folds.sizes()
        assert fit.fold_errors is not None
        if fit.fold_likelihoods is not None and score == LIKELIHOOD:
            return -fit.fold_likelihoods * len(sizes) / fit.estimates[score].n
        return fit.fold_errors * sizes / sizes.mean()

    return mean_interval(shares(worse) - shares(better))
