"""The default method, on real tables and on simulated ones whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from statsmodels.datasets import fertility

from missinglab import ampute, datasets, impute, pool
from missinglab.imputation import PriorWarning, UnsettledWarning
from missinglab.imputation.chained import Chains
from missinglab.imputation.completion import read_request
from tests.gappy import normal_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    # Not `ampute`'s seed, or its gaps would fall on the smallest uniform draws.
    return np.random.default_rng(100)


def imputed(frame, tables, name):
    """Shape (m, gaps)."""
    return np.array([table[name][frame[name].isna()] for table in tables])


def test_slovenia_gives_the_published_share():
    tables = impute(datasets.slovenia(), 50, seed=0)
    yes = [(t["attendance"] == "yes") & (t["independence"] == "yes") for t in tables]
    row = pool([each.mean() for each in yes], [each.sem() ** 2 for each in yes]).iloc[0]
    assert row.estimate == pytest.approx(0.882, abs=0.003)
    assert row.lower < 0.885 < row.upper


@pytest.mark.parametrize("log", [(), "weight_g"])
def test_unweighed_small_trout_keep_the_exponent(log):
    fish = datasets.trout()[["length_mm", "weight_g"]].dropna()
    gappy = ampute(fish, "weight_g", "mar", 0.4, by="length_mm", strength=-2, seed=0)
    tables = impute(gappy, 5, seed=0, log=log)
    slopes = [np.polyfit(*np.log(each).to_numpy().T, 1)[0] for each in [fish, *tables]]
    assert np.mean(slopes[1:]) == pytest.approx(slopes[0], abs=0.02)
    assert tables.models.loc["weight_g", "logs"] == "length_mm, weight_g"


def test_the_whole_trout_table_gets_possible_weights():
    fish = datasets.trout()
    drawn = imputed(fish, impute(fish, 2, seed=0), "weight_g")
    assert drawn.min() > 0 and drawn.max() < 2 * fish["weight_g"].max()


def test_each_kind_of_column_gets_its_model_and_possible_values(rng):
    x = rng.normal(size=600)
    noisy = x + rng.normal(size=(8, 600))
    whole = pd.DataFrame(
        {
            "normal": noisy[0],
            "flag": (noisy[1] > 1) * 1,
            "count": rng.poisson(np.exp(0.5 * x)),
            "rating": np.digitize(noisy[2], [-1, 0, 1, 3]) + 1,
            "spending": np.exp(noisy[3]) * (noisy[4] > 0),
            "share": expit(2 * noisy[5]),
            "colour": np.array(["red", "blue", "green"])[np.digitize(noisy[6], [-1, 1])],
            "size": pd.cut(noisy[7], [-99, -1, 0, 1, 99], labels=list("smlx")),
        }
    )
    frame = whole.mask(rng.random(whole.shape) < 0.25).assign(x=x)
    tables = impute(frame, seed=0)
    assert tables.models["model"].tolist() == [
        *["normal", "logistic", "matching", "matching", "matching", "matching"],
        *["multinomial", "matching"],
    ]
    drawn = {name: imputed(frame, tables, name) for name in whole}
    assert set(drawn["flag"].ravel()) == {0, 1}
    assert set(drawn["rating"].ravel()) == {1, 2, 3, 4, 5}
    assert drawn["count"].min() == 0 and not (drawn["count"] % 1).any()
    assert drawn["share"].min() > 0 and drawn["share"].max() <= 1
    assert drawn["spending"].min() == 0
    assert np.mean(drawn["spending"] == 0) == pytest.approx(0.5, abs=0.1)
    assert tables[0]["size"].cat.codes[frame["size"].isna()].corr(frame["x"]) > 0.5


def test_the_order_of_levels_does_not_matter(rng):
    codes = rng.choice(6, 3000, p=[0.05, 0.1, 0.6, 0.12, 0.06, 0.07])
    kind = pd.Series(pd.Categorical(codes)).mask(rng.random(3000) < 0.3)
    frame = pd.DataFrame({"kind": kind, "x": rng.normal(codes % 3)})
    other = frame.assign(kind=kind.cat.reorder_categories([5, 3, 2, 4, 0, 1]))
    first, second = (imputed(each, impute(each, seed=0), "kind") for each in (frame, other))
    assert np.mean(first == second) > 0.999
    assert np.mean(first == 2) == pytest.approx(0.6, abs=0.03)


def test_an_imputed_exposure_keeps_its_odds_ratio(rng):
    exposed = rng.random(20_000) < 0.4
    frame = pd.DataFrame({"x": exposed, "y": rng.random(20_000) < expit(np.log(3) * exposed - 1)})
    tables = impute(ampute(frame, "x", "mar", by="y", seed=0), 5, seed=0)
    found = [np.diff(logit(each.groupby("x")["y"].mean())) for each in tables]
    assert np.mean(found) == pytest.approx(np.log(3), abs=0.1)


@pytest.mark.parametrize("kind", ["skewed", "count", "flag"])
def test_imputations_carry_the_uncertainty_about_each_model(kind, rng):
    """Beside an unrelated column, a mean is known as well as the observed values alone know it."""
    y = {"skewed": rng.gamma(2, size=500) - 1, "count": rng.poisson(1, 500)}
    frame = pd.DataFrame({"y": y.get(kind, rng.random(500) < 0.3), "x": rng.normal(size=500)})
    frame = ampute(frame, "y", rate=0.6, seed=0)
    columns = np.array([each["y"] for each in impute(frame, 400, seed=0)])
    pooled = pool(columns.mean(axis=1), columns.var(axis=1, ddof=1) / 500)
    assert pooled["se"].item() == pytest.approx(frame["y"].sem(), rel=0.12)


def test_matching_reaches_beyond_its_donors(rng):
    x = rng.normal(size=4000)
    y = 3 * x + rng.exponential(size=4000)
    frame = pd.DataFrame({"x": x, "y": np.where(x < 0.5, y, np.nan)})
    tables = impute(frame, seed=0)
    assert tables.models.loc["y", "model"] == "matching"
    assert imputed(frame, tables, "y").mean() == pytest.approx(y[x >= 0.5].mean(), abs=0.3)


def test_donors_come_from_the_same_cell(rng):
    cell = np.repeat(list("abc"), 200)
    frame = pd.DataFrame({"cell": cell, "y": rng.integers(1, 3, 600) + 3 * (cell == "b")})
    frame = ampute(frame, "y", seed=0)
    for table in impute(frame, 5, seed=0):
        assert ((table["y"] > 3) == (cell == "b")).all()


def test_small_wide_tables_do_not_shrink_a_slope(rng):
    errors = []
    for _ in range(40):
        frame = pd.DataFrame(rng.normal(size=(50, 14))).add_prefix("x")
        frame["y"] = rng.normal(2 * frame["x0"])
        frame.loc[33:, "y"] = np.nan
        errors += [np.polyfit(t["x0"], t["y"], 1)[0] - 2 for t in impute(frame, 2, seed=rng)]
    assert abs(np.mean(errors)) < 0.1


@pytest.fixture
def sites(rng):
    site = np.repeat(np.arange(200), 10)
    height, effect = rng.normal(size=(2, 200))
    return pd.DataFrame(
        {
            "site": site,
            "height": height[site],
            "y": rng.normal((height + effect)[site]),
            "found": (rng.random(2000) < expit(rng.normal(0, 1.5, 200)[site])) * 1.0,
        }
    )


@pytest.mark.parametrize("name", ["y", "found"])
def test_groups_keep_the_variance_between_them(sites, name):
    tables = impute(ampute(sites, name, seed=0), 10, seed=0, group="site")
    spreads = [each.groupby("site")[name].mean().var() for each in [sites, *tables]]
    assert np.mean(spreads[1:]) == pytest.approx(spreads[0], rel=0.1)


def test_a_site_with_nothing_observed_gets_an_intercept_of_its_own(sites):
    frame = sites.assign(y=sites["y"].mask(sites["site"] == 7))
    with pytest.warns(PriorWarning, match="^site 7 has no observed y"):
        drawn = imputed(frame, impute(frame, 100, seed=0, group="site"), "y")
    assert drawn.mean(axis=1).var() == pytest.approx(1.1, rel=0.4)
    assert drawn.var(axis=1, ddof=1).mean() == pytest.approx(1, rel=0.2)


def test_what_is_measured_once_a_group_stays_so(sites):
    hidden = (sites["site"] < 60) | (sites.index % 10 > 0)
    frame = sites.assign(height=sites["height"].mask(hidden))
    with pytest.warns(PriorWarning, match="no observed height"):
        tables = impute(frame, 10, seed=0, group="site", delta={"height": 0.5})
    for table in tables:
        assert (table.groupby("site")["height"].nunique() == 1).all()
        assert table["height"][600:].equals(sites["height"][600:])
    assert (sum(tables) / 10)["height"][:600].corr(sites["height"]) > 0.5


GOOD = normal_table()
HALF = GOOD.index < 100
THIN = {
    "plot 7 has no observed a": GOOD.assign(plot=pd.Categorical(np.where(GOOD.a.isna(), 7, 1))),
    "a and b are never observed together": GOOD.assign(a=GOOD.a.where(HALF), b=GOOD.b.mask(HALF)),
    "z has only 3 observed values": GOOD.assign(z=GOOD.c.dropna().head(3) ** 2),
    "z is 'u' in fewer than 5": GOOD.assign(z=["u", None, None] + ["v"] * 197),
    "z is always 'v'": GOOD.assign(z=[None] + ["v"] * 199),
    "predict every observed z perfectly": GOOD.assign(
        d=np.where(HALF, 9, 0) + GOOD.c.fillna(0), z=pd.Series(HALF * 1.0).mask(GOOD.a.isna())
    ),
    "z never varies within kind p": GOOD.assign(
        kind=np.where(HALF, "p", "q"), z=pd.Series(HALF | (GOOD.c > 0)).mask(GOOD.a.isna())
    ),
    "has only .* observed values for 9": normal_table(8, 10, rate=0.1, seed=3),
}


@pytest.mark.parametrize("note", THIN)
def test_thin_data_are_imputed_with_a_note(note):
    with pytest.warns(PriorWarning, match=note):
        tables = impute(THIN[note], seed=0)
    for table in tables:
        assert table.notna().all().all()
        assert table[list("abc")].abs().max().max() < 20


def test_a_total_and_its_parts_still_add_up():
    whole = normal_table(300, rate=0).assign(total=lambda t: t["a"] + t["b"])
    frame = whole.mask(np.random.default_rng(1).random(whole.shape) < 0.1)
    table = impute(frame, seed=0)[0]
    assert (table["total"] - table["a"] - table["b"]).abs().max() < 0.05


def test_columns_that_determine_one_another_do_not_stray(rng):
    rates = np.exp(rng.normal(1, 0.4, (200, 1)) + rng.normal(0, 0.01, (200, 8)).cumsum(axis=1))
    frame = pd.DataFrame(rates).add_prefix("year").reindex(range(240))
    tables = impute(frame, seed=0)
    drawn = imputed(frame, tables, "year0")
    assert tables.sweeps < 30
    assert np.log(drawn).std() == pytest.approx(np.log(rates[:, 0]).std(), rel=0.15)


def test_skewed_columns_do_not_feed_a_runaway():
    frame = np.floor(np.exp(normal_table(1500, 8, rate=0.4)))
    tables = impute(frame, seed=0)
    assert tables.settled
    assert (sum(tables).mean() / 20 / frame.mean()).max() < 1.5


def slow_table():
    """Few rows tie a to b, so the chains take long to agree on how the two are related."""
    frame = normal_table(600, 2, rate=0)
    return frame.assign(
        a=frame["a"].where(frame.index < 315), b=frame["b"].where(frame.index > 285)
    )


def test_slow_chains_run_on_until_they_have_settled():
    assert impute(normal_table(), seed=0).sweeps < 10
    tables = impute(slow_table(), seed=0)
    assert tables.settled and tables.sweeps > 12
    expected = slow_table()["a"].corr(slow_table()["b"])
    assert np.mean([t["a"].corr(t["b"]) for t in tables]) == pytest.approx(expected, abs=0.15)
    with pytest.warns(UnsettledWarning, match="'a'.* did not converge in 6 sweeps"):
        assert not impute(slow_table(), seed=0, max_iterations=6).settled


def test_a_large_table_takes_several_tables_from_each_chain():
    tables = impute(normal_table(10_000), 45, seed=0)
    assert len({table["a"].sum() for table in tables}) == 45


def test_delta_moves_imputed_values_and_nothing_else(rng):
    frame = normal_table(2000).assign(n=lambda t: (20 + 2 * t["c"]).round(), c=lambda t: t.c.abs())
    frame["answer"] = pd.Series(rng.choice(["no", "yes"], 2000)).mask(frame["a"].isna())
    plain = impute(frame, seed=0)
    moved = impute(frame, seed=0, delta={"a": -2, "n": 0.5, "answer": 1, "c": -1})
    change = {name: imputed(frame, moved, name) - imputed(frame, plain, name) for name in "abn"}
    assert change["a"] == pytest.approx(-2) and not change["b"].any()
    assert set(change["n"].ravel()) == {0, 1} and change["n"].mean() == pytest.approx(0.5, abs=0.03)
    assert imputed(frame, moved, "c").min() > 0
    before, after = (logit(np.mean(imputed(frame, t, "answer") == "yes")) for t in (plain, moved))
    assert after - before == pytest.approx(1, abs=0.1)
    assert moved[0].where(frame.notna()).equals(frame)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": {"site": 1}}, "imputed columns are"),
        ({"delta": {"y": np.nan}}, "finite number"),
        ({"delta": {"y": {1: 1}}}, "one number"),
        ({"delta": {"found": {"yes": 1}}}, r"its levels, \[0, 1\]"),
        ({"delta": 2}, "must be a dict"),
        ({"group": "y"}, "Every row needs a group"),
        ({"group": "plot"}, "no column 'plot'"),
        ({"group": "site", "method": "emb"}, "cannot model groups"),
        ({"keep": "y", "log": "y"}, "only carried along"),
    ],
)
def test_bad_options(sites, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        impute(ampute(ampute(sites, "y", seed=0), "found", seed=1), **options)


def test_running_sums_by_group_stay_those_of_the_completed_tables(rng):
    site = rng.integers(12, size=150)
    frame = pd.DataFrame({"x": rng.normal(size=150), "kind": rng.choice(list("abc"), 150)})
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    frame = frame.assign(site=site, height=np.where(site < 3, np.nan, rng.normal(size=12)[site]))
    columns, groups = read_request(frame, 2, "auto", (), (), "site")
    chains = Chains(columns, groups, 2, rng)
    chains.settle(3, progress=False)
    design = chains.design
    assert np.allclose(design.products, design.terms.mT @ design.terms)
    assert np.allclose(design.sums, groups.sums(design.terms))


@pytest.mark.parametrize(("step", "shift"), [(25, -5), (25, 15), (0.5, -0.1)])
def test_delta_moves_a_scale_whose_steps_are_not_one(step, shift, rng):
    frame = pd.DataFrame({"x": rng.normal(size=1000), "y": step * rng.integers(5, size=1000) * 1.0})
    frame.loc[:299, "y"] = np.nan
    plain, moved = (imputed(frame, impute(frame, seed=0, delta={"y": d}), "y") for d in (0, shift))
    inside = (plain > 0) & (plain < 4 * step)
    assert (moved - plain)[inside].mean() == pytest.approx(shift, rel=0.1)
    assert set(moved.ravel()) <= set(frame["y"])


def test_ratings_from_zero_and_percentages_stay_in_range(rng):
    trait = rng.normal(size=(1000, 1))
    frame = pd.DataFrame(np.digitize(trait + rng.normal(0, 0.7, (1000, 3)), [0.3, 1.4, 2.3]))
    frame["cover"] = 100 * expit(2.5 + trait[:, 0] + rng.normal(size=1000))
    everything = pd.concat(impute(frame.mask(rng.random(frame.shape) < 0.2), seed=0))
    assert (everything.max() <= [3, 3, 3, 100]).all()


def test_fifty_years_that_follow_one_another_settle():
    rates = fertility.load_pandas().data[[str(year) for year in range(1960, 2012)]]
    tables = impute(rates, 10, seed=0, max_iterations=40, progress=False)
    assert tables.settled and (imputed(rates, tables, "1960") > 10).mean() < 0.01


def test_a_sparse_column_is_imputed_as_a_dense_one_is():
    frame = datasets.penguins()[["body_mass_g", "bill_length_mm"]].astype(float)
    sparse = impute(frame.astype({"body_mass_g": "Sparse[float]"}), 2, seed=0)[0]
    assert sparse["body_mass_g"].dtype == "Sparse[float]"
    assert np.array_equal(sparse.to_numpy(), impute(frame, 2, seed=0)[0].to_numpy())


def test_a_heap_inside_the_range_keeps_its_share(rng):
    x, noise = rng.normal(size=(2, 1000))
    frame = pd.DataFrame({"x": x, "change": np.where(rng.random(1000) < 0.6, 0, 5 * x + 5 * noise)})
    frame.loc[:299, "change"] = np.nan
    share = (imputed(frame, impute(frame, seed=0), "change") == 0).mean()
    assert share == pytest.approx((frame["change"].dropna() == 0).mean(), abs=0.03)


def test_a_larger_shift_down_never_raises_a_positive_value(rng):
    frame = pd.DataFrame(np.exp(4 + 0.1 * rng.normal(size=(300, 2))), columns=["x", "y"])
    frame.loc[:99, "y"] = np.nan
    draws = [
        imputed(frame, impute(frame, 5, seed=0, delta={"y": -d}), "y") for d in range(0, 99, 14)
    ]
    assert (np.diff(draws, axis=0) <= 0).all() and np.min(draws) > 0


def test_a_shift_that_could_move_nothing_is_refused(rng):
    site = np.repeat(np.arange(10), 5)
    frame = pd.DataFrame({"site": site, "x": rng.normal(size=50), "height": site * 1.5})
    frame.loc[::5, "height"] = np.nan
    with pytest.raises(ValueError, match="delta moves none"):
        impute(frame, group="site", delta={"height": 1})
