"""Pool a combination of coefficients, or test several at once, after multiple imputation."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from patsy import DesignInfo, PatsyError
from scipy.special import fdtrc

from missinglab.fits import Fits, read_fits
from missinglab.pooling import complete_df, pool, small_sample_df

Combination = str | Mapping[str, float]
"""Such as "x - 2 * z", or {"x": 1, "z": -2}."""


def contrast(
    fits: Iterable[Any],
    combinations: Combination | Iterable[Combination],
    df_complete: float | None = None,
    *,
    level: float = 0.95,
) -> pd.DataFrame:
    """Pool sums or differences of coefficients, allowing for their covariances.

    Parameters
    ----------
    fits
        A statsmodels fit to each completed table.
    combinations
        One or a list of them, each written as `"x - 2 * z"` or as `{"x": 1, "z": -2}`, in the names
        that `pool(fits)` shows. `"x = 1"` stands for x - 1.
    df_complete, level
        As for `pool`.

    Returns
    -------
    pandas.DataFrame
        As from `pool`, with a row for each combination.

    Examples
    --------
    >>> import statsmodels.formula.api as smf
    >>> import missinglab as ml
    >>> tables = ml.impute(ml.datasets.penguins(), m=5, seed=1)
    >>> fits = [smf.ols("body_mass_g ~ species + sex", table).fit() for table in tables]
    >>> gap = ml.contrast(fits, "species[T.Gentoo] - species[T.Chinstrap]")
    >>> bool(1200 < gap["lower"].item() < gap["upper"].item() < 1500)
    True
    """
    read = read_fits(fits)
    labels, weights, constants = zip(*_parse(read, combinations, whole_terms=False), strict=True)
    estimates, covariances = _combine(read, np.array(weights), np.array(constants))
    variances = covariances.diagonal(axis1=1, axis2=2)
    df = complete_df(df_complete, read.df)
    return pool(pd.DataFrame(estimates, columns=labels), variances, df, level=level)


def joint_test(
    fits: Iterable[Any],
    terms: Combination | Iterable[Combination],
    df_complete: float | None = None,
) -> pd.Series:
    """Test that several coefficients are all zero: the pooled Wald test, D1.

    It takes the fraction of missing information to be about the same for each of them.

    Parameters
    ----------
    fits
        A statsmodels fit to each completed table.
    terms
        One or a list of: a coefficient's name; a term of the formula, such as `"species"`, for all
        its coefficients; or a combination, as for `contrast`.
    df_complete
        As for `pool`. If it is finite, `df2` is Reiter's, as in mice's `D1`.

    Returns
    -------
    pandas.Series
        F, its degrees of freedom df1 and df2, p_value, and the average riv.

    Examples
    --------
    >>> import statsmodels.formula.api as smf
    >>> import missinglab as ml
    >>> tables = ml.impute(ml.datasets.penguins(), m=5, seed=1)
    >>> fits = [smf.ols("body_mass_g ~ species + sex + island", table).fit() for table in tables]
    >>> test = ml.joint_test(fits, "island")
    >>> int(test["df1"]), bool(test["p_value"] > 0.05)
    (2, True)
    """
    read = read_fits(fits)
    _, weights, constants = zip(*_parse(read, terms, whole_terms=True), strict=True)
    if np.linalg.matrix_rank(weights) < len(weights):
        raise ValueError("Some of these terms repeat, or follow from the others. Name each once.")
    estimates, covariances = _combine(read, np.array(weights), np.array(constants))
    m, k = estimates.shape
    mean, within = estimates.mean(axis=0), covariances.mean(axis=0)
    sds = np.sqrt(np.abs(within.diagonal()))
    if not (np.all(sds > 0) and np.linalg.eigvalsh(within / np.outer(sds, sds))[0] > 1e-10):
        raise ValueError("The fits cannot tell these terms apart, or gave them no standard errors.")
    between = np.cov(estimates.T).reshape(k, k)
    riv = (1 + 1 / m) * np.trace(np.linalg.solve(within, between)) / k
    statistic = mean @ np.linalg.solve(within, mean) / (k * (1 + riv))
    df = _denominator_df(m, k, max(riv, 1e-4), complete_df(df_complete, read.df))
    p_value = fdtrc(k, df, statistic)
    return pd.Series({"F": statistic, "df1": k, "df2": df, "p_value": p_value, "riv": riv})


def _denominator_df(m: int, k: int, riv: float, df_complete: float) -> float:
    t = k * (m - 1)
    if t <= 4:
        df = t * (1 + 1 / k) * (1 + 1 / riv) ** 2 / 2
    else:
        df = 4 + (t - 4) * (1 + (1 - 2 / t) / riv) ** 2
    if t > 4 and math.isfinite(df_complete):
        # Reiter's approximation. It breaks down with few imputations or very few rows.
        a = riv * t / (t - 2)
        observed = (df_complete + 1) / (df_complete + 3) * df_complete
        c1, c2 = observed - 2 * (1 + a), observed - 4 * (1 + a)
        if c2 > 0:
            terms = c1 / ((1 + a) ** 2 * c2) + 8 * c1 / ((1 + a) * c2**2) + 4 / ((1 + a) * c2)
            terms += 4 / (c1 * c2) + 16 * c1 / c2**3 + 8 / c2**2
            return 4 + 1 / (1 / c2 + a**2 * terms / (t - 4))
    return small_sample_df(df, riv / (1 + riv), df_complete)


def _combine(
    fits: Fits, weights: np.ndarray, constants: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # A coefficient that plays no part may have no standard error.
    used = weights.any(axis=0)
    for name in fits.names[used & fits.is_variance]:
        raise ValueError(
            f"{name!r} is a variance, so it has no Wald test. pool gives its interval."
        )
    weights, covariances = weights[:, used], fits.covariances[:, used][:, :, used]
    return fits.estimates[:, used] @ weights.T - constants, weights @ covariances @ weights.T


def _parse(fits: Fits, wanted: Any, whole_terms: bool) -> list[tuple[str, np.ndarray, float]]:
    """A label, weights and a constant for each combination."""
    names = [f"x{name}" if isinstance(name, int) else str(name) for name in fits.names]
    rows: list[tuple[str, np.ndarray, float]] = []
    for each in [wanted] if isinstance(wanted, str | Mapping) else wanted:
        advice = f"Cannot read {each!r} as a combination of the coefficients, which are {names}."
        if isinstance(each, Mapping):
            if not set(each) <= set(names):
                raise ValueError(advice)
            label = " ".join(f"{weight:+g} {name}" for name, weight in each.items())
            rows.append((label, np.array([each.get(name, 0.0) for name in names]), 0.0))
        elif whole_terms and (members := [name for name in names if each in _terms(name)]):
            rows += [(name, np.equal(names, name) * 1.0, 0.0) for name in members]
        elif isinstance(each, str):
            try:
                parsed = DesignInfo(names).linear_constraint(each)
            except PatsyError:
                raise ValueError(advice) from None
            rows += zip(
                [each] * len(parsed.coefs), parsed.coefs, parsed.constants[:, 0], strict=True
            )
        else:
            raise TypeError(advice)
    if not rows:
        raise ValueError(f"Name at least one of the coefficients, which are {names}.")
    return rows


def _terms(coefficient: str) -> tuple[str, str]:
    """From "level: C(a)[T.x]:b", as a multinomial fit might have it, to "C(a):b" and "a:b"."""
    term = re.sub(r"^.*?: |\[.*?\](?=:|$)", "", re.sub(r"\[T\..*?\](?=:|$)", "", coefficient))
    return term, re.sub(r"\bC\((\w+)[^:]*\)", r"\1", term)
