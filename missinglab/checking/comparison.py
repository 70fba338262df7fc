"""Do these draws come from the reference posterior?

Each component's distribution function is compared at seven of the reference's quantiles. A gap
counts only if it exceeds both a margin of no practical consequence and the Monte Carlo error.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from missinglab.checking import relations
from missinglab.checking.summary import LEVELS, Sample, Summary, labels, summarise
from missinglab.checking.verdict import Discrepancy, Outcome, Verdict

MARGINS = np.array([0.35, 0.15, 0.15, 0.15, 0.15, 0.15, 0.35])
"""At each of `LEVELS`, in SDs of a normal posterior. Far tails move more, and matter less."""
CORRELATION_MARGIN = 0.25
"""On Fisher's z scale."""
FALSE_ALARM_RATE = 1e-4
TARGET_ESS = 2000
"""The effective size that a verdict aims for. With under half of it there is none."""
LARGEST_RHAT = 1.02
BORDERLINE = (0.8, 1.5)
"""Between these multiples of the tolerance, more draws may change a verdict."""


def compare(draws: Mapping[str, Any], reference: Mapping[str, Any]) -> Verdict:
    """Judge whether `draws` come from the same distribution as `reference`.

    Parameters
    ----------
    draws, reference
        Each maps names to arrays `(chain, draw, ...)`; `trace.posterior` will do. Only the
        reference's names are compared. Aim for an effective size of 2,000: below 1,000 nothing
        passes.

    Returns
    -------
    Verdict
        It has `.passed`, `.outcome` and `.message`.

    Examples
    --------
    >>> import numpy as np
    >>> import missinglab as ml
    >>> rng = np.random.default_rng(1)
    >>> reference = {"mu": rng.normal(size=(4, 2500))}
    >>> ml.compare({"mu": rng.normal(0.5, 1, (4, 500))}, reference).passed
    False
    """
    names = list(reference)
    if not names:
        raise ValueError("The reference holds no quantities.")
    try:
        standard = Sample.of(reference, names)
    except ValueError as error:
        raise ValueError(f"In the reference, {error}") from None
    if trouble := convergence_trouble(standard):
        return Verdict(Outcome.NOT_CONVERGED, f"In the reference, {trouble}")
    if absent := [name for name in names if name not in draws]:
        return Verdict(Outcome.MALFORMED, f"There are no draws of `{absent[0]}`.")
    try:
        sample = Sample.of(draws, names)
    except ValueError as error:
        return Verdict(Outcome.MALFORMED, str(error))
    return compare_to_summary(sample, summarise(standard))


def convergence_trouble(sample: Sample, target: float = TARGET_ESS) -> str | None:
    names = labels(sample.shapes)
    finite = np.isfinite(sample.pooled).all(axis=1)
    if not finite.all():
        return f"`{names[finite.argmin()]}` has draws that are NaN or infinite."
    if sample.ess.min() < target / 2:
        return (
            f"`{names[sample.ess.argmin()]}` has an effective size of {sample.ess.min():.0f}, "
            f"and a verdict needs {target / 2:,.0f}."
        )
    if sample.rhat.max() > LARGEST_RHAT:
        return f"`{names[sample.rhat.argmax()]}` has an R-hat of {sample.rhat.max():.2f}."
    return None


def shape_trouble(shapes: Mapping[str, list[int]], reference: Summary) -> Verdict | None:
    for name, wanted in reference["shapes"].items():
        # A single column holds the same draws as a flat array.
        if [size for size in shapes[name] if size != 1] != [size for size in wanted if size != 1]:
            message = f"`{name}` has shape {tuple(shapes[name])}, and should have {tuple(wanted)}."
            return Verdict(Outcome.MALFORMED, message)
    return None


def compare_to_summary(
    sample: Sample, reference: Summary, margin: float = 1.0, target: float = TARGET_ESS
) -> Verdict:
    """`margin` scales the margins, for a build's stricter and laxer demands."""
    if (verdict := shape_trouble(sample.shapes, reference)) is not None:
        return verdict
    if trouble := convergence_trouble(sample, target):
        return Verdict(Outcome.NOT_CONVERGED, trouble)

    # A chain short of the target gets the target's tolerance: poor mixing never widens it.
    error = np.sqrt(1 / np.maximum(sample.ess, target) + 1 / reference["ess"])
    marginal = _marginal_distances(sample, reference, error, margin)
    worst = int(marginal.argmax())
    if marginal[worst] > 1:
        verdict = difference(sample.describe(worst), reference, worst)
        return replace(verdict, distance=float(marginal[worst]))

    joint, message = _correlation_distance(sample, reference, error, margin)
    if joint > 1:
        return Verdict(Outcome.DIFFERS, message, distance=joint)
    distance = max(joint, float(marginal[worst]))
    return Verdict(Outcome.RIGHT, "The draws agree with the reference.", distance=distance)


