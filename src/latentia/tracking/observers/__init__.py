"""Observer models: beliefs, response rules, and running them on flashes."""
