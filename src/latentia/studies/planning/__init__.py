"""How many trials and people a threshold study needs."""
