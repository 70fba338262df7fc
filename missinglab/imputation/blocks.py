"""Redraw together the gaps of columns that all but determine one another.

Where height and BMI are both missing, each can move only as far as the other lets it. One column at
a time, such a row creeps, and small faults in the regressions add up until it strays. So it gets a
fresh start on each sweep, from one regression of those columns on the rest and a donor's residuals.
"""

import numpy as np

from missinglab.imputation.design import Design, Variable
from missinglab.imputation.linear import LinearStep

_TIGHT = 0.1
"""A column is tied to others if they leave less than this share of its variance."""
_MOST_PATTERNS = 30

Block = tuple[list[LinearStep], np.ndarray]
"""Some columns' steps, and the rows in which all those columns are missing."""


def find_blocks(design: Design, steps: list[LinearStep]) -> list[Block]:
    """The commonest patterns of gaps in which the missing columns hold one another in place."""
    tight = [step for step in steps if np.median(step.variance) < _TIGHT]
    _, rows, width = design.terms.shape
    if len(tight) < 2 or design.groups:
        return []
    gaps = np.column_stack([np.isnan(step.variable.values) for step in tight])
    patterns, counts = np.unique(gaps[gaps.sum(axis=1) > 1], axis=0, return_counts=True)
    blocks = []
    for pattern in patterns[np.argsort(-counts)[:_MOST_PATTERNS]]:
        members = [tight[i] for i in np.flatnonzero(pattern)]
        block = members, np.flatnonzero((gaps == pattern).all(axis=1))
        predictors = width - sum(len(step.variable.slots) for step in members)
        if rows - len(block[1]) > 2 * predictors:
            spread = _regress(design, block, np.arange(rows)[None])[-1].var(axis=1)
            if np.any([step.variance for step in members] < _TIGHT * spread.T, axis=0).mean() > 0.5:
                blocks.append(block)
    return blocks


def redraw(
    design: Design, block: Block, draws: dict[Variable, np.ndarray], rng: np.random.Generator
) -> None:
    """Replace the block's cells in `draws`."""
    steps, rows = block
    others = np.setdiff1d(np.arange(design.terms.shape[1]), rows)
    donors = rng.choice(others, (len(design.terms), len(rows) + design.terms.shape[2]))
    used, products, slopes, residuals = _regress(design, block, donors)
    # Residuals have the covariance that the coefficients' noise needs across the columns.
    slopes += np.linalg.solve(np.linalg.cholesky(products).mT, residuals[:, -len(used) :])
    values = design.terms[:, rows][..., used] @ slopes + residuals[:, : len(rows)]
    for step, column in zip(steps, np.moveaxis(values, -1, 0), strict=True):
        draws[step.variable][:, step.variable.gaps.searchsorted(rows)] = step.possible(column)


def _regress(design: Design, block: Block, donors: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit to all other rows: the predictors, their cross-products, slopes, donors' residuals."""
    steps, rows = block
    chains, count, width = design.terms.shape
    used = np.setdiff1d(np.arange(width), np.concatenate([step.variable.slots for step in steps]))
    own = np.column_stack([step.variable.slots[step.scale] for step in steps])[:, None]
    inside = design.terms[:, rows]
    products = (design.products - inside.mT @ inside)[:, used]
    xx = products[..., used] + (0.01 + 1e-11 * count) * np.eye(len(used))
    slopes = np.linalg.solve(xx, np.take_along_axis(products, own, axis=2))
    lent = design.terms[np.arange(chains)[:, None], donors]
    return used, xx, slopes, np.take_along_axis(lent, own, axis=2) - lent[..., used] @ slopes
