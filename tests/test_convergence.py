import arviz as az
import numpy as np
import pytest
from arviz_stats.base import array_stats

from missinglab import diagnose
from missinglab.convergence import rhat_and_ess

RNG = np.random.default_rng(0)


def test_it_agrees_with_arviz_and_skips_recorded_values():
    draws = {"mu": RNG.normal(size=(4, 500)), "y": RNG.normal(size=(4, 500, 3))}
    draws["mu"][0] += 0.5
    table = az.summary(az.from_dict({"posterior": draws}), kind="diagnostics", round_to="none")
    draws["y"][..., 0] = 7
    diverging = np.arange(2000).reshape(4, 500) < 3
    found = diagnose(az.from_dict({"posterior": draws, "sample_stats": {"diverging": diverging}}))
    assert found == {
        "largest R-hat": round(table.r_hat.max(), 3),
        "smallest ESS": int(table.ess_bulk.min()),
        "divergences": 3,
    }


@pytest.mark.parametrize("length", [9, 500, 501])
def test_ranking_once_gives_arvizs_numbers(length):
    walks = RNG.standard_cauchy((3, 4, length)).cumsum(axis=2)
    draws = np.vstack([walks, RNG.poisson(2, (3, 4, length)), RNG.random((3, 4, length)) < 0.3])
    with np.errstate(all="ignore"):
        expected = [array_stats.rhat(draws), array_stats.ess(draws)]
    np.testing.assert_allclose(rhat_and_ess(draws), expected)


def test_one_chain_is_refused():
    with pytest.raises(ValueError, match="chains=4"):
        diagnose(az.from_dict({"posterior": {"mu": RNG.normal(size=(1, 500))}}))
