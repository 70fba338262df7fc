"""The values that a numeric column can take, judged from those that it does take."""

from dataclasses import dataclass

import numpy as np

_FEW = 12
"""A column with at most this many distinct values, each repeated, is a scale of fixed steps."""


@dataclass(frozen=True)
class Support:
    whole: bool
    lowest: float
    highest: float
    smallest: float
    """The smallest observed value."""
    steps: np.ndarray | None
    """The only possible values, if they are few."""
    heaps: tuple[float, ...]
    """Values that many rows share, such as zero, a detection limit or 40 hours a week."""

    @classmethod
    def of(cls, observed: np.ndarray, ordered: bool = False) -> "Support":
        distinct, counts = np.unique(observed, return_counts=True)
        low, high = float(distinct[0]), float(distinct[-1])
        whole = bool(np.all(distinct == distinct.round()))
        heaped_low, heaped_high = counts[[0, -1]] >= max(3, len(observed) / 100)
        # A count thins out towards a top that it may yet pass. A rating scale does not.
        count = whole and low == 0 and not heaped_high and high != 10
        few = len(distinct) <= min(_FEW, len(observed) / 2) and not count
        steps = distinct if ordered or few or (whole and (low, high) == (0, 1)) else None
        lowest, highest = -np.inf, np.inf
        if heaped_low or steps is not None:
            lowest = low
        elif low >= 0:
            lowest = float(whole and low > 0)
        if heaped_high or steps is not None:
            highest = high
        elif low >= 0 and 99 <= high <= 100:
            highest = 100.0
        elif high <= 0 or (low >= 0 and high <= 1):
            highest = float(high > 0)
        heaps = (low,) * int(heaped_low) + (high,) * int(heaped_high)
        spike = np.maximum(3 * np.maximum(counts[:-2], counts[2:]), max(5, len(observed) / 20))
        heaps += tuple(distinct[1:-1][counts[1:-1] >= spike].tolist())
        return cls(whole, lowest, highest, low, steps, heaps)

    @property
    def bounds(self) -> str:
        """Where `outside` values lie, in words."""
        ends = [("below", self.lowest), ("above", self.highest)]
        return " or ".join(f"{side} {end:g}" for side, end in ends if np.isfinite(end))

    def outside(self, values: np.ndarray) -> np.ndarray:
        return (values < self.lowest) | (values > self.highest)

    def nearest(self, values: np.ndarray) -> np.ndarray:
        """The possible values nearest to these."""
        if self.steps is not None:
            return self.steps[np.searchsorted((self.steps[1:] + self.steps[:-1]) / 2, values)]
        values = (values.round() + 0.0 if self.whole else values).clip(self.lowest, self.highest)
        return np.where(values > 0, values, self.smallest) if self.smallest > 0 else values

    def shifted(self, values: np.ndarray, shift: float, rng: np.random.Generator) -> np.ndarray:
        """Add `shift`. Steps and whole numbers are rounded at random, to move by it on average."""
        moved = values + shift
        if self.steps is not None:
            places = np.interp(moved, self.steps, np.arange(len(self.steps)))
            return self.steps[(places + rng.random(moved.shape)).astype(int)]
        if self.whole:
            return self.nearest(np.floor(moved + rng.random(moved.shape)))
        # `nearest` would lift a positive column's value from just under zero to its smallest.
        floor = np.minimum(values, self.smallest / 1000) if self.smallest > 0 else -np.inf
        return self.nearest(np.maximum(moved, floor))
