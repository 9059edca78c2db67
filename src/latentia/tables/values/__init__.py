"""From the cells of a role to its values: numbers, answers, units and scales."""
