"""Say how one factor of a model differs from the reference's, as far as the numbers show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from missinglab.checking import relations
from missinglab.checking.verdict import Stored

PARAMETERS = {
    "Normal": ["mean", "SD"],
    "HalfNormal": ["lower end", "`sigma`"],
    "LogNormal": ["`mu`", "`sigma`"],
    "Gamma": ["shape", "rate"],
    "Exponential": ["rate"],
    "Beta": ["`alpha`", "`beta`"],
    "Uniform": ["lower end", "upper end"],
    "Dirichlet": ["concentration"],
    "Poisson": ["mean"],
    "NegBinomial": ["dispersion `alpha`", "mean"],
    "Bernoulli": ["probability"],
    "Binomial": ["number of trials", "probability"],
    "Categorical": ["vector of probabilities"],
    "Multinomial": ["number of trials", "vector of probabilities"],
    "MvNormal": ["mean", "covariance"],
    "StudentT": ["`nu`", "`mu`", "`sigma`"],
    "WeibullBeta": ["shape", "scale"],
    "Mixture": ["mixing weight (`w` or `psi`)"],
    "Censored": ["lower limit", "upper limit"],
}
FAMILIES = {
    "NegBinomial": "negative binomial",
    "MvNormal": "multivariate normal",
    "HalfNormal": "half-normal",
    "WeibullBeta": "Weibull",
    "StudentT": "Student's t",
    "DiracDelta": "",
    "LogNormal": "lognormal",
    **{name: name for name in ("Poisson", "Bernoulli", "Dirichlet", "Cauchy")},
}
SPREAD_QUESTIONS = {
    "the square of": "Did you pass a variance? `sigma` is an SD.",
    "the square root of": "Did you take the root of something that was already an SD?",
    "one over the square of": "Did you pass a precision as `sigma`? A precision goes in `tau`.",
    "one over the square root of": "Did you pass an SD as `tau`? That is a precision.",
    "one over": "Did you mix up an SD, a variance and a precision?",
}
QUESTIONS = {
    "SD": SPREAD_QUESTIONS,
    "`sigma`": SPREAD_QUESTIONS,
    "rate": {"one over": "Did you pass a scale?"},
    "probability": {"the invlogit of": "Did you pass a probability as `logit_p`?"},
}
PRIOR_QUESTIONS = {
    "the negative of": "Look at its sign.",
    "the exponential of": "Should that number be on the log scale?",
}
LINKS = {
    "the logarithm of": "Look at the link, or at the scale that this parameter is on.",
    "the exponential of": "Look at the link, or at the scale that this parameter is on.",
    "the log-odds of": "Is the link missing?",
    "the negative of": "Look at its sign.",
    "one minus": "Is it the chance of the opposite outcome?",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    values: np.ndarray
    """As `(probe, row)`, or with one column if every row has the same."""
    uses: np.ndarray
    size: int
    computed_in: str | None


@dataclass(frozen=True)
class Difference:
    words: str = ""
    computed_in: str | None = None
    """A deterministic in which the cause may lie."""


def family(factor: Stored) -> list[str]:
    return [name.removeprefix("PyMC").lstrip("_") for name, _ in factor["families"]]


def _in_words(factor: Stored) -> str:
    names = family(factor)
    words = [FAMILIES.get(n, re.sub(r"(?<=.)([A-Z])", r" \1", n).lower()) for n in names]
    words = ["zero-inflated", words[-1]] if names[:2] == ["Mixture", "DiracDelta"] else words
    words = ["hurdle"] if names[0] == "Hurdle" else words
    text = " ".join(dict.fromkeys(filter(None, words)))
    text += " distribution" * text.endswith(("truncated", "hurdle"))
    return f"{'an' if text[0] in 'aeio' else 'a'} {text}"


def parameters(factor: Stored) -> list[Parameter]:
    """As PyMC's users know them, which is not always how it holds them."""
    found: list[Parameter] = []
    for kind, (_, count) in zip(family(factor), factor["families"], strict=True):
        places = range(len(found), len(found) + count)
        values = [factor["parameters"][place].astype(float) for place in places]
        uses = [factor["uses"][place] for place in places]
        with np.errstate(all="ignore"):
            if kind in ("Gamma", "Exponential"):
                values[-1] = 1 / values[-1]
            elif kind == "NegBinomial" and values[0].shape[1] in (1, values[1].shape[1]):
                values[1] = values[0] * (1 - values[1]) / values[1]
                uses[1] = ~np.isclose(values[1][1:], values[1][:1], 1e-4, 0).all(axis=1)
        names = [*PARAMETERS.get(kind, []), *["parameters"] * count]
        found += [
            Parameter(name, value, used, factor["sizes"][place], factor["computed in"][place])
            for name, value, used, place in zip(names, values, uses, places, strict=False)
        ]
    return found


