"""What tracking earns, and the slip on which a participant sees it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from latentia.experiments.tasks.task import Plan
from latentia.experiments.tasks.tracking.settings import Tracking
from latentia.tracking.sequences.problems import START

_Earning = tuple[dict[str, Any], int]  # a block of the plan, and its cents


def total_pay(plan: Plan, estimates: Sequence[float], settings: Tracking) -> float:
    """Return what the flashes tracked so far have earned."""
    return _paid(_earnings(plan, estimates, settings)) / 100


def pay_slip(plan: Plan, estimates: Sequence[float], settings: Tracking) -> list[tuple[str, str]]:
    """Return lines for any earlier sessions, the blocks of the latest one, and the sum."""

    def money(cents: int) -> str:
        return f"{settings.currency}{cents / 100:.2f}"

    every = list(_earnings(plan, estimates, settings))
    latest = [each for each in every if each[0]["session"] == every[-1][0]["session"]]
    earlier = every[: -len(latest)]
    lines = [("Earlier sessions", money(_paid(earlier)))] if earlier else []
    for number, (block, cents) in enumerate(latest, 1):
        if block["practice"]:
            lines.append(
                (f"Block {number}, practice (it would have earned {money(cents)})", "unpaid")
            )
        else:
            lines.append((f"Block {number}", money(cents)))
    return [*lines, ("Earned in all", money(_paid(every)))]


def _paid(earnings: Iterable[_Earning]) -> int:
    return sum(cents for block, cents in earnings if not block["practice"])


def _earnings(plan: Plan, estimates: Sequence[float], settings: Tracking) -> Iterator[_Earning]:
    """Yield each block that has begun. Rounding carries over, so the cents add up to the total."""
    start, total = 0, 0.0
    for block in plan:
        if not (tracked := estimates[start : start + len(block["outcome"])]):
            return
        start += len(tracked)
        pay = block_pay(tracked, block["probability"], block["rate"], settings.pay_per_minute)
        before = 0 if block["practice"] else total
        yield block, round(100 * (before + pay)) - round(100 * before)
        total += 0 if block["practice"] else pay


def block_pay(
    estimates: Sequence[float], probabilities: Sequence[float], rate: float, per_minute: float
) -> float:
    """Return Robinson's pay (Appendices E and F) for the flashes of a block that were tracked.

    It is the pay for the minutes tracked, less the squared error, which is scaled so that a slider
    left at 0.5 earns nothing. Unlike his meter, it stops at zero.
    """
    truth = np.array(probabilities[: len(estimates)])
    at_rest = np.sum((START - truth) ** 2)
    if at_rest == 0:
        return 0.0
    share = 1 - np.sum((np.array(estimates) - truth) ** 2) / at_rest
    return float(max(0.0, share) * per_minute * len(estimates) / rate / 60)
