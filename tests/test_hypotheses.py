import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from missinglab import contrast, joint_test, pool
from tests.gappy import R

MICE = json.loads((R / "imputation-hypotheses.json").read_text())
TABLES = [pd.DataFrame(each) for each in MICE["tables"]]
FITS = [smf.ols("a ~ b + size + kind", each).fit() for each in TABLES]


def test_p_values_match_mice():
    assert pool(FITS)["p_value"][["b", "size"]].to_dict() == pytest.approx(MICE["p_values"])


@pytest.mark.parametrize("written", ["kind[T.w] - kind[T.v]", {"kind[T.w]": 1, "kind[T.v]": -1}])
def test_a_contrast_matches_a_refit_with_another_reference(written):
    row = contrast(FITS, written).iloc[0]
    assert row[list(MICE["w_less_v"])].to_dict() == pytest.approx(MICE["w_less_v"])


def test_a_contrast_may_test_a_value_other_than_zero():
    table = contrast(FITS, ["b", "b = 1"])
    assert table["estimate"].diff()["b = 1"] == pytest.approx(-1)
    assert table["se"]["b = 1"] == pytest.approx(pool(FITS)["se"]["b"])


@pytest.mark.parametrize(
    ("case", "terms", "df"),
    [
        ("kind", "kind", None),
        ("kind", ["kind[T.v]", "kind[T.w] - kind[T.v]"], None),
        ("kind_and_size", ["kind", "size"], None),
        ("kind_large_sample", "kind", 1e12),
    ],
)
def test_joint_tests_match_mices_d1(case, terms, df):
    assert joint_test(FITS, terms, df).to_dict() == pytest.approx(MICE[case])


def test_a_term_is_told_from_its_interactions():
    fits = [smf.ols("a ~ C(kind) * b", each).fit() for each in TABLES]
    for term in ["C(kind)", "C(kind):b"]:
        names = [term.replace("C(kind)", f"C(kind)[T.{level}]") for level in "vw"]
        pd.testing.assert_series_equal(joint_test(fits, term), joint_test(fits, names))
        assert joint_test(fits, term.replace("C(kind)", "kind")).equals(joint_test(fits, names))


def test_equal_fits_give_the_ordinary_test():
    test, ordinary = joint_test(FITS[:1] * 5, ["b", "size"]), FITS[0].f_test("b, size")
    assert test["F"] == pytest.approx(ordinary.fvalue)
    assert test["df2"] == pytest.approx(35 * 36 / 38, rel=1e-4)  # Barnard and Rubin's limit.


@pytest.mark.parametrize(("m", "df"), [(2, 35), (5, 3), (2, np.inf), (5, np.inf)])
def test_degrees_of_freedom_stay_possible(m, df):
    assert 0 < joint_test(FITS[:m], "kind", df)["df2"] < df


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("weight", "Cannot read 'weight'.*'size'"),
        ({"weight": 1}, "Cannot read"),
        (["kind", "kind[T.v]"], "repeat"),
        ([], "at least one"),
    ],
)
def test_bad_terms(terms, message):
    with pytest.raises(ValueError, match=message):
        joint_test(FITS, terms)
