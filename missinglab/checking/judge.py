"""Give the verdict on an answer, from a witness's evidence and the stored references."""

import builtins
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from missinglab.checking import comparison, fits
from missinglab.checking.comparison import BORDERLINE
from missinglab.checking.key import PUBLIC_CASES
from missinglab.checking.models.judge import ModelJudge, absent_message, from_fault
from missinglab.checking.summary import Sample
from missinglab.checking.values import compare_values
from missinglab.checking.verdict import Asks, Outcome, Stored, Unusable, Verdict, named

RUNS = [(1000, 0.85), (3000, 0.95), (8000, 0.99)]
"""Draws a chain, and target acceptance. A run that leaves doubt is followed by the next."""
MOST_DIVERGENT = 0.005
POOR_MIXING = {
    "model": "Look for parameters that the data cannot tell apart, or for a misplaced prior.",
    "draws": "Your draws are too alike. Is something drawn once that each draw needs afresh?",
}


def judge(
    exercise: Stored,
    cases: Iterable[Stored],
    witness: Asks,
    exact: bool = True,
    seed: int = 0,
    early: Callable[[str], None] = lambda diagnosis: None,
) -> Verdict:
    """Judge a function on each data set in turn, up to the first on which it fails.

    `early` is told what differs in a model, if that is known, before any slow sampling.
    """
    sampled, approximate = False, None
    for case in cases:
        try:
            verdict = _judge_case(exercise, case, witness, exact, seed, early)
        except Unusable as problem:
            verdict = problem.verdict
        sampled = sampled or verdict.sampled
        if not verdict.passed:
            return _in_context(replace(verdict, sampled=sampled), case["number"])
        # What a process says of its model is not repeated once it has seen held-out data.
        if verdict.diagnosis and approximate is None:
            approximate = verdict if case["number"] < PUBLIC_CASES else Verdict(Outcome.RIGHT)
    message = "Your answer agrees with the reference on each data set."
    if approximate is not None:
        message = approximate.message or message
        return replace(approximate, message=message, sampled=sampled)
    if exercise["kind"] == "model" and not sampled:
        message = "Your model has the reference posterior, exactly, on each data set."
    return Verdict(Outcome.RIGHT, message, sampled=sampled)


def _in_context(verdict: Verdict, number: int) -> Verdict:
    advice = "Look for a fixed size, a pasted number, a global variable, or a slip of small effect."
    if number == 1 and verdict.outcome is not Outcome.NOT_CONVERGED:
        opening = f"It works on the first data set, but not on the second. {advice}"
        return replace(verdict, message=f"{opening}\n\n{verdict.message}")
    if number > 1:
        # Nothing that the student's process wrote is repeated: it could carry held-out values.
        error = verdict.error if hasattr(builtins, str(verdict.error)) else None
        what = f"raised {error}" if error else "did not agree with the reference"
        if verdict.outcome is Outcome.NOT_CONVERGED:
            what, advice = "did not converge", "Your instructor will look at it."
        message = f"It works on the lab's data, but on held-out data it {what}. {advice}"
        return Verdict(verdict.outcome, message, sampled=verdict.sampled, error=error)
    return verdict


def start(exercise: Stored, case: Stored, witness: Asks) -> Any:
    details = {part: exercise[part] for part in ("kind", "quantities", "without")}
    return witness.ask("call", inputs=case["inputs"], **details)


def _judge_case(
    exercise: Stored, case: Stored, witness: Asks, exact: bool, seed: int, early: Callable
) -> Verdict:
    def sample() -> Verdict:
        return replace(judge_by_sampling(exercise, case, witness, seed), sampled=True)

    reply = start(exercise, case, witness)
    if exercise["kind"] == "value":
        return _judge_value(exercise, case, reply)
    if exercise["kind"] == "fit":
        return replace(_judge_fit(exercise, case, witness, seed), sampled=True)
    if exercise["kind"] == "model":
        if "fault" in reply:
            return from_fault(reply["fault"])
        if exact or absent_message(exercise, reply):
            public = case["number"] < PUBLIC_CASES
            judge = ModelJudge(exercise, case, witness, reply)
            return judge.verdict(sample, early if public else lambda _: None, seed)
    return sample()


