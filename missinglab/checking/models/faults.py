"""Find a variable that keeps a model from being sampled at all, and say why."""

import re
from typing import Any

import numpy as np
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph.traversal import ancestors

from missinglab.checking.errors import COLUMN_ADVICE, INDEX_ADVICE, LENGTH_ADVICE
from missinglab.checking.models.anatomy import family
from missinglab.checking.models.density import Density
from missinglab.checking.models.points import owner

Fault = dict[str, str]
OUT_OF_RANGE = {
    "Bernoulli": "Did you give log-odds as `p=`? They go in `logit_p=`.",
    "Binomial": "Did you give log-odds as `p=`, where they need `logit_p=`, or swap `n` and `p`?",
    "Poisson": "A linear predictor can be negative. Is the link missing?",
    "NegativeBinomial": "A linear predictor can be negative. Is the link missing?",
    "Categorical": "Its probabilities must lie between 0 and 1, and add up to 1.",
    "Multinomial": "Its probabilities must lie between 0 and 1, and add up to 1.",
}


def broken(density: Density) -> Fault | None:
    """The first variable whose arrays do not fit together."""
    model, start = density.model, density.start[None]
    defined = [*model.deterministics, *density.factors]
    for variable in sorted(defined, key=lambda each: list(model.named_vars).index(each.name)):
        name = owner(variable.name)
        try:
            (value,) = density.evaluate([density.graphs.logp.get(variable, variable)], start)
        except (IndexError, ValueError, AssertionError) as error:
            return unfitting(name, error)
        data = density.graphs.data.get(variable)
        if data is not None and data.ndim and value.size == data.size**2 > 1:
            message = f"`{name}` has {data.size} values, but {value.size:,} terms. {COLUMN_ADVICE}"
            return {"place": name, "diagnosis": "broadcasting", "message": message}
    return None


def unfitting(name: str, error: BaseException | None) -> Fault:
    if isinstance(error, IndexError) and "boolean" not in str(error):
        message = f"`{name}` uses an index that is past the end of its vector. {INDEX_ADVICE}"
        return {"place": name, "diagnosis": "index out of range", "message": message}
    if re.search(r"\((\d+), \1\)", str(error)):
        message = f"The shapes in `{name}` do not fit. {COLUMN_ADVICE}"
        return {"place": name, "diagnosis": "broadcasting", "message": message}
    message = f"The arrays that go into `{name}` have different lengths. {LENGTH_ADVICE}"
    return {"place": name, "diagnosis": "lengths differ", "message": message}


def impossible(density: Density, points: np.ndarray) -> Fault | None:
    """The first factor that has no density at any of these points."""
    finite = np.isfinite(density.by_term(points))
    for term, possible in zip(density.terms, finite.any(axis=0), strict=True):
        if not possible:
            name = owner(term.factor.name)
            diagnosis, message = _reason(density, term.factor, name, points)
            return {"place": name, "diagnosis": diagnosis, "message": message}
    return None


def _reason(density: Density, factor: Any, name: str, points: np.ndarray) -> tuple[str, str]:
    model, logp = density.model, density.graphs.logp[factor]
    inputs = ancestors(factor.owner.inputs, blockers=model.basic_RVs)
    arrays = [v.get_value() if hasattr(v, "get_value") else getattr(v, "data", 0) for v in inputs]
    if any(np.asarray(a).dtype.kind == "f" and np.ndim(a) and np.isnan(a).any() for a in arrays):
        return "a predictor with gaps", (
            f"`{name}` is computed from a column that still has gaps, so its density is NaN. "
            "Either leave those rows out, or give the column a distribution with `observed=` and "
            "use the variable that PyMC returns in its place."
        )
    if factor in model.potentials:
        return "impossible density", (
            f"`{name}` is infinite or NaN wherever it was tried. A potential is a log density: "
            "look for the log of zero or of a negative number."
        )
    kind = family(model, factor)[-1]
    checks = [
        v.owner
        for v in ancestors([logp])
        if v.owner and isinstance(v.owner.op, CheckParameterValue)
    ]
    for check in checks:
        if not np.all(density.flat(check.inputs[1:], points), axis=(0, 2)).any():
            advice = OUT_OF_RANGE.get(kind, "Are its arguments in the right order? Name each one.")
            return "impossible parameter", (
                f"`{name}` needs `{check.op.msg}`, which does not hold here. {advice}"
            )
    if (data := density.graphs.data.get(factor)) is None:
        return "impossible density", (
            f"The prior of `{name}` gives no chance to any value that the data support."
        )
    advice = (
        "Look at its family, at the order of its arguments, and at what you pass as `observed`."
    )
    if kind in ("Categorical", "Bernoulli") and data.min() == 1:
        advice = "PyMC counts categories from 0, and yours start at 1."
    return "impossible data", (
        f"The data of `{name}` run from {data.min():.3g} to {data.max():.3g}, and some are "
        f"impossible under its distribution. {advice}"
    )
