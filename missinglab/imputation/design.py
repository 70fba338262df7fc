"""What the regressions of chained equations see: each column's terms, in every chain's table."""

from dataclasses import dataclass

import numpy as np

from missinglab.imputation.columns import Column
from missinglab.imputation.groups import Groups
from missinglab.imputation.support import Support


@dataclass(frozen=True)
class Scale:
    """A number as it is, or as log(number + offset), standardised."""

    offset: float | None
    centre: float
    spread: float

    @classmethod
    def of(cls, observed: np.ndarray, log: bool) -> "Scale":
        offset = None
        if log:
            offset = 0.0 if observed.min() > 0 else float(np.quantile(observed[observed > 0], 0.1))
            observed = np.log(observed + offset)
        return cls(offset, observed.mean(), observed.std())

    def forward(self, values: np.ndarray) -> np.ndarray:
        values = values if self.offset is None else np.log(values + self.offset)
        return (values - self.centre) / self.spread

    def back(self, values: np.ndarray) -> np.ndarray:
        values = self.centre + self.spread * values
        return values if self.offset is None else np.exp(values) - self.offset


class Variable:
    """A column as chained equations see it.

    Its *terms* in a regression are its scales, if it is a number, and an indicator for each level,
    if it is a category. An ordered category has both. Two values need only one indicator.
    """

    def __init__(self, column: Column, groups: Groups | None) -> None:
        self.column, self.name = column, column.name
        shared = groups.shared_values(column.values) if groups else None
        self.by_group = shared is not None
        """Whether it is measured once a group. Its *units* are then groups, and otherwise rows."""
        self.values = column.values if shared is None else shared
        self.unit_of_row = groups.codes if groups and self.by_group else np.arange(len(self.values))
        self.seen = np.flatnonzero(~np.isnan(self.values))
        self.gaps = np.flatnonzero(np.isnan(self.values))
        self.gap_rows = np.flatnonzero(np.isnan(self.values)[self.unit_of_row])
        self.observed = self.values[self.seen]
        self.support = Support.of(self.observed, ordered=column.levels is not None)

        steps = self.support.steps
        two_valued = steps is not None and len(steps) == 2
        self.nominal = two_valued or (column.levels is not None and not column.ordered)
        self.levels = (
            steps
            if steps is not None and (two_valued or column.levels is not None)
            else np.empty(0)
        )
        self.scales = [] if self.nominal else [Scale.of(self.observed, column.logged)]
        """`choose_scales` may add the log."""
        self.indicated = self.levels[1:] if two_valued else self.levels
        self.slots = self.mean_slots = np.arange(0)
        """Where its terms, and their group means, lie in the design."""

    @property
    def labels(self) -> list[object]:
        """The user's names for `levels`."""
        if self.column.levels is not None:
            return self.column.levels.tolist()
        return [int(level) if self.support.whole else level for level in self.levels.tolist()]

    def terms(self, values: np.ndarray) -> np.ndarray:
        """The terms for these values, on a new last axis."""
        terms = np.empty((*values.shape, len(self.scales) + len(self.indicated)))
        for place, scale in enumerate(self.scales):
            terms[..., place] = scale.forward(values)
        if len(self.scales) > 1:
            # Two logged columns that predict each other as they are could feed a runaway.
            ceiling = self.scales[0].forward(1.5 * self.observed.max())
            terms[..., 0] = np.minimum(terms[..., 0], ceiling)
        terms[..., len(self.scales) :] = values[..., None] == self.indicated
        return terms

    def to_rows(self, draws: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """From draws for the units in `gaps` to values for some rows."""
        if not self.by_group:
            return draws
        units = np.tile(self.values, (len(draws), 1))
        units[:, self.gaps] = draws
        return units[:, self.unit_of_row[rows]]


class Design:
    """Terms of shape (chains, units, slots), with a 1 in slot 0, and their cross-products."""

    def __init__(self, terms: np.ndarray, products: np.ndarray, groups: Groups | None) -> None:
        self.terms, self.products, self.groups = terms, products, groups
        if groups:
            self.sums = groups.sums(terms)
            """Of shape (chains, groups, slots)."""

    @classmethod
    def of(cls, variables: list[Variable], groups: Groups | None, chains: int) -> "Design":
        """Give the variables their slots, and fill them, with zeros in the gaps."""
        blocks = [np.ones((len(variables[0].unit_of_row), 1))]
        width = 1
        for variable in variables:
            block = np.nan_to_num(variable.terms(variable.values))[variable.unit_of_row]
            variable.slots = np.arange(width, width := width + block.shape[1])
            blocks.append(block)
            if groups and not variable.by_group:
                # Columns may be related in one way within groups, and in another between them.
                variable.mean_slots = np.arange(width, width := width + block.shape[1])
                blocks.append(groups.means(block[None])[0, groups.codes])
        table = np.hstack(blocks)
        return cls(np.tile(table, (chains, 1, 1)), np.tile(table.T @ table, (chains, 1, 1)), groups)

    def seen_by(self, variable: Variable) -> "Design":
        """The design with a row for each of the variable's units."""
        if not (self.groups and variable.by_group):
            return self
        means = self.sums / self.groups.sizes[:, None]
        return Design(means, means.mT @ means, None)

    def fill(self, variable: Variable, draws: np.ndarray, block: np.ndarray) -> None:
        """Put draws in a variable's gaps. `block` is a copy of the terms of those units."""
        rows = variable.gap_rows
        own = _span(variable.slots)
        terms = variable.terms(variable.to_rows(draws, rows))
        if self.groups:
            self.sums[..., own] += self.groups.sums(terms - self.terms[:, rows, own], rows)
        self.terms[:, rows, own] = terms
        if not variable.by_group:
            old = block[..., own]
            change = (terms - old).mT @ block
            change[..., own] = terms.mT @ terms - old.mT @ old
            self._set_products(own, self.products[:, own] + change)
        if self.groups:
            means = self.sums[..., own] / self.groups.sizes[:, None]
            shared = own if variable.by_group else _span(variable.mean_slots)
            self.sums[..., shared] = self.sums[..., own]
            self.terms[..., shared] = means[:, self.groups.codes]
            # A term that is the same throughout a group meets the others only through their sums.
            self._set_products(shared, means.mT @ self.sums)

    def _set_products(self, slots: slice, products: np.ndarray) -> None:
        self.products[:, slots], self.products[:, :, slots] = products, products.mT


def _span(slots: np.ndarray) -> slice:
    return slice(slots[0], slots[-1] + 1)
