"""A posterior reduced to what a comparison needs, small enough to hand out with a lab."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from missinglab.convergence import rhat_and_ess

LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
CURVE_SCORES = np.linspace(-3, 3, 25)
MOST_CORRELATED = 20
ROUNDING = 1e-9

Summary = dict[str, Any]


@dataclass
class Sample:
    """Draws of several quantities, as one array `(component, chain, draw)`."""

    shapes: dict[str, list[int]]
    values: np.ndarray

    @classmethod
    def of(cls, draws: Mapping[str, Any], names: list[str]) -> "Sample":
        arrays = {name: np.asarray(draws[name], dtype=float) for name in names}
        for name, array in arrays.items():
            if array.ndim < 2 or array.shape[:2] != arrays[names[0]].shape[:2] or not array.size:
                raise ValueError(
                    f"`{name}` has shape {array.shape}. Every quantity needs the shape "
                    "(chain, draw, ...), with the same numbers of chains and draws."
                )
        columns = [array.reshape(*array.shape[:2], -1) for array in arrays.values()]
        values = np.moveaxis(np.concatenate(columns, axis=-1), -1, 0)
        shapes = {name: list(array.shape[2:]) for name, array in arrays.items()}
        return cls(shapes, np.ascontiguousarray(values))

    @classmethod
    def weighed(cls, draws: Mapping[str, Any], names: list[str], ess: float) -> "Sample":
        """Draws that come from no chain, and so bring their effective size with them."""
        sample = cls.of(draws, names)
        sample.ess, sample.rhat = np.full(len(sample.values), ess), np.ones(len(sample.values))
        return sample

    @property
    def pooled(self) -> np.ndarray:
        return self.values.reshape(len(self.values), -1)

    @cached_property
    def varies(self) -> np.ndarray:
        return np.ptp(self.pooled, axis=1) > ROUNDING * np.abs(self.pooled).max(axis=1)

    @cached_property
    def _mixing(self) -> tuple[np.ndarray, np.ndarray]:
        from arviz_stats.base import array_stats

        rhat, ess = np.outer([1.0, self.pooled.shape[1]], np.ones(len(self.values)))
        chains = self.values[self.varies]
        if len(chains) and chains.shape[2] >= 8:
            tail = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
            if chains.shape[1] == 1:
                chains = chains[..., : chains.shape[2] // 2 * 2].reshape(len(chains), 2, -1)
            between, bulk = rhat_and_ess(chains)
            rhat[self.varies] = np.fmax(1, between)
            ess[self.varies] = np.fmin(ess[self.varies], np.fmin(bulk, tail))
        return rhat, ess

    @cached_property
    def ess(self) -> np.ndarray:
        """The smaller of the bulk and tail effective sizes, and at most the number of draws."""
        return self._mixing[1]

    @cached_property
    def rhat(self) -> np.ndarray:
        return self._mixing[0]

    def shares(self, cuts: np.ndarray) -> np.ndarray:
        """The share of draws below each cut, and at or below it: they differ on discrete draws."""
        slack = ROUNDING * np.abs(cuts)
        below = [(self.pooled < cut[:, None]).mean(axis=1) for cut in cuts - slack]
        at_most = [(self.pooled <= cut[:, None]).mean(axis=1) for cut in cuts + slack]
        return np.array([below, at_most])

    def rank_correlations(self, components: np.ndarray) -> np.ndarray:
        ranks = self.pooled[components].argsort(axis=1).argsort(axis=1)
        return np.corrcoef(ranks) if len(components) > 1 else np.eye(len(components))

    def describe(self, components: Any = slice(None)) -> Summary:
        """What a message and a plot say about each component."""
        pooled = self.pooled[components]
        curve = np.quantile(pooled, ndtr(CURVE_SCORES), axis=-1, method="inverted_cdf")
        return {"mean": pooled.mean(axis=-1), "sd": pooled.std(axis=-1), "curve": curve.T}


def labels(shapes: Mapping[str, list[int]]) -> list[str]:
    return [
        f"{name}[{', '.join(map(str, index))}]" if index else name
        for name, shape in shapes.items()
        for index in np.ndindex(*shape)
    ]


def summarise(sample: Sample) -> Summary:
    cuts = np.quantile(sample.pooled, LEVELS, axis=1, method="inverted_cdf")
    continuous = np.flatnonzero((np.diff(cuts, axis=0) > 0).all(axis=0) & sample.varies)
    continuous = continuous[(sample.pooled[continuous] % 1 != 0).any(axis=1)]
    # Parameters come before long vectors of imputed values: their correlations matter most.
    sizes = [int(np.prod(shape)) for shape in sample.shapes.values()]
    order = np.argsort(np.repeat(sizes, sizes)[continuous], kind="stable")
    correlated = continuous[order[:MOST_CORRELATED]]
    return {
        **sample.describe(),
        "shapes": sample.shapes,
        "varies": sample.varies,
        "ess": sample.ess,
        "cuts": cuts,
        "shares": sample.shares(cuts).astype(np.float32),
        "correlated": correlated,
        "correlations": sample.rank_correlations(correlated).astype(np.float32),
    }
