"""The reports of simulation studies, plans and reproductions."""
