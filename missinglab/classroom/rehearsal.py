"""Run a learner's notebook by the grader's rules, on their own machine and the public data alone.

`course.last_cell` starts this as a process, in a scratch folder with the lab's files. It borrows
the grader's rules and its shell, but has no sandbox: the code is the learner's own.
"""

import _thread
import json
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from nbformat import NotebookNode

from missinglab.checking import student
from missinglab.checking.verdict import ANSWERED, Outcome, Verdict
from missinglab.checking.whereabouts import LabFiles, Notebook
from missinglab.classroom.course.lab import checked_exercise, defined_in_code, marking
from missinglab.classroom.grading.rules import TWO_LETTERS, Run, counted
from missinglab.classroom.grading.running.moments import END, Moments, above, below
from missinglab.classroom.grading.running.shell import Shell

LONGEST_REMARK = 160


class Letters(Verdict):
    """Its message is the letters chosen, to which only the grader has the key."""


class Rehearsal:
    def __init__(self, notebook: Notebook, found: Path, seconds: float):
        self.found, self.seconds = found, seconds
        self.files, self.shell = LabFiles(Path.cwd()), Shell.start()
        self.names = [n for n, each in self.files.exercises.items() if each["kind"] != "written"]
        in_code = defined_in_code(notebook.cells)
        # As at grading, a lab's cell keeps its type. IDs may be absent, or pasted twice.
        self.cells = [
            NotebookNode(cell | {"id": str(number), "cell_type": "code"})
            for number, cell in enumerate(notebook.cells)
            if marking(cell).get("cell_type", cell.get("cell_type")) == "code"
            and cell["source"].strip()
            and (cell.get("cell_type") == "code" or marking(cell).get("grade_id") not in in_code)
        ]
        self.run = Run(self.cells, self.names)
        self.moments = Moments(self.shell.user_ns)

    def verdicts(self) -> dict[str, Verdict]:
        self._run_cells()
        return {name: self._judge(name) for name in self.names}

    @contextmanager
    def _step(self, what: str) -> Iterator[None]:
        """Leave word of it, in case Python dies, and interrupt it if it takes too long."""
        self.found.write_text(json.dumps({"step": what}))
        timer = threading.Timer(self.seconds, _thread.interrupt_main)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _run_cells(self) -> None:
        unchecked = set(self.names) - set(map(checked_exercise, self.cells))
        for cell in self.cells:
            if (answer := marking(cell).get("grade_id")) in self.names:
                self.moments.remember(above(answer))
            if name := checked_exercise(cell):
                self.moments.remember(name)
            elif source := self.run.source(cell):
                first_line = cell.source.strip().splitlines()[0][:60]
                with self._step(f"the cell that begins `{first_line}`"):
                    self.run.errors[cell.id] = self.shell.run(source, most_bytes=0)["reasons"]
                if answer in self.names:
                    self.moments.remember(below(answer))
                # Grading puts a check that was edited or deleted back, below its answer.
                if answer in unchecked:
                    self.moments.remember(answer)
        for moment in [END, *(name for name in self.names if name not in self.moments.kept)]:
            self.moments.remember(moment)

    def _judge(self, name: str) -> Verdict:
        is_choice = self.files.exercises[name]["kind"] == "choice"
        versions = partial(self.moments.versions, name)
        found = counted(name, is_choice, partial(self._judge_at, name), versions)
        # Without the key, either of two different letters could be the right one.
        unsure = isinstance(found.verdict, Letters) and set(found.rivals) - {found.verdict}
        if found.in_doubt or unsure:
            return Verdict(Outcome.MALFORMED, f"It {TWO_LETTERS}. Keep one.")
        return self.run.with_syntax_error(name, found.verdict)

    def _judge_at(self, name: str, moment: str) -> Verdict:
        self.moments.go_back(moment)
        if name not in self.shell.user_ns:
            lack = (
                f"Nothing is named `{name}`. Look for a slip in its name, or an error in its cell."
            )
            return Verdict(Outcome.NOT_ATTEMPTED, lack)
        try:
            with self._step(f"the check of `{name}`"):
                verdict = student.judged(self.files, name, self.shell.user_ns[name])
        except KeyboardInterrupt:
            return Verdict(Outcome.MALFORMED, f"It ran for more than {self.seconds:g} seconds.")
        return Letters(Outcome.RIGHT, verdict) if isinstance(verdict, str) else verdict


def _remark(verdict: Verdict) -> str:
    if isinstance(verdict, Letters):
        return f"Answered {verdict.message}. Whether that is right is told at grading."
    if verdict.passed:
        return "Right."
    text = repr(verdict).split("\n\n")[0]
    if verdict.error and (raised := re.search(rf"^{verdict.error}: .*", repr(verdict), re.M)):
        text = f"Your code raised `{raised[0].replace('`', '')[:LONGEST_REMARK]}`"
    elif len(text) > LONGEST_REMARK:
        text = f"{text[:LONGEST_REMARK].rsplit(' ', 1)[0]} …"
    return " ".join(text.split())


def main(notebook: str, found: str, seconds: str) -> None:
    rehearsal = Rehearsal(Notebook.read(Path(notebook)), Path(found), float(seconds))
    student.check = rehearsal.moments.offer
    verdicts = rehearsal.verdicts()
    told = {
        "outcomes": {
            n: ANSWERED if isinstance(v, Letters) else v.outcome for n, v in verdicts.items()
        },
        "remarks": {name: _remark(verdict) for name, verdict in verdicts.items()},
    }
    Path(found).write_text(json.dumps(told))


if __name__ == "__main__":
    main(*sys.argv[1:])
