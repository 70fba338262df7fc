"""Give the verdict on a model by the quickest route that can be trusted.

In turn: a fault that stops it from being sampled; the density of a stored answer; a difference that
is beyond doubt; importance sampling. Only if none of those decides is the model compiled.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from missinglab.checking import comparison
from missinglab.checking.models import points
from missinglab.checking.models.diagnosis import Diagnosis, listed
from missinglab.checking.models.matching import Match, best_pairing
from missinglab.checking.models.reweighting import reweighted
from missinglab.checking.summary import Sample
from missinglab.checking.verdict import Asks, Discrepancy, Outcome, Stored, Unusable, Verdict, named

NEARLY_THE_SAME = 0.1
"""In the SD of the log ratio of two densities."""
WEIGHINGS = [(250, 7), (2500, 28), (8000, 34)]
"""The effective size to aim for, and the most batches of points to spend on it."""
LEAST_WEIGHED = 60
APPROXIMATE = (
    "Your posterior is close enough on these data, but your model is not quite the one asked for.",
    "That could matter on other data, such as those used at grading, so it is worth mending.",
)
UNLIKE = (
    "Your posterior is close to the reference on these data, but your model is not written as the "
    "reference is.",
    "If that is your own way of writing the same model, all is well. If not, mend it: it could "
    "matter on other data, such as those used at grading.",
)


def from_fault(fault: Stored) -> Verdict:
    return Verdict(
        Outcome.MALFORMED,
        str(fault["message"])[:3000],
        error=fault.get("error") and str(fault["error"])[:100],
        places=tuple(filter(None, [str(fault["place"])[:100]])),
        diagnosis=str(fault["diagnosis"])[:100],
    )


def absent_message(exercise: Stored, outline: Stored) -> str | None:
    if not (absent := [n for n in exercise["quantities"] if n not in outline["quantities"]]):
        return None
    present = ", ".join(f"`{name}`" for name in outline["variables"]) or "none"
    advice = "A Python name is not enough: record a computed quantity with `pm.Deterministic`."
    if points.owner(absent[0]) != absent[0]:
        advice = "PyMC makes that variable when what you pass as `observed` still has its gaps."
    return f"Your model has no variable named `{absent[0]}`. Its variables are {present}. {advice}"


def recognise(witness: Asks, stored: list[Stored]) -> Stored | None:
    """The stored answer whose posterior this model has, with its unknowns paired as they come."""
    matches = (Match.of(witness, known) for known in stored if "points" in known)
    return next((match.known for match in matches if match.exact), None)


def _far_apart(sample: Sample, summary: Stored) -> bool:
    """Is the difference more than weights could make by missing the neck of a funnel?"""
    varies = summary["varies"]
    yours, mean, sd = sample.pooled[varies], summary["mean"][varies], summary["sd"][varies]
    shifts, spreads = np.abs(yours.mean(axis=1) - mean) / sd, yours.std(axis=1) / sd
    return bool((shifts > 0.5).any() or (spreads > 1.5).any() or (spreads < 1 / 1.5).any())


class ModelJudge:
    """For one model, on one data set."""

    def __init__(self, exercise: Stored, case: Stored, witness: Asks, outline: Stored):
        self.exercise, self.case, self.witness = exercise, case, witness
        self.reference, self.outline = case["reference"], outline
        self.lacks = absent_message(exercise, outline)
        self.matches: list[Match] = []
        self.match: Match | None = None
        self.diagnosis: Diagnosis | None = None

    def verdict(
        self, sample: Callable[[], Verdict], early: Callable[[str], None], seed: int
    ) -> Verdict:
        try:
            if (verdict := self._without_compiling(seed)) is not None:
                return verdict
        except Unusable as problem:
            # The model holds something that only a compiler can evaluate. Sampling will tell.
            if problem.verdict.error is None:
                raise
        if self.lacks:
            return self._lacking()
        if self.diagnosis and self.diagnosis.message:
            early(self.diagnosis.message)
        try:
            return self._explained(sample())
        except Unusable as problem:
            if problem.verdict.error is None or not (self.diagnosis and self.diagnosis.message):
                raise
            return self._explained(Verdict(Outcome.MALFORMED, "It could not be sampled."))

    def _without_compiling(self, seed: int) -> Verdict | None:
        if fault := self.witness.ask("broken"):
            return from_fault(fault)
        known = next((match.known for match in self._matches() if match.exact), None)
        surplus = self._surplus_unknowns()
        if known and "mistake" not in known:
            return Verdict(Outcome.RIGHT) if surplus is None else surplus
        self._diagnose()
        if known:
            miss = known["miss"] and Discrepancy(**known["miss"])
            verdict = Verdict(Outcome.DIFFERS, self.lacks or known["message"], miss=miss)
            places = self.diagnosis.places if self.diagnosis else ()
            return named(self.exercise, known, replace(verdict, places=places))
        return self._unforeseen(surplus, seed)

    def _unforeseen(self, surplus: Verdict | None, seed: int) -> Verdict | None:
        """For a model that has the density of no stored answer."""
        at = {
            "points": self.reference.get("points"),
            "pairing": self.match.pairing if self.match else 0,
        }
        forgotten = self.diagnosis and self.diagnosis.decisive
        doubtless = bool(self.diagnosis and self.diagnosis.beyond_doubt)
        if not forgotten and (
            fault := self.witness.ask("impossible", **at, anywhere=not doubtless)
        ):
            return self._impossible(from_fault(fault))
        if self.lacks:
            return self._lacking()
        if doubtless:
            return self._explained(self._nearly_named(Verdict(Outcome.DIFFERS)))
        if surplus is not None:
            return surplus
        corrected = self._by_reweighting()
        return self.by_weighing(at, seed) if corrected is None else corrected

    def _by_reweighting(self) -> Verdict | None:
        """If only one number's prior differs, its stored posterior can be corrected for that.

        Given that number the rest is unchanged, so no other quantity moves more than it does.
        """
        involved = self.diagnosis.differs_in if self.diagnosis else None
        if not (self.match and involved and len(involved) == 1 and self.match.same_quantities):
            return None
        verdict = reweighted(self.match, *involved[0])
        if verdict is None:
            return None
        return self._explained(verdict if verdict.passed else self._nearly_named(verdict))

    def _matches(self) -> Iterator[Match]:
        """The model beside each stored answer: as its unknowns come, then paired with care."""
        everything = [self.reference, *self.case["alternatives"], *self.case["mistakes"]]
        for known in (each for each in everything if "points" in each):
            self.matches.append(Match.of(self.witness, known))
            self.match = self.matches[0] if "points" in self.reference else None
            yield self.matches[-1]
        pairings: dict[str, int] = {}
        for place, match in enumerate(self.matches):
            is_reference = match.known is self.reference
            if (
                shapes := str({n: p.shape[1:] for n, p in match.known["points"].items()})
            ) not in pairings:
                if match.same_density or not (is_reference or match.one_to_one):
                    pairings[shapes] = 0
                    continue
                terms = self.case.get("factors", {}).get("terms") if is_reference else None
                pairings[shapes] = best_pairing(self.witness, match.known, terms)
            if pairings[shapes]:
                self.matches[place] = Match.of(self.witness, match.known, pairings[shapes])
                self.match = self.matches[place] if is_reference else self.match
                yield self.matches[place]

    def _diagnose(self) -> None:
        if self.match and "factors" in self.case:
            probes = points.probes(self.reference["points"])[0]
            described = self.witness.ask("describe", points=probes, pairing=self.match.pairing)
            unknowns = self.witness.ask("unknowns")
            self.diagnosis = Diagnosis(self.match, described, unknowns, self.case["factors"])

    def _surplus_unknowns(self) -> Verdict | None:
        if not self.exercise.get("only_unknowns"):
            return None
        allowed = {name: rows[0].size for name, rows in self.reference["points"].items()}
        sizes = {n: int(np.prod(each["shape"])) for n, each in self.witness.ask("unknowns").items()}
        if sum(sizes.values()) <= sum(allowed.values()):
            return None
        extra = max(sizes, key=lambda name: sizes[name] - allowed.get(name, 0))
        message = f"The only unknowns should be {listed(list(allowed))}. You also sample `{extra}`."
        return Verdict(
            Outcome.DIFFERS, message, places=(points.owner(extra),), diagnosis="other unknowns"
        )

    def _impossible(self, verdict: Verdict) -> Verdict:
        """Where the parameter at fault is computed elsewhere, or is nearly right, say that too."""
        findings = self.diagnosis.findings if self.diagnosis else []
        for finding in (each for each in findings if verdict.places[0] in each.places):
            places = tuple(dict.fromkeys([*verdict.places, *finding.places]))[:3]
            return replace(verdict, places=places)
        return verdict

    def _lacking(self) -> Verdict:
        absent = next(n for n in self.exercise["quantities"] if n not in self.outline["quantities"])
        message, places = str(self.lacks), [points.owner(absent)]
        if self.diagnosis:
            stands_in = [own[0] for theirs, own in self.diagnosis.links if theirs[0] == absent]
            if stands_in and not self.diagnosis.findings:
                message = (
                    f"Your model is right, but the check looks for `{absent}`, and you have called "
                    f"it {listed([*map(points.owner, stands_in)])}. Use the prompt's names."
                )
                places = [*map(points.owner, stands_in), *places]
            elif self.diagnosis.label not in (None, "other unknowns"):
                message, places = (
                    f"{message}\n\n{self.diagnosis.message}",
                    [*self.diagnosis.places, *places],
                )
        shown = tuple(dict.fromkeys(places))[:3]
        return Verdict(Outcome.MALFORMED, message, places=shown, diagnosis=f"no variable {absent}")

    def _nearly_named(self, verdict: Verdict) -> Verdict:
        """Name a mistake that has some slight difference of the student's own on top."""
        near = [
            m for m in self.matches if "mistake" in m.known and m.one_to_one and m.same_quantities
        ]
        if near and (nearest := min(near, key=lambda match: match.spread)).spread < NEARLY_THE_SAME:
            return named(self.exercise, nearest.known, verdict)
        return verdict

    def by_weighing(self, at: Stored, seed: int) -> Verdict | None:
        summary, names = self.reference["summary"], self.exercise["quantities"]
        surely_differs = bool(self.diagnosis and self.diagnosis.differs_in is not None)
        for wanted, batches in WEIGHINGS:
            evidence = self.witness.ask(
                "weigh", **at, wanted=wanted, most_batches=batches, seed=seed
            )
            if evidence is None:
                break
            # Weights overstate their own worth when they have missed a tail, so half is assumed.
            ess = evidence["ess"] / (1 if evidence["ess"] >= comparison.TARGET_ESS else 2)
            sample = Sample.weighed(evidence["draws"], names, ess)
            verdict = comparison.compare_to_summary(sample, summary, target=LEAST_WEIGHED)
            low, high = comparison.BORDERLINE if ess < 2 * comparison.TARGET_ESS else (1, 1)
            trusted = verdict.distance > high and (surely_differs or _far_apart(sample, summary))
            if verdict.outcome is Outcome.MALFORMED or trusted:
                return self._explained(self._nearly_named(replace(verdict, sampled=True)))
            if verdict.passed and ess >= comparison.TARGET_ESS and verdict.distance <= low:
                return self._explained(replace(verdict, sampled=True))
            if evidence["ess"] < wanted / 4 or verdict.distance > high:
                break
        return None

    def _explained(self, verdict: Verdict) -> Verdict:
        """Put the diagnosis with a verdict that came from the posterior."""
        diagnosis = self.diagnosis
        if verdict.passed:
            if not (diagnosis and diagnosis.findings and self.match and self.match.one_to_one):
                return replace(verdict, message="", diagnosis="written another way")
            opening, closing = UNLIKE if diagnosis.differs_in is None else APPROXIMATE
            message = f"{opening}\n\n{diagnosis.message}\n\n{closing}"
            return replace(
                verdict, message=message, places=diagnosis.places, diagnosis=diagnosis.label
            )
        if not (diagnosis and diagnosis.findings):
            return verdict
        parts = [verdict.message.removesuffix(verdict.guess).rstrip(), diagnosis.message]
        message = "\n\n".join(filter(None, parts if verdict.mistake else parts[::-1])).strip()
        return replace(verdict, message=message, places=diagnosis.places, diagnosis=diagnosis.label)
