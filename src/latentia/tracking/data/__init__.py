"""A lab's tracking data: reading them, and the runs that analyses take."""
