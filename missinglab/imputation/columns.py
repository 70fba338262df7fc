"""Read a DataFrame's columns as numbers or category codes, and put completed tables together."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from missinglab.frames import numeric_values, require_columns

Names = Iterable[Hashable] | str
"""One column's name, or several."""

MOST_LEVELS = 60
"""Text with more levels is not taken for a category, and no category with more is imputed."""

_OR_KEEP = "To carry it along without modelling it, name it in keep=."


@dataclass(frozen=True, eq=False)
class Column:
    """One modelled column of the DataFrame."""

    name: Hashable
    original: pd.Series
    values: np.ndarray
    """Its numbers, or its category codes, with NaN in the gaps."""
    logged: bool = False
    """Whether the user asked for the log scale."""
    levels: pd.Index | None = None
    """The categories that occur."""

    @cached_property
    def gaps(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.values))

    @cached_property
    def observed(self) -> np.ndarray:
        return self.values[~np.isnan(self.values)]

    @property
    def ordered(self) -> bool:
        return bool(getattr(self.original.dtype, "ordered", False))

    @property
    def constant(self) -> bool:
        return bool(np.ptp(self.observed) <= 1e-15 * abs(self.observed.max()))

    def filled(self, draws: np.ndarray, same_dtype: bool) -> list[Any]:
        """The column with each row of `draws` in its gaps."""
        array = self.original.array
        if self.levels is not None:
            # Copying a cell that holds the level suits every dtype.
            examples = np.unique(self.values, return_index=True)[1]
            sources = np.tile(np.arange(len(array)), (len(draws), 1))
            sources[:, self.gaps] = examples[draws.astype(int)]
            return [_as_it_is(array.take(rows), self.original) for rows in sources]
        dtype = self.original.dtype
        if not same_dtype and dtype.kind != "f":
            dtype = np.dtype(float) if dtype == np.dtype(object) else pd.Float64Dtype()
        if isinstance(dtype, pd.SparseDtype):
            dense = replace(self, original=self.original.sparse.to_dense())
            return [pd.array(each, dtype) for each in dense.filled(draws, same_dtype)]
        if dtype == np.float64:
            copies = np.tile(self.values, (len(draws), 1))
            copies[:, self.gaps] = draws
            return list(copies)
        if dtype.kind in "iu":
            limits = np.iinfo(dtype.numpy_dtype)
            draws = draws.clip(limits.min, limits.max)
        arrays = [array.astype(dtype, copy=True) for _ in draws]
        for copy, row in zip(arrays, draws, strict=True):
            copy[self.gaps] = pd.array(row, dtype=dtype)
        return [_as_it_is(copy, self.original) for copy in arrays]


def as_names(names: Names) -> list[Hashable]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def read_columns(frame: pd.DataFrame, log: Names = (), keep: Names = ()) -> list[Column]:
    """Check and read every column that is not in `keep`."""
    logged, kept = as_names(log), as_names(keep)
    require_columns(frame, *logged, *kept)
    for name in set(logged) & set(kept):
        raise ValueError(f"Column {name!r} is in log=, but it is only carried along.")
    columns, faults = [], []
    for name in frame.columns:
        if name not in kept:
            try:
                columns.append(_read(frame, name, name in logged))
            except ValueError as fault:
                faults.append(str(fault))
    if faults:
        raise ValueError("\n".join(faults))
    if not columns:
        raise ValueError("Every column is only carried along, so there is nothing to model.")
    return columns


def completed_tables(
    frame: pd.DataFrame, draws: Mapping[Column, np.ndarray], m: int, same_dtypes: bool = True
) -> list[pd.DataFrame]:
    """m copies of the frame, with draws of shape (m, gaps) in some columns' gaps."""
    if all(dtype == np.float64 for dtype in frame.dtypes):
        # One block of numbers becomes a DataFrame several times faster than its columns do.
        blocks = np.tile(frame.to_numpy().T, (m, 1, 1))
        for column, each in draws.items():
            blocks[:, frame.columns.get_loc(column.name), column.gaps] = each
        return [pd.DataFrame(each.T, frame.index, frame.columns, copy=False) for each in blocks]
    filled = {column.name: column.filled(each, same_dtypes) for column, each in draws.items()}
    copies = [
        filled.get(name) or [_as_it_is(series.array, series)] * m for name, series in frame.items()
    ]
    tables = [
        pd.DataFrame(dict(enumerate(each)), frame.index) for each in zip(*copies, strict=True)
    ]
    for table in tables:
        table.columns = frame.columns
    return tables


def is_categorical(series: pd.Series) -> bool:
    """Whether a column holds categories, text or Booleans, which may be objects among NaNs."""
    present = series.dropna() if series.dtype == object else series
    return infer_dtype(present) in ("categorical", "boolean", "string")


def _as_it_is(array: Any, original: pd.Series) -> Any:
    """Stop pandas from inferring another dtype for objects."""
    return pd.Series(array, original.index, object) if array.dtype.name == "object" else array


def _read(frame: pd.DataFrame, name: Hashable, logged: bool) -> Column:
    series = frame[name]
    if is_categorical(series) and series.notna().any():
        codes, levels = pd.factorize(series, sort=True)
        _check_levels(name, series, pd.Index(levels), np.bincount(codes[codes >= 0]))
        if logged:
            raise ValueError(f"Column {name!r} is categorical, so it cannot be on the log scale.")
        return Column(name, series, np.where(codes < 0, np.nan, codes), levels=levels)
    try:
        column = Column(name, series, numeric_values(frame, name), logged)
    except ValueError as fault:
        raise ValueError(f"{fault} {_OR_KEEP}") from None
    lowest, highest = column.observed.min(), column.observed.max()
    if logged and lowest <= 0:
        raise ValueError(f"Column {name!r} goes down to {lowest:g}; log needs positive values.")
    if not (logged or column.constant or 1e-100 < highest - lowest < 1e100):
        raise ValueError(f"Column {name!r} has values too large or small to square. Rescale it.")
    return column


def _check_levels(name: Hashable, series: pd.Series, levels: pd.Index, counts: np.ndarray) -> None:
    text, total = levels.inferred_type == "string" and series.dtype != "category", counts.sum()
    if text:
        numbers = levels.str.fullmatch(r"\s*[-+<>$€£]?\s*[.,]?\d[\d.,\s]*([eE][-+]?\d+)?\s*%?\s*")
        if counts[numbers].sum() > total / 2 or numbers.mean() > 0.75:
            words = levels[pd.isna(pd.to_numeric(levels, errors="coerce"))]
            among = f", among them {words[0]!r}" if len(words) else f", such as {levels[0]!r}"
            raise ValueError(
                f"Column {name!r} holds text that looks like numbers{among}. Convert numbers with "
                "pd.to_numeric (or read_csv's na_values= and decimal=), and categories with "
                f".astype('category'). {_OR_KEEP}"
            )
    too_many = len(levels) > MOST_LEVELS and (text or total < len(series))
    if too_many or len(levels) >= max(20, total / 2) or (text and len(levels) == total > 5):
        raise ValueError(
            f"Column {name!r} has {len(levels)} categories among {total} values, as an identifier "
            f"would. {_OR_KEEP} If it names each row's site or subject, use group=. Otherwise, "
            "merge its categories."
        )
