"""The three numbers to read after every fit. Lecture 0 works them out with ArviZ."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from xarray import DataTree


def diagnose(trace: "DataTree") -> dict[str, float]:
    """Say in three numbers whether a fit has converged.

    Parameters
    ----------
    trace
        What `pm.sample` returned.

    Returns
    -------
    dict
        The largest R-hat (aim for 1.01 or less), the smallest bulk effective sample size (aim for
        400 or more), and the number of divergences (aim for none). Values that never vary, such as
        the recorded entries of a partly imputed vector, are left out.

    Examples
    --------
    >>> import arviz as az
    >>> import numpy as np
    >>> import missinglab as ml
    >>> draws = np.random.default_rng(1).normal(size=(4, 1000))
    >>> ml.diagnose(az.from_dict({"posterior": {"mu": draws}}))["largest R-hat"] < 1.01
    True
    """
    posterior = trace["posterior"].to_dataset()
    variables = (draws.transpose(..., "chain", "draw") for draws in posterior.values())
    rows = np.vstack([draws.to_numpy().reshape(-1, *draws.shape[-2:]) for draws in variables])
    varying = rows[np.ptp(rows, axis=(1, 2)) != 0]
    if rows.shape[1] < 2:
        raise ValueError("R-hat compares chains, and this trace has only one. Use `chains=4`.")
    if not len(varying):
        raise ValueError("Nothing in this trace varies: the sampler never moved.")
    rhat, ess = rhat_and_ess(varying)
    stats: Any = trace.children.get("sample_stats", {})
    return {
        "largest R-hat": round(float(np.max(rhat)), 3),
        "smallest ESS": int(np.min(np.nan_to_num(ess))),
        "divergences": int(stats["diverging"].sum()) if "diverging" in stats else 0,
    }


def rhat_and_ess(components: np.ndarray) -> np.ndarray:
    """ArviZ's R-hat and bulk effective size, of draws with the shape (component, chain, draw).

    Most of their cost is in ranking the draws. ArviZ would do that anew for each.
    """
    from arviz_stats.base import array_stats
    from scipy.special import ndtri
    from scipy.stats import rankdata

    def scores(chains: np.ndarray) -> np.ndarray:
        return ndtri((rankdata(chains) - 3 / 8) / (chains.size + 1 / 4)).reshape(chains.shape)

    found, half = np.empty((2, len(components))), components.shape[2] // 2
    for number, chains in enumerate(components.astype(float, copy=False)):
        chains = np.hstack([chains[:, :half], chains[:, -half:]])
        bulk, folded = scores(chains), scores(np.abs(chains - np.median(chains)))
        with np.errstate(all="ignore"):
            rhat = max(array_stats.rhat(np.stack([bulk, folded]), method="split"))
            found[:, number] = rhat, array_stats.ess(bulk, method="mean")
    return found
