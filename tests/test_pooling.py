import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import chi2

from missinglab import advise_m, ampute, impute, joint_test, pool
from tests.gappy import FROM_R, normal_table

ESTIMATES, VARIANCES = np.array(FROM_R["estimates"]), np.array(FROM_R["variances"])


def test_matches_mice():
    pooled = pool(ESTIMATES, VARIANCES, FROM_R["df_complete"]).drop(columns="p_value")
    pd.testing.assert_frame_equal(pooled, pd.DataFrame(FROM_R["pooled"]), rtol=1e-9)


def test_matches_mice_in_large_samples():
    row = pool(ESTIMATES[:, 1], VARIANCES[:, 1]).iloc[0]
    found = {"qbar": row.estimate, "t": row.se**2, "df": row.df, "r": row.riv, "fmi": row.fmi}
    assert found == pytest.approx(FROM_R["pooled_large_sample"])


def test_fits_bring_their_names_and_degrees_of_freedom():
    imputations = impute(normal_table(40), 5, seed=0)
    for fit_one, df in [(smf.ols, 38), (smf.glm, np.inf)]:
        fits = [fit_one("a ~ b", each).fit() for each in imputations]
        expected = pool([fit.params for fit in fits], [fit.bse**2 for fit in fits], df)
        assert list(expected.index) == ["Intercept", "b"]
        pd.testing.assert_frame_equal(pool(iter(fits)), expected)
    assert pool(fits, df_complete=5)["df"].max() < 5


def test_a_mixed_models_variance_is_pooled_in_its_own_units():
    rng, site = np.random.default_rng(0), np.arange(200) // 10
    frame = pd.DataFrame({"site": site, "y": rng.normal(rng.normal(0, 3, 20)[site], 6)})
    tables = impute(ampute(frame, "y", seed=0), 3, seed=0, group="site")
    fits = [smf.mixedlm("y ~ 1", each, groups="site").fit() for each in tables]
    row = pool(fits).loc["site Var"]
    assert row.estimate == pytest.approx(np.mean([fit.cov_re.iloc[0, 0] for fit in fits]))
    assert 0 <= row.lower < 9 < row.upper and np.isnan(row.p_value)
    # With nothing missing, the sites' means have a chi-square variance on 19 degrees of freedom.
    row, noise = pool(fits[:1] * 2).loc["site Var"], fits[0].scale / 10
    exact = (row.estimate + noise) * 19 / chi2.ppf([0.975, 0.025], 19)
    assert [row.lower + noise, row.upper + noise] == pytest.approx(exact, rel=0.15)


def test_multinomial_fits_get_a_row_for_each_level_and_term():
    tables = [
        each.assign(y=np.digitize(each["a"], [-1, 1]) * 5)
        for each in impute(normal_table(), 3, seed=0)
    ]
    fits = [smf.mnlogit("y ~ b", each).fit(disp=False) for each in tables]
    expected = pool([fit.params[1] for fit in fits], [fit.bse[1] ** 2 for fit in fits])
    assert pool(fits).loc["10: b"].to_numpy() == pytest.approx(expected.loc["b"].to_numpy())
    assert joint_test(fits, "b")["df1"] == 2


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("rows", "message"), [([0, 1], "from 198 to 199"), ([1], "different rows")]
)
def test_fits_that_dropped_different_rows_are_refused(rows, message):
    tables = [np.exp(normal_table(rate=0)) for _ in range(2)]
    tables[0].loc[0, "a"] = tables[1].loc[rows, "a"] = -1
    with pytest.raises(ValueError, match=f"{message}.*np.log"):
        pool([smf.ols("np.log(a) ~ b", each).fit() for each in tables])


def test_named_variances_are_matched_by_name():
    estimates, variances = (
        pd.DataFrame(each, columns=list("xyz")) for each in (ESTIMATES, VARIANCES)
    )
    pd.testing.assert_frame_equal(
        pool(estimates, variances[list("zxy")]), pool(estimates, variances)
    )
    with pytest.raises(ValueError, match="are named"):
        pool(estimates, variances.add_suffix("2"))


def test_identical_estimates_give_the_complete_data_answer():
    row = pool([2.0] * 3, [4.0] * 3, level=0.9).iloc[0]
    assert (row.se, row.riv) == (2, 0)
    assert row.upper == pytest.approx(2 + 1.6449 * 2, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0], [1.0]), "at least 2 imputations, not m = 1"),
        ((1.0, 1.0), "at least 2"),
        (([],), "at least 2"),
        (([1, 2], [1, 2, 3]), "same shape"),
        ((np.ones((2, 2)), np.ones((2, 2, 2))), r"variances must have shape \(m,\)"),
        (([1, np.nan], [1, 1]), "missing or infinite"),
        (([1, pd.NA], [1, 1]), "missing or infinite"),
        ((["a", "b"], [1, 1]), "estimates must be numbers"),
        (([1, 2], [1, -1]), "positive variances"),
        (([1, 2], [1, 1], 0), "df_complete must be positive"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        pool(*arguments)


def test_estimates_alone_are_refused():
    with pytest.raises(TypeError, match="estimates and variances"):
        pool([1.0, 2.0])


def test_advised_m_steadies_the_standard_error():
    m = advise_m(0.5)
    between = np.random.default_rng(0).normal(size=(m, 4000))
    pooled = pool(between, np.ones_like(between))
    assert m == 51
    assert pooled["se"].std() / pooled["se"].mean() == pytest.approx(0.05, rel=0.1)
    assert advise_m(pooled) == advise_m(pooled["fmi"].max())
    assert advise_m(0) == 2


@pytest.mark.parametrize("arguments", [(50,), (np.nan,), (0.5, 0), (pd.DataFrame({"a": [1]}),)])
def test_bad_advice_requests(arguments):
    with pytest.raises(ValueError, match="fmi|cv"):
        advise_m(*arguments)


def test_advice_on_one_row_of_a_pooled_table():
    pooled = pool([1.0, 1.5, 2.0], [0.25] * 3)
    assert advise_m(pooled.iloc[0]) == advise_m(pooled)
