"""The probability model of one person's trials: curves, priors, likelihood and posterior."""
