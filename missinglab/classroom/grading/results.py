"""What grading found of one submission. It is kept in the gradebook, beside nbgrader's marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from missinglab import __version__
from missinglab.checking import serialise
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.course.limits import Limits
from missinglab.classroom.lms.submission import contents_digest


@dataclass
class Result:
    inputs: str
    """Its marks stand for as long as `inputs_digest` gives this."""
    conditions: str = ""
    """If `conditions_digest` no longer gives this, they stand until `grade` is next run."""
    problem: str = ""
    """What in the submission keeps it from any mark."""
    fault: str = ""
    """What in the grader kept some or all of it from a mark. The next run tries again."""
    marks: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By nbgrader ID: `score` (None leaves it to a person, and `doubt` may say why), `outcome`,
    and for code `mistake`, `diagnosis`, `error` and `as_published`."""
    answers: dict[str, str] = field(default_factory=dict)
    """By nbgrader ID, the digest of the answer that a mark or comment there is given for."""
    documents: str | None = None
    """The digest of the documents and pictures alongside. Any written answer may rest on them."""
    points: dict[str, float] = field(default_factory=dict)
    alerts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    by_hand: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """Manual marks and comments by nbgrader ID and answer, as they were when last regraded."""


def inputs_digest(folders: Sequence[Path], rubric: Rubric) -> str:
    return serialise.digest(contents_digest(folders), rubric.digest)


def conditions_digest(limits: Limits) -> str:
    return serialise.digest(__version__, sorted(limits.trait_values(config=True).items()))
