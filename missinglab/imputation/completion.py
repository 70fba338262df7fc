"""`impute`: check the request, run one of the methods, and say what the user should know."""

import warnings
from collections.abc import Hashable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from missinglab.frames import Seed
from missinglab.imputation import DistortionWarning, PriorWarning, UnsettledWarning
from missinglab.imputation.chained import MAX_SWEEPS, Chains
from missinglab.imputation.columns import Column, Names, as_names, completed_tables, read_columns
from missinglab.imputation.encoding import Encoding, distortions
from missinglab.imputation.groups import Groups
from missinglab.imputation.normal import MAX_ITERATIONS, NormalModel
from missinglab.imputation.result import Imputations

_MOST_NOTES = 8


def impute(
    frame: pd.DataFrame,
    m: int = 20,
    method: str = "auto",
    seed: Seed = None,
    *,
    log: Names = (),
    keep: Names = (),
    group: Hashable | None = None,
    delta: Mapping[Any, float | Mapping[Any, float]] | None = None,
    max_iterations: int | None = None,
    progress: bool = True,
) -> Imputations:
    """Make m copies of a table with the gaps drawn, assuming that they are missing at random.

    Analyse each copy, and then combine the results with `pool`.

    Parameters
    ----------
    frame
        Every variable of the analysis, the response too, and any that predict the gaps. Text with
        a few levels is a category.
    m
        The number of copies.
    method
        `"auto"` gives each column a model that suits it, by chained equations, and imputes only
        possible values. `"emb"` (Amelia's method) and `"gibbs"` fit one multivariate normal.
    seed
        A number or a NumPy generator, to make the result repeatable.
    log
        Columns to model on the log scale. `"auto"` also finds such columns by itself.
    keep
        Columns to carry along, gaps and all, without modelling them: identifiers, dates, notes.
    group
        The column that names each row's site, school or animal. Each gets a random intercept.
    delta
        `{column: shift}`, for sensitivity analysis. The shift is added to the column's imputed
        values, in its own units. For a two-valued column it is added to the log odds of the later
        value (1, True, "yes"), and any category takes `{level: shift}` in log odds.
    max_iterations
        The most sweeps for `"auto"` (300), or iterations for the others (10,000).
    progress
        Whether a run of `"auto"` that lasts over three seconds shows its progress.

    Returns
    -------
    Imputations
        A list of m DataFrames, which also has `.models`, `.notes` and `.plot_trace()`.

    Examples
    --------
    >>> import missinglab as ml
    >>> tables = ml.impute(ml.datasets.slovenia(), seed=1)
    >>> tables.models["model"].tolist()
    ['logistic', 'logistic', 'logistic']
    >>> yes = [(table[["attendance", "independence"]] == "yes").all(axis=1) for table in tables]
    >>> round(float(sum(each.mean() for each in yes) / 20), 2)
    0.88
    """
    columns, groups = read_request(frame, m, method, log, keep, group)
    if max_iterations is not None and max_iterations < 1:
        raise ValueError(f"max_iterations must be at least 1, not {max_iterations}.")
    shifts = _read_delta(delta, columns)
    rng, result = np.random.default_rng(seed), Imputations()
    if method == "auto":
        chains = Chains(columns, groups, m, rng)
        shifts = {name: _for_chains(chains, name, shift) for name, shift in shifts.items()}
        chains.settle(max_iterations or MAX_SWEEPS, progress)
        draws = chains.collect(m, shifts, progress)
        result.models, result.notes, result._history = chains.models(), chains.notes, chains.history
        result.sweeps, result.settled = chains.sweeps, not chains.unsettled
        warn_about(chains)
    else:
        model = NormalModel(Encoding(columns), max_iterations or MAX_ITERATIONS)
        moments, result.trace = model.draw_parameters(m, method, rng)
        draws = model.draw_gaps(moments, rng)
        result.models, result.notes = _normal_models(columns), list(distortions(draws))
        for column in (each for each in draws if each.name in shifts):
            if column.levels is not None or isinstance(shifts[column.name], Mapping):
                raise ValueError(f"To shift the levels of {column.name!r}, use method='auto'.")
            draws[column] += shifts[column.name]
        if result.notes:
            message = f"The normal model distorts this table: {'; '.join(result.notes)}."
            warnings.warn(f"{message} Use method='auto'.", DistortionWarning, stacklevel=2)
    result += completed_tables(frame, draws, m, same_dtypes=method == "auto")
    return result


