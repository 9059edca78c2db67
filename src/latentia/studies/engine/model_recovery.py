"""How often each method's model won, among the simulated people of each kind."""

import pandas as pd

from latentia.inference.intervals import wilson_interval


def recovery_table(sums: pd.DataFrame) -> pd.DataFrame:
    """Return each share with its Monte Carlo interval, from the sums of the records of `CHOSEN`."""
    count = sums["answered"]
    share = sums["absolute_1"] / count.where(count > 0)
    low, high = wilson_interval(share, count)
    table = sums.loc[:, :"method"].assign(share=share, low=low, high=high, n=count.astype(int))
    return table.reset_index(drop=True)
