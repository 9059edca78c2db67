"""Say when you notice it: the task of Wang et al. 2022."""
