"""What the checker concludes about an answer."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Protocol

import numpy as np

Stored = dict[str, Any]


class Asks(Protocol):
    """A witness, or a line to one in another process."""

    def ask(self, request: str, **details: Any) -> Any: ...


class Outcome(StrEnum):
    RIGHT = "right"
    NOT_ATTEMPTED = "not attempted"
    MISTAKE = "named mistake"
    DIFFERS = "differs"
    NOT_CONVERGED = "did not converge"
    MALFORMED = "malformed"


ANSWERED = "answered"
"""In the progress file: a concept question whose verdict comes at grading."""

HEADINGS = {
    Outcome.RIGHT: "Right.",
    Outcome.NOT_ATTEMPTED: "Not attempted.",
    Outcome.MISTAKE: "Not yet.",
    Outcome.DIFFERS: "Not yet.",
    Outcome.NOT_CONVERGED: "No verdict: the chains did not converge.",
    Outcome.MALFORMED: "This answer could not be checked.",
}


@dataclass(frozen=True)
class Discrepancy:
    """Where two posteriors part: the quantiles of one component in each."""

    label: str
    yours: np.ndarray
    reference: np.ndarray


@dataclass(frozen=True)
class Verdict:
    """An outcome, and a message in Markdown that explains it."""

    outcome: Outcome
    message: str = ""
    mistake: str | None = None
    """The name of the mistake, if it has one."""
    miss: Discrepancy | None = None
    distance: float = 0.0
    """The largest discrepancy, as a multiple of its tolerance."""
    sampled: bool = False
    error: str | None = None
    """The type of the exception that the answer raised, if it did."""
    places: tuple[str, ...] = ()
    """The variables of the student's model that the diagnosis points at, the likeliest first."""
    diagnosis: str | None = None
    """A few words on what differs. A pass has them only if it is approximate."""
    guess: str = ""
    """The end of the message, if that guesses at a cause from the draws alone."""

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.RIGHT

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{HEADINGS[self.outcome]} {self.message}".strip()

    def _repr_markdown_(self) -> str:
        return f"**{HEADINGS[self.outcome]}** {self.message}".strip()


def named(exercise: Stored, known: Stored, verdict: Verdict) -> Verdict:
    """The verdict, with the name and the explanation of a stored mistake."""
    message = f"{verdict.message}\n\n{exercise['mistakes'][known['mistake']]}".strip()
    return replace(verdict, outcome=Outcome.MISTAKE, message=message, mistake=known["mistake"])


class Unusable(Exception):
    """An answer that yields no evidence. It carries the verdict that follows from that."""

    def __init__(self, message: str, outcome: str = Outcome.MALFORMED, error: str | None = None):
        super().__init__(message)
        self.verdict = Verdict(Outcome(outcome), message, error=error)


class CheckerFault(RuntimeError):
    """An error in the checker itself. It says nothing about the answer, and must cost no marks."""


class BuildError(ValueError):
    """A lab that would give a wrong verdict, or cannot be built."""