def of_prior(
    yours: Stored, theirs: Stored, entries: tuple[int | None, int | None], probes: Sequence[str]
) -> Difference:
    if family(yours) != family(theirs):
        return Difference(f"It is {_in_words(yours)}, which is not the family asked for.")
    pairs = [
        (_entry(mine, entries[0]), _entry(other, entries[1]))
        for mine, other in zip(parameters(yours), parameters(theirs), strict=True)
    ]
    if any(parameter.uses.any() for pair in pairs for parameter in pair):
        return _of_parameters(pairs, probes)
    wrong = [(mine, other) for mine, other in pairs if not _same(mine.values, other.values)]
    if not wrong:
        return Difference()
    given = " and ".join(
        f"its {mine.name} is {mine.values[0, 0]:.4g}"
        if mine.values.shape[1] == 1
        else f"not in its {mine.name}"
        for mine, _ in wrong
    )
    questions = PRIOR_QUESTIONS | QUESTIONS.get(wrong[0][0].name, {})
    asked = questions.get(_related(*wrong[0])[0] or "", "Read the prompt's numbers again.")
    advice = "Have those changed places?" if _swapped(wrong) else asked
    return Difference(f"It is {_in_words(yours)}, as asked, but {given}. {advice}")


def of_likelihood(yours: Stored, theirs: Stored, probes: Sequence[str]) -> Difference:
    """Both must be distributions of data, or of gaps in them."""
    kinds, data = (family(yours), family(theirs)), (yours["data"], theirs["data"])
    if data[0] is not None and data[1] is not None:
        with np.errstate(all="ignore"):
            on_logs = kinds == (["Normal"], ["LogNormal"])
            data = (data[0], np.log(data[1]) if on_logs and not _same(*data) else data[1])
        if on_logs and not _same(yours["data"], theirs["data"]):
            kinds = (kinds[1], kinds[1])
        if not _same(*data):
            return Difference(_of_data(*data) if kinds[0] == kinds[1] else "")
    if kinds[0] != kinds[1]:
        return Difference(f"It is {_in_words(yours)}. Is that the distribution asked for?")
    return _of_parameters(list(zip(parameters(yours), parameters(theirs), strict=True)), probes)


def _of_data(yours: np.ndarray, theirs: np.ndarray) -> str:
    if len(yours) != len(theirs):
        counts = f"It is given {len(yours):,} values as data, and the reference {len(theirs):,}."
        if len(yours) < len(theirs):
            return f"{counts} Which recorded values have you left out?"
        values, repeats = np.unique(yours, return_counts=True)
        added = repeats - (theirs[:, None] == values).sum(axis=0)
        if (filler := values[(added == len(yours) - len(theirs)) & (added > 2)]).size:
            return f"{counts} The others are all {filler[0]:.4g}: have gaps been filled in?"
        return f"{counts} Are some counted twice, or made up?"
    if _same(np.sort(yours), np.sort(theirs)):
        return "It has the right data in another order. Does each value still meet its own row?"
    if words := relations.relation(yours, theirs, 1e-4):
        return f"Its data are {words} what they should be. {LINKS.get(words, '')}".strip()
    if np.ptp(yours - theirs) < 1e-4 * np.ptp(theirs):
        return f"Its data are all off by {yours[0] - theirs[0]:.4g}."
    return "What you pass as `observed` is not what the reference is given."


