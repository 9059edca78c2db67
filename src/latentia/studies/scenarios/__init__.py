"""What one repeat of a study simulates and fits, in each paradigm."""
