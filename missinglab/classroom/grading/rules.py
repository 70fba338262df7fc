"""Which cells are run, and which version of an answer counts.

The grader and a lab's last cell both follow these, so nothing here may need a grader-only library.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from missinglab.checking.verdict import Outcome, Verdict
from missinglab.classroom.course.lab import Cell, marking
from missinglab.classroom.grading.code_names import Code
from missinglab.classroom.grading.running.moments import END, above, below, own_check
from missinglab.classroom.grading.skipping import skipped_cells

NO_EVIDENCE = (Outcome.NOT_ATTEMPTED, Outcome.MALFORMED)
UNKNOWN_NAME = re.compile(r"NameError: name '(\w+)'|No module named '(\w+)")
SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
TWO_LETTERS = "is given twice, with different letters"


@dataclass(frozen=True)
class Counted:
    verdict: Verdict
    moment: str
    rivals: list[Verdict]
    """On other letters that were given for the same concept question."""

    @property
    def in_doubt(self) -> bool:
        """Two letters, one of them right, could be a change of mind, or two guesses."""
        return any(rival.passed != self.verdict.passed for rival in self.rivals)


def counted(
    name: str,
    is_choice: bool,
    judge_at: Callable[[str], Verdict],
    versions: Callable[[list[str]], list[str]],
) -> Counted:
    """Judge an answer as it stood at its check; else as the student checked it, or left it."""
    verdict, counts, rivals = judge_at(name), name, list[Verdict]()
    if verdict.passed and not is_choice:
        return Counted(verdict, counts, rivals)
    moments = [own_check(name), END]
    if not is_choice or verdict.outcome is Outcome.NOT_ATTEMPTED:
        # An old attempt, or a copy of the blank cell, may lie between an answer and its check.
        moments.append(below(name))
    if verdict.outcome is Outcome.NOT_ATTEMPTED:
        # A cell that was left blank, or put back so, would hide an answer above it.
        moments.append(above(name))
    changed = versions([name, *moments])
    for moment in moments:
        if moment not in changed and (moment != END or verdict.error != "NameError"):
            continue
        later = judge_at(moment)
        if moment in (above(name), below(name)) and later.outcome is Outcome.NOT_ATTEMPTED:
            continue
        if is_choice and verdict.outcome not in NO_EVIDENCE:
            rivals += [later] * (later.outcome not in NO_EVIDENCE)
        elif later.passed or (verdict.outcome in NO_EVIDENCE and _says_more(later, verdict)):
            verdict, counts = later, moment
            if later.passed and not is_choice:
                break
    return Counted(verdict, counts, rivals)


def _says_more(later: Verdict, earlier: Verdict) -> bool:
    return later.outcome is not Outcome.NOT_ATTEMPTED or earlier.outcome is Outcome.NOT_ATTEMPTED


class Run:
    """Which of a notebook's cells are skipped, and what the others raised."""

    def __init__(self, cells: Sequence[Cell], exercises: Collection[str]):
        self.code = Code(cells)
        self.skipped = skipped_cells(self.code.cells, exercises)
        self.errors: dict[str, list[str]] = {}

    def source(self, cell: Cell) -> str:
        """What is run of a cell."""
        return self.skipped.get(cell.id, cell.source)

    def lacking(self, name: str, verdict: Verdict, errors: list[str]) -> set[str]:
        """The names and modules that an answer, or a cell that it rests on, could not find."""
        is_stub = "NotImplementedError" in verdict.message
        if verdict.outcome not in NO_EVIDENCE or is_stub:
            return set()
        errors = errors + [e for c in self.code.behind(name) for e in self.errors.get(c.id, [])]
        return {"".join(found) for error in errors for found in UNKNOWN_NAME.findall(error)}

    def with_syntax_error(self, name: str, verdict: Verdict) -> Verdict:
        """A cell that cannot be read may define nothing, but its answer was attempted."""
        if verdict.outcome in NO_EVIDENCE:
            own = [cell for cell in self.code.cells if marking(cell).get("grade_id") == name]
            lacks = verdict.outcome is Outcome.NOT_ATTEMPTED or verdict.error == "NameError"
            for cell in [*own, *(self.code.behind(name) if lacks else ())]:
                for error in self.errors.get(cell.id, []):
                    if error.strip().rpartition("\n")[2].startswith(SYNTAX_ERRORS):
                        shown = re.sub(r'^\s*File ".*?", ', "", error).replace("```", "'''")
                        which = "Its cell" if cell in own else "A cell that it needs"
                        message = f"{which} has a syntax error:\n\n```text\n{shown}```"
                        return Verdict(Outcome.MALFORMED, message, error="SyntaxError")
        return verdict
