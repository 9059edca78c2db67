"""Response rules: how a belief becomes a response."""

from latentia.tracking.observers.rules.choice import CHOICE, VALUE_CHOICE
from latentia.tracking.observers.rules.deterministic import DELAYED, DIRECT, SMOOTHED, STEP_HOLD
from latentia.tracking.observers.rules.rule import Rule
from latentia.tracking.observers.rules.stochastic_hold import STOCHASTIC_HOLD

RULES: dict[str, Rule] = {
    rule.name: rule
    for rule in (DIRECT, DELAYED, SMOOTHED, STEP_HOLD, STOCHASTIC_HOLD, CHOICE, VALUE_CHOICE)
}