def closest(sample: Sample, stored: list[Summary], target: float = TARGET_ESS) -> Summary | None:
    """Of the stored answers whose posterior these draws have, the nearest."""
    matches = [
        (match.distance, index)
        for index, known in enumerate(stored)
        if list(known.get("summary", {}).get("shapes", ())) == list(sample.shapes)
        and (match := compare_to_summary(sample, known["summary"], target=target)).passed
    ]
    return stored[min(matches)[1]] if matches else None


def _critical_value(comparisons: int) -> float:
    return float(-ndtri(FALSE_ALARM_RATE / (2 * max(comparisons, 1))))


def _angle(share: np.ndarray) -> np.ndarray:
    """On this scale a share of n draws has SD 1/√n, in the tails too."""
    return 2 * np.arcsin(np.sqrt(np.asarray(share, dtype=float)))


def _marginal_distances(
    sample: Sample, reference: Summary, error: np.ndarray, margin: float
) -> np.ndarray:
    expected = reference["shares"].astype(float)
    gap = _angle(sample.shares(reference["cuts"])) - _angle(expected)
    harmless = ndtr(ndtri(expected) + np.sign(gap) * margin * MARGINS[:, None])
    noise = _critical_value(len(LEVELS) * int(reference["varies"].sum())) * error
    tolerance = np.maximum(np.abs(_angle(harmless) - _angle(expected)), noise)
    distances = (np.abs(gap) / tolerance).max(axis=(0, 1))

    constant = ~reference["varies"]
    equal = np.isclose(sample.pooled[constant], reference["mean"][constant, None], 1e-6, 0)
    distances[constant] = np.where(equal.all(axis=1), 0, np.inf)
    return distances


def _correlation_distance(
    sample: Sample, reference: Summary, error: np.ndarray, margin: float
) -> tuple[float, str]:
    """Marginals alone would pass a posterior whose components move together wrongly."""
    components = reference["correlated"]
    if len(components) < 2:
        return 0.0, ""
    yours, expected = sample.rank_correlations(components), reference["correlations"]
    gap = np.abs(np.arctanh(yours.clip(-0.98, 0.98)) - np.arctanh(expected.clip(-0.98, 0.98)))
    # Fisher's z of a rank correlation has an SD of up to 1.2/√n, the more so when it is strong.
    noise = _critical_value(gap.size // 2) * 1.2 * error[components].max()
    first, second = np.unravel_index(gap.argmax(), gap.shape)
    names = labels(sample.shapes)
    message = (
        f"Each quantity is right by itself, but `{names[components[first]]}` and "
        f"`{names[components[second]]}` have a rank correlation of {yours[first, second]:.2f}; "
        f"in the reference it is {expected[first, second]:.2f}."
    )
    return float(gap.max() / max(margin * CORRELATION_MARGIN, noise)), message


def component(summary: Summary, index: int) -> Summary:
    return {part: summary[part][index] for part in ("mean", "sd", "curve")}


def difference(yours: Summary, reference: Summary, index: int) -> Verdict:
    """Say in which direction, and by how much, one component differs."""
    label = labels(reference["shapes"])[index]
    expected = component(reference, index)
    scale = expected["sd"] if reference["varies"][index] else abs(expected["mean"]) / 100
    places = int(np.clip(1 - np.floor(np.log10(scale or 1)), 0, 12))
    both = [f"{side['mean']:,.{places}f} ± {side['sd']:,.{places}f}" for side in (yours, expected)]
    if not reference["varies"][index]:
        message = f"Your `{label}` is {both[0]}; it should be exactly {expected['mean']:.7g}."
        return Verdict(Outcome.DIFFERS, message)

    shift = (yours["mean"] - expected["mean"]) / expected["sd"]
    spread = yours["sd"] / expected["sd"]
    faults = []
    if abs(shift) > 0.1:
        faults.append(f"{abs(shift):,.2f} reference SDs too {'high' if shift > 0 else 'low'}")
    if spread < 0.005:
        faults.append("a single value, with no spread")
    elif spread > 2:
        faults.append(f"{spread:,.1f} times too wide")
    elif abs(spread - 1) > 0.07:
        faults.append(f"{abs(spread - 1):.0%} too {'wide' if spread > 1 else 'narrow'}")
    guess = relations.of_draws(yours, expected)
    message = (
        f"Your `{label}` is {both[0]}; the reference is {both[1]} (mean ± SD). "
        f"Yours is {' and '.join(faults) or 'of a different shape'}. "
        f"{guess}"
    ).strip()
    miss = Discrepancy(label, yours["curve"], expected["curve"])
    return Verdict(Outcome.DIFFERS, message, miss=miss, guess=guess)
