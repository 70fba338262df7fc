"""Rows that share a site, school or animal, and the random intercepts that they share."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from missinglab.frames import require_columns

_GRID = np.linspace(0, 1, 24)


class Groups:
    def __init__(self, frame: pd.DataFrame, name: Hashable) -> None:
        require_columns(frame, name)
        self.name = name
        self.codes, self.labels = pd.factorize(frame[name])
        if lacking := np.count_nonzero(self.codes < 0):
            raise ValueError(
                f"The group column {name!r} has {lacking} gaps. Every row needs a group: drop "
                "those rows, or give each a group of its own."
            )
        if not 1 < len(self.labels) < len(frame):
            raise ValueError(
                f"Column {name!r} puts {len(frame)} rows in {len(self.labels)} groups. group= "
                "needs at least two groups, and some rows that share one. Use keep= instead."
            )
        self.sizes = np.bincount(self.codes)
        self.first_rows = np.unique(self.codes, return_index=True)[1]
        self._members = self._membership(np.arange(len(frame)))

    def sums(self, values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """From shape (chains, rows, k) to (chains, groups, k). The rows are all, or these."""
        members = self._members if rows is None else self._membership(rows)
        return np.stack([members @ chain for chain in values])

    def means(self, values: np.ndarray) -> np.ndarray:
        return self.sums(values) / self.sizes[:, None]

    def shared_values(self, values: np.ndarray) -> np.ndarray | None:
        """Each group's one value (NaN if it has none), or None if the column varies in a group.

        A column that is written on just one row of each group counts as shared.
        """
        seen = ~np.isnan(values)
        shared = np.full(len(self.labels), np.nan)
        shared[self.codes[seen]] = values[seen]
        return shared if np.array_equal(shared[self.codes[seen]], values[seen]) else None

    def _membership(self, rows: np.ndarray) -> csc_array:
        shape = len(self.labels), len(rows)
        return csc_array((np.ones(len(rows)), self.codes[rows], np.arange(len(rows) + 1)), shape)


def draw_intercepts(
    score: np.ndarray, information: np.ndarray, prior_sd: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the variance between groups, and then their intercepts. Groups are the last axis.

    A group's own rows estimate its intercept as score / information, with variance 1 / information.
    The SD has a half-normal prior. It is drawn with the intercepts integrated out, from a grid that
    first closes in on the posterior, so that it cannot stick near zero.
    """
    low = np.full((*score.shape[:-1], 1), np.log(prior_sd / 1000))
    high = low + np.log(4000)
    for _ in range(2):
        log_sd = low + (high - low) * _GRID
        variance = np.exp(2 * log_sd)
        inflation = 1 + variance[..., None] * information[..., None, :]
        fit = variance * (score[..., None, :] ** 2 / inflation).sum(-1) - np.log(inflation).sum(-1)
        density = fit / 2 - variance / (2 * prior_sd**2) + log_sd
        likely = density > density.max(-1, keepdims=True) - 8
        step = (high - low) * _GRID[1]
        low = np.where(likely, log_sd, np.inf).min(-1, keepdims=True) - step
        high = np.where(likely, log_sd, -np.inf).max(-1, keepdims=True) + step
    chosen = (density + rng.gumbel(size=density.shape)).argmax(-1, keepdims=True)
    variance = np.take_along_axis(variance, chosen, -1)
    precision = information + 1 / variance
    return variance, (score + np.sqrt(precision) * rng.standard_normal(score.shape)) / precision
