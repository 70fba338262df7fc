for report in map(diagnose, [*plant_traces.values(), *fish_traces.values(), trout_trace]):
    assert report["largest R-hat"] <= 1.01 and report["smallest ESS"] > 1000, report
    assert report["divergences"] == 0, report


def holds(result, value):
    return result[1] < value < result[2]


# The lecture's own mountain.
for name in ["mean", "trend"]:
    assert not holds(naive["steep slopes"][name], truth[name])
    naive_error, proper_error = (
        fit["steep slopes"][name][0] - truth[name] for fit in (naive, proper)
    )
    assert abs(proper_error) < 0.5 * abs(naive_error)
    assert holds(naive["random list"][name], truth[name])
    assert all(holds(proper[story][name], truth[name]) for story in crews)
widths = {story: np.ptp(proper[story]["mean"]) for story in crews}
assert widths["steep slopes"] > widths["random list"]
assert np.isnan(steep.loc[3, "native"]) and round(steep.loc[3, "steepness"]) == 38
assert steep.nlargest(10, "steepness")["native"].isna().all()
assert all(abs(b1 + 0.65) < 0.05 for b1, *_ in adjusted.values())
assert round(every_plot.params["invasive"], 2) == -0.58

# The quick posterior of the repeated study stands in fairly for the sampled one.
for story, crew in crews.items():
    for name, quick in quick_proper_plants(crew.data, draws=8000).items():
        width = proper[story][name][2] - proper[story][name][1]
        assert np.allclose(quick, proper[story][name], rtol=0, atol=0.06 * width)

for (name, story, analysis), score in plant_scores.iterrows():
    if (story, analysis) == ("steep slopes", "naive"):
        assert abs(score["bias"]) > {"mean": 2, "trend": 0.15}[name]
        assert score["coverage"] < 0.02
    else:
        assert abs(score["bias"]) < {"mean": 0.07, "trend": 0.02}[name]
        assert score["coverage"] > 0.9

# Each fish posterior matches quadrature over sigma, with the coefficients integrated out exactly.
for (story, analysis), fit in fish_traces.items():
    y = surveys[story]["length"].to_numpy() - 250
    seen = ~np.isnan(y)
    r = (decade["runoff"] - decade["runoff"].mean()).to_numpy() * (analysis == "proper")
    log_weights, means = [], []
    for sd in np.linspace(0.5, 150, 600):
        cov = 100**2 + 10**2 * np.outer(r, r) + sd**2 * np.eye(10)
        seen_cov = cov[np.ix_(seen, seen)]
        log_weights.append(stats.multivariate_normal.logpdf(y[seen], cov=seen_cov) - sd**2 / 1800)
        means.append(250 + (cov[:, seen] @ np.linalg.solve(seen_cov, y[seen])).mean())
    exact = np.average(means, weights=np.exp(log_weights))
    sampled = az.summary(fit, var_names=["decade_mean"], round_to="none").iloc[0]
    assert abs(sampled["mean"] - exact) < 5 * sampled["mcse_mean"]
    assert holds(fish_results[analysis][story], true_length) != (
        (story, analysis) == ("high water", "naive")
    )

assert np.isclose(naive_means.mean(), true_length)
assert np.isclose(naive_means.max(), lengths["high water"].mean())

for row in [("lost funding", "naive"), ("lost funding", "proper"), ("high water", "proper")]:
    assert abs(fish_scores.loc[row, "bias"]) < 4 * fish_scores.loc[row, "bias_mcse"]
    assert 0.92 < fish_scores.loc[row, "coverage"] < 0.98
flooded_scores = fish_scores.loc["high water"]
assert flooded_scores.loc["naive", "bias"] > 10 and flooded_scores.loc["naive", "coverage"] < 0.3
tested_first = flooded_scores.loc["runoff if significant"]
assert 3 * tested_first["bias_mcse"] < tested_first["bias"] < 2
assert 0.82 < tested_first["coverage"] < 0.88
assert list(fish_scores["bias"].round()) == [0, 0, 0, 12, 0, 1]
assert list(fish_scores["coverage"].round(2)) == [0.95, 0.96, 0.96, 0.19, 0.96, 0.84]
assert thrown_out["high water"] > max(0.1, 3 * thrown_out["lost funding"])

assert np.allclose(sensitivity["ten-year mean"].diff().iloc[1:], [12, -24], atol=1.5)

# Each draw has its own delta, so the intervals change in width as well as in place.
assert np.allclose(sensitivity[["2.5%", "97.5%"]], [[233, 260], [251, 266], [214, 255]], atol=2)

# Mack Creek: only small trout were weighed in 1998, and length repairs the mean.
assert list(yearly.loc[[1997, 1998], "weight_g"].round(1)) == [7.6, 1.1]
assert (len(weighed), len(catch), longest) == (104, 888, 71)
assert list(yearly.index[yearly["weighed"] == 0]) == list(range(1999, 2008))
assert len(datasets.trout()) - len(trout) == 5 and len(others) > 12_000
assert (catch["length_mm"] > longest).mean() > 0.5
assert abs(np.mean(mean_1998) - 10) < 0.5 and abs(np.mean(mean_1998) - borrowed_1998 - 1) < 0.2
assert round(borrowed_1998) == 9 and borrowed[1] < trout_trace.posterior["b"].mean()

# Where the truth is known, borrowing large fish beats extrapolating from small ones.
assert len(held) == 17 and held.sum() == 11 and (ratios["weighed fish"] < 1).all()
assert ratios.loc[held, "own, 2.5%"].max() > 0.99
assert np.allclose(trout_errors.median(), [0.87, 0.13, 0.05], atol=0.01)
assert np.allclose(trout_errors.max(), [0.93, 0.39, 0.13], atol=0.01)
