import numpy as np
import pandas as pd
import pytest

from missinglab import datasets, suspicious_codes

MEASURED = np.random.default_rng(0).normal(20, 3, 200).round(1).tolist()


def found(values, dtype=None):
    table = suspicious_codes(pd.DataFrame({"a": pd.Series(values, dtype=dtype)}))
    return dict(zip(table["value"], table["count"], strict=True))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*MEASURED, -99, -99, 999, np.nan], {-99: 2, 999: 1}),
        ([*MEASURED, -999.9, np.inf], {-999.9: 1, np.inf: 1}),
        ([1.2, 3.4, -99, 2.2], {-99: 1}),
        ([*range(1, 8)] * 5 + [9], {9: 1}),
        ([*range(1, 8)] * 5 + [98, 99], {98: 1, 99: 1}),
        ([*range(30), -1], {-1: 1}),
        ([*range(0, 5000, 10), *[999] * 12], {999: 12}),
        ([*range(18, 100)], {}),
        ([*range(-9, 10)], {}),
        ([-1, 0, 1] * 20, {}),
        ([-1, 1] * 20, {}),
        ([np.nan] * 3, {}),
        (["oak", "ash", ".", " N/A", "-99", None], {".": 1, " N/A": 1, "-99": 1}),
    ],
)
def test_codes_are_found_and_honest_values_are_not(values, codes):
    assert found(values) == codes


@pytest.mark.parametrize("dtype", ["Int64", "object", "category", "float32"])
def test_the_dtype_does_not_matter(dtype):
    assert found([1, 2, 3, 4, None, -99], dtype) == {-99: 1}


def test_numbers_stored_as_text_are_reported_with_what_kept_them_so():
    frame = pd.DataFrame({"nitrate": ["1.5", "2.5", "2", "3", "-99", ".", "<0.1", "lost"]})
    assert suspicious_codes(frame).set_index("value")["reason"].to_dict() == {
        ".": "text that often marks a gap",
        "1.5": "numbers stored as text, such as this",
        "<0.1": "a limit, not a measurement",
        "lost": "text among numbers",
        -99: "a common code, far from the other values",
    }


@pytest.mark.parametrize("name", ["penguins", "penguins_raw", "anes96", "co2", "randhie"])
def test_clean_real_data_raise_no_alarm(name):
    assert suspicious_codes(getattr(datasets, name)()).empty


def test_a_column_that_is_mostly_below_its_limit():
    frame = pd.DataFrame({"lead": ["<0.1"] * 6 + ["0.2", "0.35", "1.4"]})
    reasons = suspicious_codes(frame).set_index("value")["reason"]
    assert reasons["<0.1"] == "a limit, not a measurement"
