"""From one group's trials to its estimates: both methods, their checks and what is withheld."""
