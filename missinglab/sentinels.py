"""Find gaps in disguise: codes such as -99 or ".", which software will take for data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from missinglab.frames import require_frame

_NINES = 10.0 ** np.arange(1, 10) - 1
_DECIMALS = np.add.outer(_NINES[:5], [0.9, 0.99, 0.999]).round(3).ravel()
_SIZES = np.concatenate(
    [
        _NINES,
        *[_NINES[1:] - 1, _NINES[1:] - 2],  # 98, 997
        *[_NINES[1:] * 7 / 9, _NINES[1:] * 8 / 9],  # 77, 888
        *[_DECIMALS, _DECIMALS.astype(np.float32)],  # 999.9, in either precision
    ]
)
NUMERIC_CODES = np.concatenate([_SIZES, -_SIZES, -np.arange(1, 9)])
TEXT_CODES = {
    *["", ".", "..", "-", "--", "?", "*", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "nd"],
    *["missing", "unknown", "not recorded", "no data", "no answer", "refused", "don't know", "dk"],
}

type Finding = tuple[object, int, str]


def suspicious_codes(frame: pd.DataFrame) -> pd.DataFrame:
    """List values that may stand for a gap, and columns of numbers that are stored as text.

    A number is listed only if it looks like a code and also stands out from its column, so an age
    of 99 among other old ages passes. These are hints to check against the codebook: a code that
    blends in, such as 0, or 8 after a scale from 1 to 7, cannot be found this way.

    Parameters
    ----------
    frame
        The table, as it was read from its file.

    Returns
    -------
    pandas.DataFrame
        Each finding's `column`, `value`, `count` and `reason`. It is empty if nothing was found.

    Examples
    --------
    >>> import missinglab as ml
    >>> birds = ml.datasets.penguins().fillna({"body_mass_g": -99})
    >>> ml.suspicious_codes(birds)
            column value  count                                    reason
    0  body_mass_g -99.0      2  a common code, far from the other values
    """
    require_frame(frame)
    found = [(name, *finding) for name, column in frame.items() for finding in _findings(column)]
    table = pd.DataFrame(found, columns=["column", "value", "count", "reason"], dtype=object)
    return table.astype({"count": int})


def _findings(column: pd.Series) -> Iterator[Finding]:
    if is_bool_dtype(column) or column.dtype.kind in "mMc":
        return iter(())
    counts = column.value_counts(sort=False)
    counts = counts[counts > 0]  # A categorical column counts its unused categories too.
    if is_numeric_dtype(counts.index.infer_objects()):
        return _among_numbers(counts)
    return _among_text(counts)


def _among_text(counts: pd.Series) -> Iterator[Finding]:
    text = counts.index.astype(str).str.strip().str.lower()
    coded = text.isin(TEXT_CODES)
    for value, count in counts[coded].items():
        yield value, count, "text that often marks a gap"
    counts, text = counts[~coded], text[~coded]
    numbers = pd.to_numeric(text, errors="coerce")
    parsed = numbers.notna()
    numeric = parsed | text.str.fullmatch(r"[<>]=?\s*-?[\d.,]+")
    if parsed.any() and counts[numeric].sum() > counts[~numeric].sum():
        yield counts.index[parsed][0], counts[parsed].sum(), "numbers stored as text, such as this"
        for value, count in counts[~parsed].nlargest(10).items():
            limit = str(value).strip().startswith(("<", ">"))
            yield value, count, "a limit, not a measurement" if limit else "text among numbers"
        yield from _among_numbers(counts[parsed].groupby(numbers[parsed]).sum())
    else:
        for value, count in counts[numbers.isin(NUMERIC_CODES)].items():
            yield value, count, "a common code, among text"


def _among_numbers(tally: pd.Series) -> Iterator[Finding]:
    values, counts = tally.index.to_numpy(dtype=float), tally.to_numpy(dtype=int)
    finite = np.isfinite(values)
    for index in np.flatnonzero(~finite):
        yield float(values[index]), counts[index], "infinite"
    suspects = np.flatnonzero(np.isin(values, NUMERIC_CODES))
    trusted = finite.copy()
    trusted[suspects] = False
    if not trusted.any():
        return
    # A short scale such as -1, 0, 1, or a long run of negative values, is taken at its word.
    otherwise_not_negative = values[trusted].min() >= 0 and trusted.sum() > 5 > (values < 0).sum()
    # Work outwards, so that a real 97 can vouch for 98, and 98 for 99.
    centre = np.median(values[trusted])
    for index in sorted(suspects, key=lambda index: abs(values[index] - centre)):
        reason = _stands_out(values[index], counts[index], values[trusted], counts[trusted])
        if not reason and values[index] < 0 and otherwise_not_negative:
            reason = "and the other values are never negative"
        if reason:
            yield float(values[index]), counts[index], f"a common code, {reason}"
        else:
            trusted[index] = True


def _stands_out(value: float, count: int, others: np.ndarray, counts: np.ndarray) -> str | None:
    beyond = max(others.min() - value, value - others.max())
    widest_step = np.diff(np.sort(others)).max() if len(others) > 1 else 2
    # Among a handful of values, a step a little wider than the rest is no surprise.
    if beyond > widest_step * (1 if counts.sum() >= 20 else 3):
        return "far from the other values"
    neighbours = counts[np.argsort(np.abs(others - value))[:6]]
    if count >= 5 * neighbours.max():
        return "much more frequent than its neighbours"
    return None
