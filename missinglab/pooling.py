"""Rubin's rules: one answer from the analyses of m completed data sets."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from missinglab.fits import Fits, read_fits, require_several


def pool(
    estimates: ArrayLike | Iterable[Any],
    variances: ArrayLike | None = None,
    df_complete: float | None = None,
    *,
    level: float = 0.95,
) -> pd.DataFrame:
    """Combine the analyses of m completed tables, by Rubin's rules.

    With U the mean variance and B the estimates' variance, se = sqrt(U + (1 + 1/m) B). The relative
    increase in variance is riv = (1 + 1/m) B / U, and the fraction of missing information is
    fmi = (riv + 2/(df + 3)) / (riv + 1). `df` is Barnard and Rubin's.

    Parameters
    ----------
    estimates
        m statsmodels fits, or estimates of shape (m,) or (m, k).
    variances
        The estimates' squared standard errors. Leave it out for fits.
    df_complete
        The degrees of freedom had nothing been missing: by default infinite, or the residual
        degrees of freedom of fits that use t intervals.
    level
        That of the t interval from `lower` to `upper`.

    Returns
    -------
    pandas.DataFrame
        A row for each quantity: estimate, se, df, riv, fmi, lower, upper, and the two-sided
        p_value for a true value of zero.

    Examples
    --------
    >>> import missinglab as ml
    >>> ml.pool([1.0, 1.2, 1.4], [0.25, 0.25, 0.25])[["estimate", "se", "p_value"]].round(3)
       estimate     se  p_value
    0       1.2  0.551    0.033
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    if variances is None:
        return _pool_fits(read_fits(estimates), df_complete, level)
    df_complete = complete_df(df_complete, math.inf)
    names, values, spreads = _read_arrays(estimates, variances)

    m = len(values)
    estimate, within = values.mean(axis=0), spreads.mean(axis=0)
    added = (1 + 1 / m) * values.var(axis=0, ddof=1)
    se, riv = np.sqrt(within + added), added / within
    # As in mice, a floor keeps df finite when the imputations agree exactly.
    share = np.maximum(riv / (1 + riv), 1e-4)
    df = small_sample_df((m - 1) / share**2, share, df_complete)
    reach = stdtrit(df, (1 + level) / 2) * se
    fmi = (riv + 2 / (df + 3)) / (riv + 1)
    p_value = 2 * stdtr(df, -np.abs(estimate) / se)
    return pd.DataFrame(
        np.column_stack([estimate, se, df, riv, fmi, estimate - reach, estimate + reach, p_value]),
        names,
        ["estimate", "se", "df", "riv", "fmi", "lower", "upper", "p_value"],
    )


def advise_m(fmi: pd.DataFrame | ArrayLike, cv: float = 0.05) -> int:
    """How many imputations make a standard error vary by only the fraction `cv` between reruns.

    B has m - 1 degrees of freedom and is the share fmi of se**2, so m = 1 + (fmi / cv)**2 / 2 (von
    Hippel's rule). An fmi from fewer than 20 imputations is itself rough.

    Parameters
    ----------
    fmi
        A table from `pool` or a row of it, or fractions of missing information. The largest counts.
    cv
        How much a standard error may vary between reruns, as a fraction of itself.

    Returns
    -------
    int

    Examples
    --------
    >>> import missinglab as ml
    >>> ml.advise_m(0.5)
    51
    """
    if isinstance(fmi, pd.DataFrame | pd.Series) and "fmi" in fmi:
        fmi = fmi["fmi"]
    elif isinstance(fmi, pd.DataFrame):
        raise ValueError("The table has no 'fmi' column. Give the result of pool.")
    fractions = np.asarray(fmi, dtype=float)
    if fractions.size == 0 or not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError(f"fmi must lie between 0 and 1, not {fractions}.")
    if not 0 < cv < 1:
        raise ValueError(f"cv must lie between 0 and 1, such as 0.05 for 5%, not {cv}.")
    return max(2, math.ceil(round(1 + (fractions.max() / cv) ** 2 / 2, 9)))


