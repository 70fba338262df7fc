"""Data augmentation: a Gibbs sampler for the normal-Wishart model of a table with gaps."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from missinglab.convergence import rhat_and_ess
from missinglab.imputation.conditionals import cross_products, mean_and_cov
from missinglab.imputation.normal import ConvergenceError, NormalModel

CHAINS = 4
FIRST_DRAWS = 400
WARM_UP_SHARE = 0.2
MAX_RHAT = 1.01
MIN_ESS = 400
SPACING = 5
"""Autocorrelation times between imputations. Five leave a correlation well under 0.01."""


@dataclass(frozen=True)
class Chains:
    """Converged draws of the moment matrix, of shape (chain, draw, 1 + columns, 1 + columns)."""

    moments: np.ndarray
    trace: xr.DataTree

    def spaced(self, m: int) -> np.ndarray:
        """m draws, taken from each chain in turn and as far apart as the chains allow."""
        draws, turns = self.moments.shape[1], np.arange(m)
        spacing = draws // -(-m // CHAINS)
        return self.moments[turns % CHAINS, draws - 1 - turns // CHAINS * spacing]


def sample(model: NormalModel, starts: np.ndarray, m: int, rng: np.random.Generator) -> Chains:
    """Lengthen the chains until they have converged and hold m practically independent draws."""
    history = starts[:, None]
    length = FIRST_DRAWS
    while True:
        length = min(length, model.max_iterations)
        more = _advance(model, history[:, -1], length + 1 - history.shape[1], rng)
        history = np.concatenate([history, more], axis=1)
        kept = history[:, 1 + int(WARM_UP_SHARE * length) :]
        complaint = _diagnose(model, kept, max(MIN_ESS, SPACING * (m + CHAINS)))
        if complaint is None:
            return Chains(kept, _as_trace(model, kept))
        if length == model.max_iterations:
            raise ConvergenceError(
                f"The Gibbs sampler did not converge in {length} iterations: {complaint}. The "
                "data may say too little about it. Drop a column, or raise max_iterations."
            )
        length += length // 2


def _advance(
    model: NormalModel, moments: np.ndarray, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """Alternate between drawing the gaps and drawing the parameters.

    The prior is the normal-Wishart's noninformative limit, |cov| ** (-(p + 1) / 2), which does not
    depend on units. Given completed data with mean xbar and centred cross-products S,

        inverse(cov) ~ Wishart(n - 1, inverse(S)),    mean | cov ~ Normal(xbar, cov / n).
    """
    rows = model.rows
    fixed, weights = rows.weigh(rows.unit_weights)
    # Bartlett's construction: a random triangular matrix, free of the data, turns the whitener
    # of the completed data into that of a posterior draw. Its first column moves the mean.
    columns = np.arange(1, rows.width)
    bartlett = np.tril(rng.standard_normal((steps, CHAINS, rows.width, rows.width)), -1)
    chi_squares = rng.chisquare(rows.count - columns[::-1], (steps, CHAINS, len(columns)))
    bartlett[..., columns, columns] = np.sqrt(chi_squares)
    bartlett /= np.sqrt(rows.count)
    bartlett[..., 0, 0] = 1
    whitener = model.whitener(moments)
    whiteners = np.empty_like(bartlett)
    for step in range(steps):
        completed = fixed + cross_products(rows.draw(whitener.mT @ whitener, rng), weights)
        whitener = whiteners[step] = bartlett[step] @ model.whitener(completed)
    roots = np.linalg.inv(whiteners.swapaxes(0, 1))
    return roots @ roots.mT


def _diagnose(model: NormalModel, moments: np.ndarray, needed: int) -> str | None:
    """Describe the worst mean or covariance, if any has too high an R-hat or too low an ESS."""
    mean, cov = mean_and_cov(moments)
    labels = model.encoding.labels
    first, second = np.triu_indices(len(labels))
    names = [f"the mean of {label!r}" for label in labels] + [
        f"the variance of {labels[i]!r}"
        if i == j
        else f"the covariance of {labels[i]!r} and {labels[j]!r}"
        for i, j in zip(first, second, strict=True)
    ]
    draws = np.moveaxis(np.concatenate([mean, cov[..., first, second]], axis=-1), -1, 0)
    rhat, ess = rhat_and_ess(draws)
    if not rhat.max() <= MAX_RHAT:
        return f"R-hat is {rhat.max():.3f} for {names[rhat.argmax()]}"
    if not ess.min() >= needed:
        return f"the effective size is {ess.min():.0f}, not {needed}, for {names[ess.argmin()]}"
    return None


def _as_trace(model: NormalModel, moments: np.ndarray) -> xr.DataTree:
    mean, cov = model.encoding.in_own_units(*mean_and_cov(moments))
    labels = [str(label) for label in model.encoding.labels]
    posterior = xr.Dataset(
        {
            "mu": (("chain", "draw", "column"), mean),
            "cov": (("chain", "draw", "column", "other"), cov),
        },
        {"chain": range(CHAINS), "draw": range(mean.shape[1]), "column": labels, "other": labels},
    )
    return xr.DataTree.from_dict({"posterior": posterior})
