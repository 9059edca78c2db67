"""Response rules: how a belief becomes a response."""

from latentia.tracking.observers.rules.deterministic import DIRECT, SMOOTHED, STEP_HOLD
from latentia.tracking.observers.rules.stochastic_hold import STOCHASTIC_HOLD

RULES = {rule.name: rule for rule in (DIRECT, SMOOTHED, STEP_HOLD, STOCHASTIC_HOLD)}