def complete_df(given: float | None, default: float) -> float:
    df = default if given is None else given
    if not df > 0:
        raise ValueError(f"df_complete must be positive, not {df}.")
    return df


def small_sample_df(df: Any, missing_share: Any, df_complete: float) -> Any:
    """Barnard and Rubin's correction, which keeps df below that of the complete data."""
    if math.isinf(df_complete):
        return df
    df_observed = (df_complete + 1) / (df_complete + 3) * df_complete * (1 - missing_share)
    return 1 / (1 / df + 1 / df_observed)


def _pool_fits(fits: Fits, df_complete: float | None, level: float) -> pd.DataFrame:
    variances = pd.DataFrame(fits.covariances.diagonal(axis1=1, axis2=2), columns=fits.names)
    if fits.groups:
        # A variance that is estimated at zero may get no standard error. It borrows the others'.
        random = variances.loc[:, fits.is_variance].where(lambda each: each > 0)
        variances.loc[:, fits.is_variance] = random.fillna(random.median())
    estimates = pd.DataFrame(fits.estimates, columns=fits.names)
    pooled = pool(estimates, variances, complete_df(df_complete, fits.df), level=level)
    if fits.groups:
        # An estimated variance, plus the noise in a group's mean, is a multiple of a chi-square.
        # So its interval is made on the log scale of that sum, and it has no Wald test of zero.
        rows = pooled[fits.is_variance]
        total = rows["se"] * np.sqrt((fits.groups - 1) / 2 / (1 + rows["riv"]))
        total = np.maximum(total, rows["estimate"])
        for end in ("lower", "upper"):
            limit = rows["estimate"] + total * np.expm1((rows[end] - rows["estimate"]) / total)
            pooled.loc[fits.is_variance, end] = limit.clip(lower=0)
        pooled.loc[fits.is_variance, "p_value"] = np.nan
    return pooled.reset_index(drop=True) if fits.bare else pooled


def _read_arrays(estimates: Any, variances: Any) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    values, spreads = _as_table(estimates, "estimates"), _as_table(variances, "variances")
    if values.shape != spreads.shape:
        raise ValueError(
            f"estimates and variances must have the same shape, not {values.shape} and "
            f"{spreads.shape}: one row for each imputation."
        )
    require_several(len(values))
    names = values.columns
    if not isinstance(names, pd.RangeIndex) and not isinstance(spreads.columns, pd.RangeIndex):
        if set(names) != set(spreads.columns):
            raise ValueError(
                f"estimates are named {list(names)} but variances {list(spreads.columns)}."
            )
        spreads = spreads.reindex(columns=names)
    points, squares = _as_floats(values, "estimates"), _as_floats(spreads, "variances")
    for j in np.flatnonzero(~np.isfinite(points + squares).all(axis=0)):
        raise ValueError(
            f"Quantity {names[j]!r} has a missing or infinite estimate or variance in some "
            "imputation. Fit the same model to every completed data set, and check each fit."
        )
    for j in np.flatnonzero((squares < 0).any(axis=0) | (squares == 0).all(axis=0)):
        raise ValueError(f"Quantity {names[j]!r} needs positive variances (squared errors).")
    return names, points, squares


def _as_floats(table: pd.DataFrame, role: str) -> np.ndarray:
    try:
        return np.where(pd.isna(cells := table.to_numpy()), np.nan, cells).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{role} must be numbers: {error}.") from None


def _as_table(values: Any, role: str) -> pd.DataFrame:
    if isinstance(values, pd.Series):
        values = values.to_numpy()
    elif isinstance(values, Iterable) and not isinstance(values, pd.DataFrame | np.ndarray):
        values = list(values)
    try:
        return pd.DataFrame([values] if np.isscalar(values) else values)
    except ValueError as error:
        raise ValueError(f"{role} must have shape (m,) or (m, k).") from error
