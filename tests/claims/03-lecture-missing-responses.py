from pathlib import Path

from pytest import approx

for fit in fits.values():
    health = diagnose(fit)
    assert health["largest R-hat"] <= 1.01 and health["divergences"] == 0
    assert health["smallest ESS"] > 1000

# The data are as the prose describes them.
assert missing.sum() == 315 and missing[slide_rows].all() and missing.idxmax() == 2
assert pupils.loc[~missing, "X1"].mean() - hidden["X1"].mean() == approx(1, abs=0.1)
assert observed_mean - true_mean == approx(0.25, abs=0.02)

# JAGS, given the same data, finds the same posterior.
jags_folder = Path("../tests/jags")
pd.testing.assert_frame_equal(
    pd.read_csv(jags_folder / "y2.data.csv", index_col="row"), pupils, atol=1e-7
)
jags = pd.read_csv(jags_folder / "y2.summary.csv", index_col="node")
ours = {name: trace.posterior[name] for name in ["tau", "sigma", "Y2_mean"]}
ours |= {f"b[{j}]": trace.posterior["b"].sel(j=j) for j in [1, 2, 3]}
ours |= {f"Y2[{row}]": gaps.sel(row=row) for row in slide_rows}
assert set(ours) == set(jags.index)
for node, values in ours.items():
    theirs = jags.loc[node]
    # JAGS has its own Monte Carlo error, which is to ours as the roots of the effective sizes.
    errors = 4.5 * np.sqrt(1 + float(az.ess(values)) / theirs["ess"])
    assert abs(values.mean() - theirs["mean"]) < errors * az.mcse(values), node
    assert abs(values.std() - theirs["sd"]) < errors * az.mcse(values, method="sd"), node
    for column, level in {"lower": 0.025, "median": 0.5, "upper": 0.975}.items():
        error = az.mcse(values, method="quantile", prob=level)
        assert abs(values.quantile(level) - theirs[column]) < errors * error, (node, column)

# So does the Gibbs sampler written by hand.
assert ((by_hand.mean() - by_pymc.mean()).abs() < 0.15 * by_pymc.std()).all()
assert (by_hand.std() / by_pymc.std()).between(0.9, 1.1).all()

# The interval for b3 misses through the luck of the sample, not through the gaps.
covered = coefficients["truth"].between(coefficients["2.5%"], coefficients["97.5%"])
assert list(covered) == [True, True, False]
assert coefficients.loc["b3", "nobody absent"] == approx(0.40, abs=0.01)

# The imputations are about as wide as sigma, which this sample puts a little high.
assert (nodes["sd"] / float(trace.posterior["sigma"].mean())).between(0.93, 1.07).all()
assert float(trace.posterior["sigma"].mean()) == approx(1.05, abs=0.01)

# 98% of them hold the truth, which is unusual luck: over many schools, 95% do.
assert inside.mean() == approx(0.98, abs=0.007)
# Ten pupils lie within Monte Carlo error of an interval's end, so count by the closed form too.
exactly_inside = share_inside(simulate.y2(n=1000, mechanism="mar", seed=SEED))
assert round(exactly_inside, 2) == 0.98
room = np.minimum(hidden["Y2"] - lower, upper - hidden["Y2"])
assert (room > 0.1).mean() <= exactly_inside <= (room > -0.1).mean()
assert (hidden["Y2"] - prediction[missing]).std() == approx(0.97, abs=0.005)
assert shares_inside.mean() == approx(0.95, abs=4 * shares_inside.sem())
assert min(inside.mean(), exactly_inside) > shares_inside.quantile(0.9)
assert pupil_5_afterwards.mean() == approx(nodes.loc["Y2[5]", "mean"], abs=0.06)
assert pupil_5_afterwards.std() == approx(nodes.loc["Y2[5]", "sd"], abs=0.06)

# Dropping rows leaves the parameters alone; filling with predictions does not.
for name in ["b", "sigma"]:
    kept, dropped = trace.posterior[name], dropped_trace.posterior[name]
    assert (abs(kept.mean(over) - dropped.mean(over)) < 0.1 * kept.std(over)).all()
    assert (abs(dropped.std(over) / kept.std(over) - 1) < 0.08).all()
shrinkage = filled_trace.posterior["sigma"].mean() / trace.posterior["sigma"].mean()
assert float(shrinkage) == approx(0.83, abs=0.01)
assert filled_trace.posterior["b"].sel(j=2).std() < 0.7 * b_draws[:, 1].std()

# Both routes to the completed-data mean match the closed form, and hold the truth.
exact_centre, *exact_interval = completed_mean(study, ["X1", "X2"])
assert exact_interval[0] < true_mean < exact_interval[1] < observed_mean
for route in means.values():
    assert route.mean() == approx(exact_centre, abs=0.003)
    assert np.quantile(route, [0.025, 0.975]) == approx(exact_interval, abs=0.006)
least, most = np.quantile(share_below_zero, [0.025, 0.975])
assert least < (study.complete["Y2"] < 0).mean() < most
assert max((filled["Y2"] < 0).mean(), (pupils["Y2"].dropna() < 0).mean()) < least

# Over repeated studies, it works just when the model holds what drives the gaps.
assert (slopes["bias"].abs() < 0.005).all()
assert list(slopes["coverage"]) == approx([0.95, 5 / 6], abs=0.025)
sound = pd.concat([repeated.loc["MCAR"], repeated.loc["MAR"].loc[["X1 and X2"]]])
assert (sound["bias"].abs() < 0.005).all() and sound["coverage"].between(0.925, 0.975).all()
assert repeated.loc["MCAR", "width"].is_monotonic_increasing
without_x1 = repeated.loc["MAR"].drop("X1 and X2")
assert without_x1["bias"].between(0.2, 0.3).all() and (without_x1["coverage"] < 0.01).all()
assert (repeated.loc["MNAR", "coverage"] < 0.01).all()
assert repeated.loc["MNAR", "bias"].is_monotonic_increasing
assert list(repeated["bias"].round(2)) == [0, 0, 0, 0, 0.26, 0.26, 0.27, 0.40, 0.45]
assert list(repeated["coverage"].round(2)) == [0.94, 0.95, 0.95, 0.95, 0, 0, 0, 0, 0]

# A gap in a covariate spoils the whole density.
broken = y2_model(pupils.assign(X1=pupils["X1"].mask(pupils.index == 1)))
assert not np.isfinite(broken.compile_logp(mode="FAST_COMPILE")(broken.initial_point()))
