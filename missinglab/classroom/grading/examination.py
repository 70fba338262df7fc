"""Run a repaired notebook, and judge its answers from outside the kernel."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from nbformat import NotebookNode

from missinglab.checking.judge import judge, judge_choice
from missinglab.checking.verdict import Outcome, Unusable, Verdict
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.course import sanitise
from missinglab.classroom.course.lab import Cell, checked_exercise, marking, without_magics
from missinglab.classroom.course.limits import MEGABYTE, Limits
from missinglab.classroom.grading.code_names import FILE_NAME, UNPARSABLE
from missinglab.classroom.grading.evidence import FULL_DISK, hindrance
from missinglab.classroom.grading.rules import TWO_LETTERS, Run, counted
from missinglab.classroom.grading.running.moments import END, above, below
from missinglab.classroom.grading.running.remote import KernelClient, Server, Stopped
from missinglab.classroom.lms.submission import Ungradable

MOST_KERNELS = 25
UNJUDGED = Verdict(Outcome.MALFORMED, "The fault is not yours, and it will be tried again.")


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    doubt: str = ""
    """Why a person must give the mark."""
    fault: str = ""
    """What kept the grader from giving it. The next run tries again."""


class Examination:
    """Cells get their outputs in place. `alerts` is what the instructor should look into."""

    def __init__(
        self,
        notebook: NotebookNode,
        alongside: dict[str, bytes],
        rubric: Rubric,
        server: Server,
        limits: Limits,
    ):
        self.cells, self.rubric, self.server, self.limits = notebook.cells, rubric, server, limits
        self.files, self.run = alongside | rubric.files, Run(notebook.cells, rubric.exercises)
        self.alerts: list[str] = []
        self.sources = {
            cell.id: self.run.source(cell) for cell in self.cells if cell.cell_type == "code"
        }
        self.stopped: set[str] = set()
        self.moments = {name: name for name in rubric.exercises}
        self.kernel: KernelClient | None = None
        self.kernels, self.seconds = 0, 0.0
        self.bytes_left = limits.notebook_mb * MEGABYTE
        self.recording, self.disk_was_full = True, False

    def findings(self) -> dict[str, Finding]:
        try:
            found = {name: self._guarded(name, self._public) for name in self.moments}
            # From here on a kernel sees held-out data, so nothing that it prints or says is kept.
            self.recording = False
            for name, first in found.items():
                if first.verdict.passed and self.rubric.exercises[name]["held_out"]:
                    if (last := self._guarded(name, self._held_out)).verdict.passed:
                        continue
                    near = "differs a little from the reference, and only held-out data shows it"
                    found[name] = replace(last, doubt=near) if first.verdict.diagnosis else last
            return found
        finally:
            self._close()

    def _public(self, name: str, kernel: KernelClient) -> Finding:
        exercise = self.rubric.exercises[name]

        def at(moment: str) -> Verdict:
            kernel.do("take", name=name, moment=moment)
            if exercise["kind"] == "choice":
                return judge_choice(exercise, exercise["key"], kernel)
            return judge(exercise, exercise["cases"], kernel)

        def versions(moments: list[str]) -> list[str]:
            return kernel.do("versions", name=name, moments=moments)

        found = counted(name, exercise["kind"] == "choice", at, versions)
        self.moments[name] = found.moment
        doubt = TWO_LETTERS if found.in_doubt else ""
        return Finding(self.run.with_syntax_error(name, found.verdict), doubt)

    def _held_out(self, name: str, kernel: KernelClient) -> Finding:
        kernel.do("take", name=name, moment=self.moments[name])
        exercise = self.rubric.exercises[name]
        return Finding(judge(exercise, exercise["held_out"], kernel))

    def _hindrance(self, name: str, verdict: Verdict, errors: list[str]) -> str:
        """Why an answer failed, if the cause was the grader's, or cost it a name that it uses."""
        if self.disk_was_full:
            return FULL_DISK
        lacking = self.run.lacking(name, verdict, errors)
        if verdict.outcome is Outcome.NOT_ATTEMPTED and "NotImplemented" not in verdict.message:
            lacking.add(name)
        causes = [
            error
            for cell in self.run.code.cells
            if self.run.code.names[cell.id].bound & lacking
            for error in self.run.errors.get(cell.id, [])
        ]
        return hindrance([*errors, *causes])

    def _guarded(self, name: str, examine: Callable[[str, KernelClient], Finding]) -> Finding:
        kernel, stopped = self._ready(), ""
        kernel.errors.clear()
        try:
            finding = examine(name, kernel)
        except (Stopped, Unusable) as stop:
            stopped = str(stop) if isinstance(stop, Stopped) else "interfered with the checker"
            finding = Finding(Verdict(Outcome.MALFORMED, f"It {stopped}.", error="Stopped"))
            self._close()
        except Exception as error:
            self._close()
            return Finding(UNJUDGED, fault=f"the checker failed ({error!r:.300})")
        self.disk_was_full |= kernel.disk_was_full
        if not finding.verdict.passed and (
            cause := self._hindrance(name, finding.verdict, kernel.errors)
        ):
            return Finding(finding.verdict, fault=cause)
        if stopped:
            self.alerts.append(f"The answer {name} {stopped}. Check that its mark is fair.")
        return finding

    def _ready(self) -> KernelClient:
        """A kernel that has run the notebook. After a death, a new one starts from the top."""
        while self.kernel is None:
            self.kernels += 1
            self.kernel = KernelClient(self.server, self.files, self.limits)
            for number, cell in enumerate(self.cells, 1):
                try:
                    self._require_time(self.kernel)
                    self._run(cell, self.kernel)
                    if cell is self.cells[-1]:
                        self.kernel.do("remember", moment=END)
                except (Stopped, Unusable) as stop:
                    self._set_aside(
                        cell, number, str(stop) if isinstance(stop, Stopped) else "failed"
                    )
                    self._close()
                    break
        self._require_time(self.kernel)
        return self.kernel

    def _require_time(self, kernel: KernelClient) -> None:
        if self.seconds + kernel.seconds > self.limits.submission_seconds:
            cause = f"ran for more than {self.limits.submission_seconds:g} seconds in all"
        elif self.kernels > MOST_KERNELS:
            cause = f"ended its kernel {MOST_KERNELS} times"
        else:
            return
        raise Ungradable(f"The notebook {cause}. Mend it or raise the limit, and grade again.")

    def _run(self, cell: Cell, kernel: KernelClient) -> None:
        if (answer := marking(cell).get("grade_id")) in self.moments:
            kernel.do("remember", moment=above(answer))
        if name := checked_exercise(cell):
            kernel.do("remember", moment=name)
        elif self.sources.get(cell.id, "").strip():
            most_bytes = int(min(self.limits.output_mb * MEGABYTE, max(self.bytes_left, 0)))
            ran = kernel.do("run", source=self.sources[cell.id], most_bytes=most_bytes)
            # A cell that builds on a skipped one keeps the outputs that the student saw.
            lacked = "NameError" in sanitise.part(ran, "errors", list) and bool(self.run.skipped)
            reasons = [str(each) for each in sanitise.part(ran, "reasons", list)]
            self.disk_was_full |= hindrance(reasons) == FULL_DISK
            if self.recording:
                self.run.errors[cell.id] = reasons
            if self.recording and self.sources[cell.id] == cell.source and not lacked:
                outputs, cut = sanitise.part(ran, "outputs", list), sanitise.part(ran, "cut", bool)
                cell.outputs = sanitise.outputs(outputs, most_bytes, cut)
                self.bytes_left -= len(str(cell.outputs))
        if answer in self.moments:
            kernel.do("remember", moment=below(answer))

    def _set_aside(self, cell: Cell, number: int, what: str) -> None:
        """Keep the definitions of a cell that killed its kernel; the second time, nothing."""
        if cell.cell_type != "code":
            return
        first = cell.id not in self.stopped
        self.stopped.add(cell.id)
        self.sources[cell.id] = _definitions(self.sources[cell.id]) if first else ""
        if first:
            title = marking(cell).get("grade_id") or f"`{cell.source.strip().splitlines()[0][:60]}`"
            self.alerts.append(f"Cell {number} ({title}) {what}. Only its definitions were used.")
            cell.outputs = [sanitise.error(f"This cell {what}, and was stopped.")]

    def _close(self) -> None:
        if (kernel := self.kernel) is not None:
            self.kernel, self.seconds = None, self.seconds + kernel.seconds
            self.disk_was_full |= kernel.disk_was_full
            kernel.close()


def _definitions(source: str) -> str:
    def defines(node: Any) -> bool:
        if isinstance(node, ast.Assign):
            return not any(isinstance(part, ast.Call) for part in ast.walk(node))
        return isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)

    try:
        tree = ast.parse(without_magics(source), FILE_NAME)
        return "\n".join(ast.unparse(node) for node in tree.body if defines(node))
    except UNPARSABLE:
        return ""
