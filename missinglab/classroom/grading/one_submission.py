"""Grade one submission, from its files to a graded notebook and a result. Nothing is written."""

import base64
import copy
import re
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output

from missinglab.checking import serialise
from missinglab.checking.verdict import Outcome, Verdict
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.course import sanitise
from missinglab.classroom.course.lab import Cell, is_written_answer, marking
from missinglab.classroom.course.limits import Limits
from missinglab.classroom.grading.answer_digests import (
    answer_digests,
    documents_digest,
    left_blank,
    written_parts,
)
from missinglab.classroom.grading.evidence import saw_it_pass
from missinglab.classroom.grading.examination import Examination, Finding
from missinglab.classroom.grading.likeness import same_code
from missinglab.classroom.grading.repair import (
    MOST_CELLS,
    Repair,
    added_by_student,
    original_markdown,
)
from missinglab.classroom.grading.results import Result, conditions_digest, inputs_digest
from missinglab.classroom.grading.rules import NO_EVIDENCE
from missinglab.classroom.grading.running.remote import Server
from missinglab.classroom.lms.submission import (
    TRUSTED_FILES,
    Submission,
    Ungradable,
    contents_digest,
    read_submission,
)

_drawing = Lock()


def autograde(
    folders: Sequence[Path], rubric: Rubric, server: Server, limits: Limits
) -> tuple[Result, bytes]:
    result = Result(inputs_digest(folders, rubric), conditions_digest(limits), points=rubric.points)
    notebook = copy.deepcopy(rubric.blank)
    # Marks given by hand for a notebook that cannot be read are given for these very files.
    result.answers = as_a_whole(folders, rubric)
    try:
        submission = read_submission(folders, rubric, limits)
        if len(submission.cells) > MOST_CELLS:
            raise Ungradable(f"The notebook has more than {MOST_CELLS} cells. Ask for it again.")
        repair = Repair(submission, rubric, limits)
        notebook, result.notes = repair.notebook, submission.notes + repair.notes
        result.answers = answer_digests(notebook, rubric, submission.alongside)
        result.documents = documents_digest([submission.alongside[n] for n in repair.documents])
        examination = Examination(notebook, submission.alongside, rubric, server, limits)
        result.alerts = examination.alerts
        _mark(notebook, examination.findings(), submission, rubric, result)
        lost = [rubric.titles[n] for n, mark in result.marks.items() if _lost(mark)]
        if repair.earlier_release and lost:
            result.alerts.append(
                "This was done on an earlier release of the lab. "
                f"Check that 0 is fair for {', '.join(lost)}."
            )
    except Ungradable as problem:
        result.problem, result.marks = str(problem), {}
        notebook.cells.insert(0, new_markdown_cell(sanitise.html(result.problem), id="problem"))
        notebook.cells[0].metadata["missinglab"] = {"markdown": result.problem, "edited": False}
    except Exception as error:
        # Whatever happens to one notebook, the rest of the class is still graded.
        cause = str(error) if isinstance(error, OSError) else repr(error)
        result.fault, result.marks = f"Grading failed: {cause:.300}.", {}
    notebook.metadata["missinglab"] = {"inputs": result.inputs}
    return result, (nbformat.writes(notebook) + "\n").encode(errors="replace")


def as_a_whole(folders: Sequence[Path], rubric: Rubric) -> dict[str, str]:
    names = [marking(cell)["grade_id"] for cell in rubric.blank.cells if marking(cell)]
    files = [each for each in contents_digest(folders) if each[0] not in TRUSTED_FILES]
    return dict.fromkeys(names, serialise.digest(files))


def _lost(mark: dict[str, Any]) -> bool:
    return mark["score"] == 0 and "error" in mark


def _mark(
    notebook: NotebookNode,
    findings: dict[str, Finding],
    submission: Submission,
    rubric: Rubric,
    result: Result,
) -> None:
    cells = {marking(cell).get("grade_id"): cell for cell in notebook.cells}
    faults: dict[str, list[str]] = {}
    for name, points in rubric.points.items():
        if is_written_answer(cells[name]):
            written = bool(written_parts(notebook, cells[name], rubric))
            outcome = "written" if written else Outcome.NOT_ATTEMPTED
            result.marks[name] = {"score": None if written else 0.0, "outcome": outcome}
            if written and left_blank(cells[name], rubric):
                result.marks[name]["doubt"] = "is blank, but may be in another cell or a file"
            continue
        finding = findings[exercise := rubric.titles[name]]
        verdict, doubt, key = finding.verdict, finding.doubt, rubric.exercises[exercise]["key"]
        if finding.fault:
            faults.setdefault(finding.fault, []).append(exercise)
        elif verdict.outcome is Outcome.NOT_CONVERGED:
            doubt = "did not converge"
        elif not (doubt or verdict.passed) and saw_it_pass(submission.cells, exercise, key):
            doubt = "was right in the notebook as they saved it, but not at grading"
        elif verdict.outcome in NO_EVIDENCE and _tried_a_letter(notebook, cells[exercise], rubric):
            doubt = "is not a letter in quotes, but they wrote something for it"
        cells[name].outputs = _shown(verdict)
        if doubt or finding.fault:
            # A fault's own words could hold held-out values.
            why = "it could not be judged" if finding.fault else f"it {doubt}"
            cells[name].outputs.append(new_output("stream", text=f"No automatic mark: {why}."))
        result.marks[name] = {
            "score": None if doubt or finding.fault else points * verdict.passed,
            "outcome": "not judged" if finding.fault else verdict.outcome,
            "doubt": doubt,
            "mistake": verdict.mistake,
            "diagnosis": None if verdict.passed else verdict.diagnosis,
            "error": verdict.error,
            "as_published": same_code(cells[exercise].source, key["source"]),
        }
    result.fault = " ".join(f"No mark for {', '.join(n)}: {why}." for why, n in faults.items())


def _tried_a_letter(notebook: NotebookNode, stub: Cell, rubric: Rubric) -> bool:
    """Without its quotes, in a comment or in the next cell, a person can still read it."""
    exercise = rubric.exercises[marking(stub)["grade_id"]]
    if exercise["kind"] != "choice":
        return False
    following = notebook.cells[notebook.cells.index(stub) + 1 :][:2]
    remarks = [cell for cell in following if added_by_student(cell) and cell.cell_type != "code"]
    words = re.findall(r"\w+", " ".join(map(original_markdown, [stub, *remarks])).lower())
    return any(set(word) <= set(exercise["letters"]) for word in words)


def _shown(verdict: Verdict) -> list[NotebookNode]:
    text = {"text/html": sanitise.html(verdict._repr_markdown_()), "text/plain": repr(verdict)}
    outputs = [new_output("display_data", text)]
    if verdict.miss is not None:
        from missinglab.checking.figure import miss_png

        with _drawing:
            png = base64.b64encode(miss_png(verdict.miss)).decode()
        outputs.append(new_output("display_data", {"image/png": png}))
    # To nbgrader, a test cell without an error has passed.
    return outputs + [sanitise.error("This check did not pass.")] * (not verdict.passed)
