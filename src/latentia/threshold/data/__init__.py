"""A lab's threshold trials: reading them, and the form in which fits take them."""