def _judge_fit(exercise: Stored, case: Stored, witness: Asks, seed: int) -> Verdict:
    evidence = witness.ask("sample", draws=0, accept=0, seed=2 * seed)
    if fits.troubles(evidence) and not fits.troubles(evidence, slack=3):
        # A sound fit can miss narrowly by chance.
        evidence = witness.ask("sample", draws=0, accept=0, seed=2 * seed + 1)
    verdict, known = fits.judge_fit(evidence, exercise["quantities"], case)
    return named(exercise, known, verdict) if known else verdict


def _judge_value(exercise: Stored, case: Stored, value: Any) -> Verdict:
    verdict = compare_values(value, case["reference"]["value"], exercise["tolerance"])
    if not verdict.passed:
        for known in case["mistakes"]:
            if compare_values(value, known["value"], exercise["tolerance"]).passed:
                return named(exercise, known, verdict)
    return verdict


def judge_by_sampling(exercise: Stored, case: Stored, witness: Asks, seed: int) -> Verdict:
    reference = case["reference"]["summary"]
    for run, (draws, accept) in enumerate(RUNS):
        evidence = witness.ask("sample", draws=draws, accept=accept, seed=seed * len(RUNS) + run)
        sample = Sample.of(evidence["draws"], exercise["quantities"])
        verdict = comparison.compare_to_summary(sample, reference)
        divergent = evidence["divergences"] / sample.pooled.shape[1]
        if divergent > MOST_DIVERGENT and verdict.outcome is not Outcome.MALFORMED:
            verdict = Verdict(Outcome.NOT_CONVERGED, f"{divergent:.1%} of its draws diverged.")
        if not _in_doubt(verdict, sample):
            break
    if verdict.outcome is Outcome.NOT_CONVERGED:
        return replace(verdict, message=f"{verdict.message} {POOR_MIXING[exercise['kind']]}")
    if not verdict.passed:
        if known := comparison.closest(sample, case["mistakes"]):
            return named(exercise, known, verdict)
        if np.array_equal(sample.values[:, 0], sample.values[:, 1]):
            advice = "Every call gave the same draws. Take all your randomness from `rng`."
            return replace(verdict, message=f"{verdict.message}\n\n{advice}")
    return verdict


def _in_doubt(verdict: Verdict, sample: Sample) -> bool:
    if verdict.outcome in (Outcome.NOT_CONVERGED, Outcome.MALFORMED):
        return verdict.outcome is Outcome.NOT_CONVERGED
    if verdict.distance > 2 * BORDERLINE[1]:
        return False
    short = bool(np.min(sample.ess) < comparison.TARGET_ESS)
    return short or BORDERLINE[0] < verdict.distance < BORDERLINE[1]


def read_choice(exercise: Stored, witness: Asks) -> list[str]:
    """The letters chosen, from "b", "(B)", "a, c", "ac" or a list."""
    text = str(witness.ask("choose")).lower()
    letters = sorted(set(re.sub(r"\band\b|[\s,.;()&]", "", text)))
    if not letters or not set(letters) <= set(exercise["letters"]):
        offered = ", ".join(f'`"{letter}"`' for letter in exercise["letters"])
        raise Unusable(f"Answer with letters, in quotes. The options are {offered}.")
    return letters


def judge_choice(exercise: Stored, key: Stored, witness: Asks) -> Verdict:
    try:
        chosen = read_choice(exercise, witness)
    except Unusable as problem:
        return problem.verdict
    wrong = [letter for letter in chosen if letter not in key["right"]]
    reasons = "\n\n".join(f"({letter}) {key['options'][letter]}" for letter in wrong or chosen)
    if wrong:
        return Verdict(Outcome.MISTAKE, reasons, mistake=f"option {wrong[0]}")
    if chosen != key["right"]:
        return Verdict(Outcome.DIFFERS, "What you chose is right, and so is at least one more.")
    return Verdict(Outcome.RIGHT, reasons)
