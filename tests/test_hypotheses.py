import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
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


def test_coefficients_keep_their_names_when_params_is_a_bare_array():
    robust = [fit.get_robustcov_results("HC3") for fit in FITS]
    assert pool(robust).index.equals(pool(FITS).index)
    assert joint_test(robust, "kind")["df1"] == 2
    arrays = [sm.OLS(t["a"].to_numpy(), t[["b", "size"]].to_numpy()).fit() for t in TABLES]
    assert pool(arrays).index.tolist() == [0, 1]
    first = np.mean([fit.params[0] for fit in arrays])
    assert contrast(arrays, "x1")["estimate"].item() == pytest.approx(first)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("place", range(4))
def test_a_level_with_no_rows_is_named(place):
    levels = sorted(TABLES[0]["kind"].unique())
    levels.insert(place, "unused")
    tables = [each.assign(kind=pd.Categorical(each["kind"], levels)) for each in TABLES]
    with pytest.raises(ValueError, match=r"kind\[T.*remove_unused_categories"):
        pool([smf.ols("a ~ b + kind", each).fit() for each in tables])


def test_a_square_of_calendar_years_is_not_taken_for_collinear():
    tables = [each.assign(year=1990 + np.arange(len(each)) % 30) for each in TABLES]
    assert len(pool([smf.ols("a ~ year + I(year**2)", t).fit() for t in tables])) == 3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("test", [contrast, joint_test])
def test_a_variance_has_no_wald_test(test):
    fits = [smf.mixedlm("a ~ b", each, groups="kind").fit() for each in TABLES[:2]]
    with pytest.raises(ValueError, match="is a variance"):
        test(fits, {"kind Var": 1})
