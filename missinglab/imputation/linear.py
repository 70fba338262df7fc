"""The step for numbers and ordered categories: a Bayesian linear regression.

Its residuals are normal draws if they look normal. Otherwise each gap borrows the residual of a
*donor*, an observed row with a similar prediction. That is predictive mean matching, but the
donor's value moves along the regression line to the gap, so that it can reach beyond the donors.
"""

import numpy as np

from missinglab.imputation.design import Design, Scale, Variable
from missinglab.imputation.groups import draw_intercepts

_NOT_NORMAL = 11.0
"""A limit for the sum of four squared z-scores, which normal residuals pass 97 times in 100."""
_LEAST_DF = 5
_RESOLUTION = 2**24
"""Predictions are matched on a grid this fine, so that equal ones tie despite rounding."""


class LinearStep:
    def __init__(self, variable: Variable, prior: np.ndarray, scale: np.ndarray) -> None:
        """`scale` gives, for each chain, the place in `variable.scales` of the one it models."""
        self.variable, self.prior, self.scale, chains = variable, prior, scale, len(scale)
        self.y = np.array([each.forward(variable.values) for each in variable.scales])
        low, high = np.nanmin(self.y, axis=1)[scale, None], np.nanmax(self.y, axis=1)[scale, None]
        self.limits = low - 2 * (high - low), high + 2 * (high - low)
        """Far enough out to bind only on a chain that would otherwise run away."""
        support = variable.support
        self.matched = support.steps is not None or bool(support.heaps)
        # Among amounts, a zero is a thing apart. Among small counts, it is one step from 1.
        counts = support.whole and np.quantile(variable.observed, 0.75) - support.smallest < 10
        self.heaps = () if counts or support.steps is not None else support.heaps
        self.variance, self.between = np.full(chains, 0.5), np.full(chains, 0.2)
        self.offsets = np.zeros((chains, 1))
        """Each row's random intercept."""
        self.visits = 0

    @property
    def model(self) -> str:
        return "matching" if self.matched else "normal"

    def fit(
        self, design: Design, block: np.ndarray, ready: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Draw the parameters, given the observed rows: all rows but those in `block`."""
        used = np.flatnonzero(ready & self.prior.any(axis=0))
        slots = np.column_stack([np.tile(used, (len(block), 1)), self.variable.slots[self.scale]])
        chain = np.arange(len(block))[:, None, None]
        products = (design.products - block.mT @ block)[chain, slots[..., None], slots[:, None]]
        if design.groups:
            products = self._remove_intercepts(design, block, products, slots, rng)
        mode, drawn = self._regress(products, used, rng)
        self.mode, self.drawn = np.zeros((2, len(mode), len(ready)))
        self.mode[:, used], self.drawn[:, used] = mode, drawn
        self.visits += 1
        if self.visits == 2 and not self.matched:
            # The second visit is the first on which every predictor is filled in.
            self.matched = not self._normal_will_do(design, rng)
        if self.matched:
            self._gather_donors(design, products[:, :-1, :-1], used, rng)

    def draw(self, block: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Values for some units, whose terms are `block`. NaN where one is its own donor."""
        predicted = np.matvec(block, self.drawn)
        predicted += self.offsets[:, units] if self.offsets.shape[1] > 1 else 0
        predicted = predicted.clip(*self.limits)
        if not self.matched:
            noise = np.sqrt(self.variance)[:, None] * rng.standard_normal(predicted.shape)
            return self.possible(predicted + noise)
        donors = self._match(predicted, rng)
        theirs = np.take_along_axis(self.predicted, donors, axis=1)
        moves = self.stretch[:, None] * (predicted - theirs)
        for place, scale in enumerate(self.variable.scales):
            if scale.offset is not None and (chains := self.scale == place).any():
                moves[chains] = self._on_log_scale(scale, moves[chains], theirs[chains], chains)
        lent = self.y[self.scale[:, None], donors]
        values = self.possible(lent + moves)
        for heap in self.heaps:
            values[self.variable.values[donors] == heap] = heap
        values[donors == units] = np.nan
        return values

    def _normal_will_do(self, design: Design, rng: np.random.Generator) -> bool:
        """Whether the first chain's residuals look normal, and normal draws would be possible."""
        variable, scale = self.variable, self.scale[0]
        predicted = (design.terms[0] @ self.mode[0] + self.offsets[0])[variable.seen]
        residuals = self.y[scale, variable.seen] - predicted
        draws = variable.scales[scale].back(rng.normal(predicted, residuals.std()))
        return variable.support.outside(draws).mean() < 0.02 and _looks_normal(residuals, predicted)

    def possible(self, draws: np.ndarray) -> np.ndarray:
        """From each chain's scale to values that the column can take."""
        draws = draws.clip(*self.limits)
        for place, scale in enumerate(self.variable.scales):
            draws[self.scale == place] = scale.back(draws[self.scale == place])
        return self.variable.support.nearest(draws)

    def _regress(
        self, products: np.ndarray, used: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the residual variance. Return the coefficients' posterior mode, and a draw."""
        rows, diagonal = len(self.variable.seen), np.arange(len(used))
        xx, xy, yy = products[:, :-1, :-1].copy(), products[:, :-1, -1], products[:, -1, -1]
        ridge = self.variance[:, None] / (self.prior[:, used] + 1e-20) + 1e-11 * rows
        xx[:, diagonal, diagonal] += ridge
        shocks = np.matvec(np.linalg.cholesky(xx), rng.standard_normal(xy.shape))
        mode, noise = np.linalg.solve(xx, np.stack([xy, shocks], axis=-1)).transpose(2, 0, 1)
        squares = np.maximum(yy - np.vecdot(mode, xy + ridge * mode), 1e-12 * rows)
        df = rows - len(used) + ridge[0] @ np.linalg.inv(xx[0]).diagonal()
        # If the data leave too few degrees of freedom, the prior makes up the rest.
        lacking = max(0, _LEAST_DF - df)
        self.variance = (squares + lacking / 2) / rng.chisquare(df + lacking, len(mode))
        return mode, mode + np.sqrt(self.variance)[:, None] * noise

    def _remove_intercepts(
        self,
        design: Design,
        block: np.ndarray,
        products: np.ndarray,
        slots: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Draw the groups' intercepts, and return the cross-products with y less them."""
        assert design.groups
        sums = design.sums - design.groups.sums(block, self.variable.gaps)
        sums = np.take_along_axis(sums, slots[:, None], axis=2)
        sizes = sums[..., 0]
        # With the intercepts integrated out, the coefficients mix at once.
        weights = 1 / (sizes + (self.variance / self.between)[:, None])
        within = products - (sums.mT * weights[:, None]) @ sums
        _, drawn = self._regress(within, slots[0, :-1], rng)
        residuals = sums[..., -1] - np.matvec(sums[..., :-1], drawn)
        noise = self.variance[:, None]
        between, intercepts = draw_intercepts(residuals / noise, sizes / noise, 1.0, rng)
        self.between, self.offsets = between[:, 0], intercepts[:, design.groups.codes]
        shared = np.vecmat(intercepts, sums)
        products[:, -1] -= shared
        products[:, :, -1] -= shared
        products[:, -1, -1] += np.vecdot(sizes, intercepts**2)
        return products

    def _gather_donors(
        self, design: Design, products: np.ndarray, used: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Give each chain a bootstrap sample of the observed rows, sorted by their predictions.

        The bootstrap carries the uncertainty about the height and the slope of y against its
        prediction. So those two directions are taken out of the coefficients' draw, or they would
        count twice. The slope's returns as `stretch`, for gaps that lie far from their donors.
        """
        mode, noise = self.mode[:, used], (self.drawn - self.mode)[:, used]
        means = products[:, 0] / products[:, :1, 0]
        along = np.matvec(products - products[:, 0, :, None] * means[:, None], mode)
        slope = np.vecdot(along, noise) / np.maximum(np.vecdot(along, mode), 1e-9)
        noise -= slope[:, None] * mode
        noise[:, 0] -= np.vecdot(means, noise)
        self.drawn[:, used], self.stretch = mode + noise, 1 + slope.clip(-1, 1)

        self.predicted = np.matvec(design.terms, self.mode) + self.offsets
        self.range = self.predicted.min() - 1e-3, self.predicted.max() + 1e-3
        seen, (chains, units) = self.variable.seen, self.predicted.shape
        donors = seen[rng.integers(len(seen), size=(chains, len(seen)))]
        # Sorting one key that ends in the donor's number is much faster than argsort.
        keys = self._grid(np.take_along_axis(self.predicted, donors, axis=1)) * units + donors
        keys.sort(axis=1)
        self.places, self.donors = np.divmod(keys.ravel(), units)

    def _on_log_scale(
        self, scale: Scale, moves: np.ndarray, start: np.ndarray, chains: np.ndarray
    ) -> np.ndarray:
        """Correct moves from donors to gaps for two ways in which a log misleads far from both."""
        if scale.offset:
            # If the mean grows exponentially, log(mean + offset) steepens as it leaves the offset.
            here, usual = scale.back(start + moves / 2).clip(0), scale.back(np.zeros(1))
            steepness = here / (here + scale.offset) * (usual + scale.offset) / usual
            moves = moves * steepness.clip(0.3, 3)
        # A long tail of predictions comes from a skewed predictor. Rather than exponentiate that
        # tail, go up along it in a straight line.
        predicted = self.predicted[chains.argmax()]
        z = (predicted - predicted.mean()) / (predicted.std() + 1e-12)
        if (tail := min(np.mean(z * z * z) - 0.5, 1) * scale.spread) > 0:
            moves = np.minimum(moves, np.log1p(tail * np.abs(moves)) / tail)
        return moves

    def _grid(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions as whole numbers, with each chain's far above the last one's."""
        low, high = self.range
        places = ((predicted - low) * (_RESOLUTION / (high - low))).clip(0, _RESOLUTION)
        return places.astype(np.int64) + 3 * _RESOLUTION * np.arange(len(predicted))[:, None]

    def _match(self, predicted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each prediction, one of the nearest donors, or of all those that tie for nearest."""
        places, wanted, count = self.places, self._grid(predicted), len(self.variable.seen)
        above = places.searchsorted(wanted).clip(1, len(places) - 1)
        nearest = above - (wanted - places[above - 1] < places[above] - wanted)
        new = np.r_[True, places[1:] != places[:-1]]
        starts, tie = np.r_[np.flatnonzero(new), len(places)], new.cumsum()[nearest]
        first, stop = starts[tie - 1], starts[tie]
        size = np.maximum(stop - first, min(count, max(6, round(count**0.5))))
        base = count * np.arange(len(predicted))[:, None]
        first = ((first + stop - size + tie % 2) // 2).clip(base, base + count - size)
        return self.donors[first + (rng.random(size.shape) * size).astype(int)]


def _looks_normal(residuals: np.ndarray, predicted: np.ndarray) -> bool:
    """Test for skew, heavy tails, a spread that changes with the prediction, and a curve."""
    e, x = ((each - each.mean()) / (each.std() + 1e-12) for each in (residuals, predicted))
    curve = x * x - np.mean(x * x) - x * np.mean(x * x * x)
    departures = [
        np.mean(e * e * e) ** 2 / 6,
        (np.mean((e * e) ** 2) - 3) ** 2 / 24,
        np.mean(e * e * x) ** 2 / 2,
        np.mean(e * curve) ** 2 / (curve.var() + 1e-9),
    ]
    return bool(len(e) * sum(departures) < _NOT_NORMAL)