def _of_parameters(pairs: list[tuple[Parameter, Parameter]], probes: Sequence[str]) -> Difference:
    wrong = [(mine, other) for mine, other in pairs if not _same(mine.values, other.values)]
    if swapped := _swapped(wrong):
        return Difference(swapped)
    for mine, other in wrong:
        words, advice = _related(mine, other)
        if words:
            return Difference(f"Its {mine.name} is {words} what it should be. {advice}".strip())
    for mine, other in wrong:
        if mine.name == "probability" and np.mean(np.abs(mine.values - 0.5) > 0.4999) > 0.9:
            words = "Its probability is 0 or 1 nearly everywhere. Look at the predictors' scale."
            return Difference(words, mine.computed_in)
        if len(ignored := np.flatnonzero(other.uses & ~mine.uses)):
            words = f"Its {mine.name} does not change with {probes[ignored[0]]}."
            return Difference(words, mine.computed_in)
        if len(extra := np.flatnonzero(mine.uses & ~other.uses)):
            words = f"Its {mine.name} changes with {probes[extra[0]]}, and should not."
            return Difference(words, mine.computed_in)
    if not wrong:
        return Difference()
    mine, other = wrong[0]
    return Difference(f"Its {mine.name} {_response(mine, other, probes)}", mine.computed_in)


def _response(mine: Parameter, other: Parameter, probes: Sequence[str]) -> str:
    """Which unknowns have another effect than they should, on a scale on which effects add up."""
    if mine.size != other.size or mine.values.shape != other.values.shape:
        return "is not the reference's."
    best: tuple[int, list[int], list[np.ndarray]] | None = None
    for scale in (lambda x: x, np.log, relations.RELATIONS["the log-odds of"]):
        with np.errstate(all="ignore"):
            effects = [scale(each.values[1:]) - scale(each.values[:1]) for each in (mine, other)]
        if np.isfinite(effects).all():
            size = np.abs(effects[1]).max(axis=1, keepdims=True)
            off = np.flatnonzero((np.abs(effects[0] - effects[1]) > 0.01 * size + 1e-5).any(axis=1))
            if best is None or len(off) < best[0]:
                best = (len(off), off.tolist(), effects)
    if best is None or best[0] == other.uses.sum() > 1:
        return "uses the right unknowns, but does not put them together as the prompt does."
    _, wrong, (yours, theirs) = best
    if not wrong:
        return "responds to each unknown as it should, but a term that holds none is off or absent."
    # The term that is most wrong for its size is the cause. It can bend the others a little.
    probe = max(
        wrong, key=lambda n: np.abs(yours[n] - theirs[n]).sum() / (np.abs(theirs[n]).sum() + 1e-12)
    )
    if np.allclose(yours[probe], -theirs[probe], 0.01, 1e-5):
        return f"moves the wrong way with {probes[probe]}. Look at the sign of that term."
    return (
        f"does not respond to {probes[probe]} as it should. Look at what that multiplies or is "
        "indexed by: its column, its centre and its scale."
    )


def _entry(parameter: Parameter, entry: int | None) -> Parameter:
    if entry is None or parameter.values.shape[1] == 1:
        return parameter
    values = parameter.values[:, [entry]]
    return Parameter(parameter.name, values, parameter.uses, 1, parameter.computed_in)


def _fit(yours: np.ndarray, theirs: np.ndarray) -> bool:
    return yours.shape == theirs.shape or (
        yours.ndim == 2 and 1 in (yours.shape[1], theirs.shape[1])
    )


def _same(yours: np.ndarray, theirs: np.ndarray) -> bool:
    return _fit(yours, theirs) and np.allclose(yours, theirs, 1e-4, 1e-7, equal_nan=True)


def _swapped(wrong: list[tuple[Parameter, Parameter]]) -> str:
    if len(wrong) == 2 and all(_same(wrong[n][0].values, wrong[1 - n][1].values) for n in (0, 1)):
        return f"Its {wrong[0][0].name} and its {wrong[1][0].name} have changed places."
    return ""


def _related(mine: Parameter, other: Parameter) -> tuple[str | None, str]:
    if not _fit(mine.values, other.values):
        return None, ""
    words = relations.relation(mine.values, other.values, 1e-4)
    return words, (LINKS | QUESTIONS.get(mine.name, {})).get(words or "", "")
