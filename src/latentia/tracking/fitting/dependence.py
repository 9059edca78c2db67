"""The variance of a sum over rows that depend on each other.

A person's errors are correlated from flash to flash, and a person differs from session to session.
Rows are therefore summed within clusters, which are taken as independent.
"""

import math

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.tracking.data.runs import Runs

FEWEST_CLUSTERS = 10  # fewer sessions than this are also cut into blocks in time

# Two sessions that differ by chance would leave one degree of freedom, and an interval six times
# its usual width. Three is the fewest at which Student's t has a variance.
LEAST_FREEDOM = 3


def nested_clusters(runs: Runs, rows: Integers) -> list[Integers]:
    """Number the rows by block, session and pooled subject, leaving out levels that add nothing."""
    run = np.searchsorted(runs.bounds, rows, side="right") - 1
    session = np.unique(runs.session[run], return_inverse=True)[1]
    sizes = np.bincount(session)
    pieces = math.ceil(FEWEST_CLUSTERS / len(sizes))
    place = np.empty(len(rows), np.int64)
    place[np.argsort(session, kind="stable")] = np.arange(len(rows))
    place -= (sizes.cumsum() - sizes)[session]
    block = session * pieces + place * pieces // sizes[session]
    subject = np.array([labels.get("subject", "") for labels in runs.labels])
    levels: dict[int, Integers] = {}
    for labels in (block, session, np.unique(subject, return_inverse=True)[1][run]):
        names, numbers = np.unique(labels, return_inverse=True)
        if len(names) > 1:
            levels.setdefault(len(names), numbers)
    return list(levels.values())


def clustered_variance(terms: Floats, levels: list[Integers]) -> tuple[Floats, Floats]:
    """Return the variance of the sum of each row of `terms`, and its degrees of freedom.

    The variance between independent terms comes first. Each coarser level replaces it if its own
    clusters show more, since a variance component cannot be negative. Each level's degrees of
    freedom count for the part of the squared variance that it adds, as in Satterthwaite's rule.
    """
    count = terms.shape[1]
    centred = terms - terms.mean(axis=1, keepdims=True)
    variance, imprecision = np.zeros(len(terms)), np.zeros(len(terms))
    for cluster in (np.arange(count), *levels):
        share = np.bincount(cluster) / count
        sums = np.array([np.bincount(cluster, row) for row in centred])
        # Dividing by 1 - share makes up for the mean having been taken from the same clusters.
        total = np.maximum((sums**2 / (1 - share)).sum(axis=1), variance)
        imprecision += (total**2 - variance**2) / max(1 / (share @ share) - 1, 1)
        variance = total
    known = imprecision > 0
    freedom = np.where(known, variance**2 / np.where(known, imprecision, 1), math.inf)
    return variance, np.maximum(freedom, LEAST_FREEDOM)
