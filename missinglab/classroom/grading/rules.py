"""Which cells are run, and which version of an answer counts.

The grader and a lab's last cell both follow these, so nothing here may need a grader-only library.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from missinglab.checking.verdict import Outcome, Verdict
from missinglab.classroom.course.lab import Cell, is_look, marking
from missinglab.classroom.grading.code_names import Code
from missinglab.classroom.grading.running.moments import END, own_check

NO_EVIDENCE = (Outcome.NOT_ATTEMPTED, Outcome.MALFORMED)
UNKNOWN_NAME = re.compile(r"NameError: name '(\w+)'|No module named '(\w+)")
SAMPLES = re.compile(r"\b(pm|pymc)\.sample\w*\(")
FUNCTION = re.compile(r"^def (\w+)", re.MULTILINE)
SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
INCOMPLETE = ("_IncompleteInputError: incomplete input", "SyntaxError: something was never closed")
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
    changed = versions([name, *moments])
    for moment in moments:
        if moment not in changed and (moment != END or verdict.error != "NameError"):
            continue
        later = judge_at(moment)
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
        self.skipped = {
            cell.id
            for cell in filter(is_look, self.code.cells)
            if self.code.names[cell.id].assigned.isdisjoint(exercises)
        }
        self.skipped |= self._own_fits(exercises)
        self.errors: dict[str, list[str]] = {}

    def _own_fits(self, exercises: Collection[str]) -> set[str]:
        """Cells that sample for the student's own interest, and share nothing with an answer."""
        names, cells = self.code.names, [c for c in self.code.cells if c.id not in self.skipped]
        behind = {cell.id for name in exercises for cell in self.code.behind(name)}
        sampling = {cell.id: cell.source for cell in cells if SAMPLES.search(cell.source)}
        samplers = set(FUNCTION.findall("\n".join(sampling.values())))
        shared = {name for cell in behind for name in names[cell].assigned}
        fits = {
            cell.id
            for cell in cells
            if (cell.id in sampling or names[cell.id].used & samplers)
            and not (cell.id in behind or marking(cell))
            and names[cell.id].used & shared <= samplers.union(exercises)
        }
        wanted = {name for cell in behind for name in names[cell].used}
        wanted -= {
            name for cell in cells if cell.id not in fits for name in names[cell.id].imported
        }
        return {cell for cell in fits if names[cell].imported.isdisjoint(wanted)}

    def lacking(self, name: str, verdict: Verdict, errors: list[str]) -> set[str]:
        """The names and modules that an answer, or a cell that it rests on, could not find."""
        is_stub = "NotImplementedError" in verdict.message
        if verdict.outcome not in NO_EVIDENCE or is_stub:
            return set()
        errors = errors + [e for c in self.code.behind(name) for e in self.errors.get(c.id, [])]
        return {"".join(found) for error in errors for found in UNKNOWN_NAME.findall(error)}

    def needs_looks(self, name: str, verdict: Verdict) -> bool:
        """Did the answer lean on something from a cell that was skipped?"""
        lacking = self.lacking(name, verdict, [verdict.message])
        looks = "\n".join(cell.source for cell in self.code.cells if cell.id in self.skipped)
        return bool(lacking and lacking & set(re.findall(r"\w+", looks)))

    def with_syntax_error(self, name: str, verdict: Verdict) -> Verdict:
        """A cell that cannot be read defines nothing, but its answer was attempted."""
        if verdict.outcome is Outcome.NOT_ATTEMPTED or verdict.error == "NameError":
            own = [cell for cell in self.code.cells if marking(cell).get("grade_id") == name]
            for cell in [*own, *self.code.behind(name)]:
                for error in self.errors.get(cell.id, []):
                    error = error.replace(*INCOMPLETE)
                    if error.strip().rpartition("\n")[2].startswith(SYNTAX_ERRORS):
                        shown = re.sub(r'^\s*File ".*?", ', "", error).replace("```", "'''")
                        message = f"Its cell has a syntax error:\n\n```text\n{shown}```"
                        return Verdict(Outcome.MALFORMED, message, error="SyntaxError")
        return verdict
