"""Read the coefficients of statsmodels fits, one fit for each completed table, for pooling."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import null_space


@dataclass(frozen=True)
class Fits:
    names: pd.Index
    estimates: np.ndarray
    """Shape (m, k)."""
    covariances: np.ndarray
    """Shape (m, k, k)."""
    df: float
    """The residual degrees of freedom, if the fits use t intervals, and otherwise infinite."""
    is_variance: np.ndarray
    """Which quantities are variances of a mixed model's random effects."""
    groups: int
    """How many groups a mixed model has."""
    bare: bool
    """Whether the terms came as a bare array, so that their names are statsmodels' inventions."""


def read_fits(fits: Any) -> Fits:
    fits = list(fits) if isinstance(fits, Iterable) else [fits]
    if not all(hasattr(fit, "params") and hasattr(fit, "bse") for fit in fits):
        raise TypeError("Give either estimates and variances, or fitted statsmodels results.")
    require_several(len(fits))
    _require_same_rows(fits)
    _require_distinct_terms(getattr(fits[0], "model", None))
    estimates, covariances = zip(*map(_coefficients, fits), strict=True)
    names = estimates[0].index
    for each in estimates:
        if odd := list(names.symmetric_difference(each.index)):
            raise ValueError(
                f"Some fits have {odd[0]!r}, and others do not. Fit the same model to every "
                "completed data set."
            )
    orders = [
        slice(None) if e.index.equals(names) else e.index.get_indexer(names) for e in estimates
    ]
    dfs = [
        getattr(fit, "df_resid_inference", fit.df_resid)
        for fit in fits
        if getattr(fit, "use_t", False)
    ]
    first = fits[0]
    terms = getattr(getattr(getattr(first, "model", None), "data", None), "orig_exog", None)
    random = np.arange(len(names)) >= getattr(first, "k_fe", len(names))
    return Fits(
        names,
        np.array([each.to_numpy()[order] for each, order in zip(estimates, orders, strict=True)]),
        np.array([each[order][:, order] for each, order in zip(covariances, orders, strict=True)]),
        min(dfs, default=math.inf),
        random & names.astype(str).str.endswith("Var"),
        first.model.n_groups if random.any() else 0,
        np.ndim(first.params) == 1 and not random.any() and isinstance(terms, np.ndarray),
    )


def require_several(m: int) -> None:
    if m < 2:
        raise ValueError(
            f"Pooling needs at least 2 imputations, not m = {m}: one data set cannot show how much "
            "the answer varies between imputations."
        )


def _require_same_rows(fits: list[Any]) -> None:
    sizes = [int(getattr(fit, "nobs", 0)) for fit in fits]
    data = [getattr(getattr(fit, "model", None), "data", None) for fit in fits]
    dropped = [list(getattr(each, "missing_row_idx", [])) for each in data]
    if min(sizes) < max(sizes):
        fault = f"different numbers of rows, from {min(sizes)} to {max(sizes)}"
    elif any(each != dropped[0] for each in dropped):
        fault = "different rows"
    else:
        return
    raise ValueError(
        f"The fits used {fault}, so they do not estimate the same thing. A formula drops the rows "
        "that it cannot work out, such as np.log of an imputed value of zero or less. If you chose "
        "rows by an imputed column on purpose, give pool the estimates and variances."
    )


def _require_distinct_terms(model: Any) -> None:
    """statsmodels gives collinear terms arbitrary estimates, and plausible standard errors."""
    if np.ndim(terms := getattr(model, "exog", ())) != 2:
        return
    terms = np.asarray(terms, dtype=float)
    root = np.linalg.qr(terms / np.maximum(np.linalg.norm(terms, axis=0), 1e-300), mode="r")
    if (involved := np.abs(null_space(root, rcond=1e-13)).sum(axis=1) > 1e-6).any():
        names = [name for name, is_in in zip(model.exog_names, involved, strict=False) if is_in]
        raise ValueError(
            f"The data cannot determine {names}: those terms are collinear, or always zero. Drop "
            "one, or if a category has a level with no rows, use .cat.remove_unused_categories()."
        )


def _coefficients(fit: Any) -> tuple[pd.Series, np.ndarray]:
    """The estimates as the fit's summary reports them, and their covariance matrix."""
    if np.ndim(fit.params) == 2:
        # A multinomial fit has a column for each level but the first.
        table = pd.DataFrame(fit.params)
        levels = list(getattr(fit.model, "_ynames_map", {}).values())[1:] or table.columns
        names = [f"{level}: {term}" for level in levels for term in table.index]
        return pd.Series(table.to_numpy().ravel("F"), names), np.asarray(fit.cov_params())
    estimates = pd.Series(fit.params)
    names = getattr(getattr(fit, "model", None), "exog_names", None) or []
    if not isinstance(fit.params, pd.Series) and len(names) == len(estimates):
        estimates = estimates.set_axis(names)
    if not hasattr(fit, "cov_params"):
        return estimates, np.diag(np.square(fit.bse))
    covariance = np.asarray(fit.cov_params())
    if hasattr(fit, "k_fe"):
        # A mixed model's params hold its variances as ratios to the residual variance.
        units = np.where(np.arange(len(estimates)) < fit.k_fe, 1, fit.scale)
        names = fit.model.data.param_names
        return (estimates * units).set_axis(names), covariance * np.outer(units, units)
    return estimates, covariance
