"""Follow a changing probability with a slider: the task of Robinson 1962."""
