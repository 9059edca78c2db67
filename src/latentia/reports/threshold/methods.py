"""The methods paragraphs of a threshold fit. They describe only what was done."""

import numpy as np

from latentia.inference.priors import Priors
from latentia.results import rounded
from latentia.threshold.estimation.joint import JointFit
from latentia.threshold.result import ThresholdFit
from latentia.version import __version__

_PAPER = "Wang et al. (2022, doi:10.4236/jamp.2022.1011220)"
_CURVES = {"weibull": "Weibull", "lognormal": "log-normal"}

REACTION_TIME = (
    "The reaction time is everything after the last moment at which the stimulus was needed. It "
    "includes any sensory persistence, and is not motor time."
)


def paragraphs(result: ThresholdFit) -> list[str]:
    """Return the description of the single fits, then that of the study's model."""
    settings, groups = result.settings, result.groups
    text = [
        f"We analysed {sum(g.trials.size for g in groups):,} trials with Latentia {__version__}."
    ]
    unit = f" {result.unit}".rstrip()
    if settings["lag"]:
        text.append(f"A device lag of {settings['lag']:g}{unit} was taken off all times.")
    if settings["persistence"]:
        text.append(
            f"A persistence of {settings['persistence']:g}{unit} was added to every duration."
        )
    if settings["method"] == "two-step":
        text.append(
            f"Following {_PAPER}, the median threshold was the maximum-likelihood estimate from "
            "the responses under a Weibull distribution with shape 2.5."
        )
        if any(group.fit.estimates["reaction_median"].value > 0 for group in groups):
            text.append(
                "A constant reaction time and the Weibull's shape were then estimated from the "
                f"times by maximum likelihood. {REACTION_TIME}"
            )
    else:
        text += _likelihood(result) + _inference(result)
    return [" ".join(text), *_of_study(result)]


def _likelihood(result: ThresholdFit) -> list[str]:
    known, text = result.assumptions, []
    posteriors = [group.posterior for group in result.groups if group.posterior]
    timed = sum(posterior.scale.timed for posterior in posteriors)
    if timed:
        reaction = (
            "a constant reaction time"
            if known.constant_reaction
            else "a skewed random reaction time, which could correlate with the threshold"
        )
        text.append(
            f"Extending the model of {_PAPER}, a response was taken to occur when a random "
            f"threshold fell short of the stimulus duration, at that threshold plus {reaction}. "
            f"{REACTION_TIME} Responses and times were fitted in one likelihood, with a "
            f"{_curve(result, timed=True)} threshold distribution and a share of stray times."
        )
        if any(np.isfinite(group.trials.window).any() for group in result.groups):
            text.append("Responses later than the response window were treated as censored.")
    if timed < len(posteriors):
        where = "Where there were no usable times, a" if timed else "A"
        falling = "falling " * all(posterior.falling for posterior in posteriors)
        of = f"{'log ' * (known.axis == 'log')}{result.stimulus}" + f" ({result.unit})" * bool(
            result.unit
        )
        answers = "correct" if known.forced_choice else "yes"
        text.append(
            f"{where} {falling}{_curve(result, timed=False)} psychometric function of {of} was "
            f"fitted to the {answers} responses."
        )
        if any(posterior.scale.blocked for posterior in posteriors):
            text.append("Blocks of counts were beta-binomial, to allow for overdispersion.")
    guess, lapse = (
        "estimated" if rate is None else f"fixed at {rounded(rate, 3)}"
        for rate in (known.guess_rate, known.lapse_rate)
    )
    text.append(
        f"The guess rate was {guess} and the lapse rate was {lapse}; the median and the SD of the "
        "threshold refer to its distribution with both removed."
    )
    return text


def _inference(result: ThresholdFit) -> list[str]:
    fits = [g.fit for g in result.groups if isinstance(g.fit, JointFit) and g.fit.priors]
    if not fits:
        return []
    mean = " (for a constant reaction time, its mean)" * result.assumptions.constant_reaction
    text = [
        f"We report posterior medians{mean} and central 95% credible intervals from Markov chain "
        "Monte Carlo."
    ]
    if len(result.groups) == 1:
        assert fits[0].priors is not None
        text.append(f"The priors were: {fits[0].priors.in_words()}.")
    elif not result.study.scale:
        fullest = max((fit.priors for fit in fits if fit.priors), key=len)
        shared = Priors(
            {
                n: p
                for n, p in fullest.items()
                if all(n not in f.priors or f.priors[n] == p for f in fits if f.priors)
            }
        )
        text.append(
            f"Each group was fitted alone. The priors were: {shared.in_words()}. The others were "
            "centred on each group's own trials, as the table of priors lists."
        )
    return text


def _of_study(result: ThresholdFit) -> list[str]:
    study = result.study
    if not study.fit:
        return []
    basis = "" if study.scale else "Each group's own estimates served as its data. "
    priors = study.in_users_unit(study.fit.priors)
    alone = " Fits of one group alone had the same priors, centred on its own trials." * bool(
        study.scale
    )
    return [
        f"{basis}{study.fit.methods(priors)} The priors of the overall means were: "
        f"{priors.in_words()}.{alone}"
    ]


def _curve(result: ThresholdFit, timed: bool) -> str:
    name = result.assumptions.curve_for(timed)
    return _CURVES.get(name, name)