def read_request(
    frame: pd.DataFrame, m: int, method: str, log: Names, keep: Names, group: Hashable | None
) -> tuple[list[Column], Groups | None]:
    """Check the arguments that `impute` and `overimpute` share."""
    if not isinstance(m, Integral) or m < 1:
        raise ValueError(f"m is the number of imputations, a whole number from 1 up, not {m!r}.")
    if method not in ("auto", "emb", "gibbs"):
        raise ValueError(f"method must be 'auto', 'emb' or 'gibbs', not {method!r}.")
    if group is None:
        return read_columns(frame, log, keep), None
    if method != "auto":
        raise ValueError(f"method={method!r} cannot model groups. Use method='auto' with group=.")
    groups = Groups(frame, group)
    return read_columns(frame, log, [*as_names(keep), group]), groups


def warn_about(chains: Chains) -> None:
    if notes := chains.notes:
        more = [f"And {len(notes) - _MOST_NOTES} more, in .notes."] * (len(notes) > _MOST_NOTES)
        warnings.warn("\n".join(notes[:_MOST_NOTES] + more), PriorWarning, stacklevel=3)
    if chains.unsettled:
        warnings.warn(
            f"The chains for {', '.join(map(repr, chains.unsettled))} did not converge in "
            f"{chains.sweeps} sweeps. Look at .plot_trace(). Raise max_iterations, or leave out a "
            "column that is seldom observed with the others.",
            UnsettledWarning,
            stacklevel=3,
        )


def _read_delta(delta: Any, columns: list[Column]) -> dict[Hashable, Any]:
    if delta is None:
        return {}
    if not isinstance(delta, Mapping):
        raise TypeError(f"delta must be a dict such as {{'weight': -2.0}}, not {delta!r}.")
    imputed = [column.name for column in columns if len(column.gaps) and not column.constant]
    for name, shift in delta.items():
        if name not in imputed:
            raise ValueError(f"delta names {name!r}, but the imputed columns are {imputed}.")
        for each in shift.values() if isinstance(shift, Mapping) else [shift]:
            if not isinstance(each, Real) or not np.isfinite(float(each)):
                raise ValueError(f"The delta for {name!r} must be a finite number, not {each!r}.")
    return dict(delta)


def _for_chains(chains: Chains, name: Hashable, shift: Any) -> Any:
    """A number's shift as it is, and a category's as one for each level."""
    variable = next(each for each in chains.variables.values() if each.name == name)
    if not len(variable.gaps):
        raise ValueError(f"Each gap in {name!r} takes its group's value, so delta moves none.")
    if not variable.nominal:
        if isinstance(shift, Mapping):
            raise ValueError(
                f"{name!r} has an order, so its delta is one number, in its own steps."
            )
        return shift
    labels = variable.labels
    if not isinstance(shift, Mapping) and len(labels) == 2:
        shift = {labels[1]: shift}
    if not isinstance(shift, Mapping) or not set(shift) <= set(labels):
        raise ValueError(
            f"The delta for {name!r} must give log odds for some of its levels, {labels}, as in "
            f"{{{name!r}: {{{labels[-1]!r}: 1.0}}}}."
        )
    return np.array([shift.get(label, 0.0) for label in labels])


def _normal_models(columns: list[Column]) -> pd.DataFrame:
    gappy = [column for column in columns if len(column.gaps)]
    logs = ", ".join(str(column.name) for column in columns if column.logged)
    rows = [(len(column.gaps), "multivariate normal", logs) for column in gappy]
    return pd.DataFrame(rows, [column.name for column in gappy], ["gaps", "model", "logs"])
