"""A manual mark or comment goes when its answer goes, and returns if its answer returns.

nbgrader's tables hold those for the present answers, which the formgrader edits. At each regrading
they are put by under the digests of those answers, and any for the new answers are taken out.
"""

from typing import Any

from nbgrader.api import SubmittedNotebook

from missinglab.checking.verdict import Outcome
from missinglab.classroom.grading.results import Result

ByHand = dict[str, dict[str, dict[str, Any]]]


def put_by(notebook: SubmittedNotebook, result: Result) -> ByHand:
    """All that a person has given to this student, for the present answers and earlier ones."""
    now: dict[str, dict[str, Any]] = {name: {} for name in result.answers}
    for grade in (each for each in notebook.grades if each.name in now):
        if grade.manual_score is not None or grade.extra_credit is not None:
            now[grade.name] = {"score": grade.manual_score, "extra": grade.extra_credit}
            before = result.by_hand.get(grade.name, {}).get(result.answers[grade.name], {})
            # What the marker had before them is unchanged by a fault, or by an open conflict.
            unseen = grade.needs_manual_grade or (result.fault and grade.auto_score is None)
            seen = [grade.auto_score, result.points.get(grade.name)]
            stands = unseen and before.get("score") == grade.manual_score
            now[grade.name]["seen"] = before.get("seen", seen) if stands else seen
            now[grade.name]["documents"] = before.get("documents") if stands else result.documents
    for comment in notebook.comments:
        if comment.manual_comment and comment.name in now:
            now[comment.name]["comment"] = comment.manual_comment
    by_hand = {name: dict(given) for name, given in result.by_hand.items()}
    for name, given in now.items():
        by_hand.setdefault(name, {})[result.answers[name]] = given
    kept = {n: {a: given for a, given in each.items() if given} for n, each in by_hand.items()}
    return {name: given for name, given in kept.items() if given}


def take_out(notebook: SubmittedNotebook, result: Result) -> None:
    """Give the result's marks, and what a person gave for these very answers."""
    for grade in notebook.grades:
        given = _given(result, grade.name)
        grade.auto_score = result.marks.get(grade.name, {}).get("score")
        grade.manual_score, grade.extra_credit = given.get("score"), given.get("extra")
        if grade.manual_score is None:
            grade.needs_manual_grade = grade.auto_score is None
        else:
            score, points = given["seen"]
            check_changed = grade.auto_score not in (None, score, grade.manual_score)
            grade.needs_manual_grade = (
                check_changed
                or points != result.points[grade.name]
                or documents_changed(result, grade.name)
            )
    for comment in notebook.comments:
        comment.manual_comment = _given(result, comment.name).get("comment")
        blank = result.marks.get(comment.name, {}).get("outcome") == Outcome.NOT_ATTEMPTED
        comment.auto_comment = "No response." if blank else None


def _given(result: Result, name: str) -> dict[str, Any]:
    return result.by_hand.get(name, {}).get(result.answers.get(name, ""), {})


def documents_changed(result: Result, name: str) -> bool:
    """Only the marker can tell whether a written answer, such as "See the PDF", rested on them."""
    is_written = result.marks.get(name, {}).get("outcome") == "written"
    return is_written and _given(result, name).get("documents") not in (None, result.documents)


def gone(result: Result) -> list[str]:
    """The cells that were marked or commented on for an earlier answer, and not for this one."""
    return [name for name, given in result.by_hand.items() if result.answers.get(name) not in given]
