"""One page on the class: its mistakes, its marks, and who needs attention."""

from collections import Counter
from pathlib import Path
from typing import Any

from missinglab.checking import store
from missinglab.checking.verdict import Outcome
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.grading.pages import render
from missinglab.classroom.grading.statuses import UNMARKED, StudentMarks

STRUGGLING = 0.5


def write_report(rubric: Rubric, everyone: list[StudentMarks]) -> Path:
    everyone = [each for each in everyone if not each.is_test_student]
    examined = [each for each in everyone if each.result.marks.keys() >= rubric.points.keys()]
    automatic = [name for name in rubric.points if rubric.titles[name] in rubric.exercises]
    code = [n for n in automatic if rubric.exercises[rubric.titles[n]]["kind"] != "choice"]
    possible = sum(rubric.points[name] for name in automatic)
    judged = [each for each in examined if None not in map(each.scores.get, automatic)]
    earned = [(each, sum(each.scores[name] or 0 for name in automatic)) for each in judged]
    page = render(
        "report.html",
        rubric=rubric,
        everyone=everyone,
        examined=len(examined),
        statuses=Counter(each.status for each in everyone),
        unmarked=[each.name for each in everyone if each.status == UNMARKED],
        exercises=[_exercise(name, rubric, examined) for name in rubric.points],
        mistakes=_mistakes(rubric, examined),
        as_published=[
            each.name
            for each in examined
            if code and all(each.result.marks[name].get("as_published") for name in code)
        ],
        struggling=[(each, score) for each, score in earned if score < STRUGGLING * possible],
        possible=possible,
        outcomes=list(Outcome),
    )
    store.write_whole(path := rubric.lab.root / "reports" / f"{rubric.lab.name}.html", page)
    return path


def _exercise(name: str, rubric: Rubric, examined: list[StudentMarks]) -> dict[str, Any]:
    scores = [score for each in examined if (score := each.scores.get(name)) is not None]
    return {
        "title": rubric.titles[name],
        "points": rubric.points[name],
        "mean": sum(scores) / len(scores) if scores else None,
        "unmarked": len(examined) - len(scores),
        "outcomes": Counter(each.result.marks[name]["outcome"] for each in examined),
    }


def _mistakes(rubric: Rubric, examined: list[StudentMarks]) -> list[dict[str, Any]]:
    made: dict[tuple[str, str], list[str]] = {}
    for each in examined:
        for name, title in rubric.titles.items():
            mark = each.result.marks[name]
            if not mark.get("doubt") and (mistake := mark.get("mistake") or mark.get("diagnosis")):
                made.setdefault((title, mistake), []).append(each.name)
    rows = []
    for (title, mistake), who in sorted(made.items(), key=lambda item: -len(item[1])):
        exercise = rubric.exercises[title]
        options = exercise["key"].get("options", {})
        reasons = exercise.get("mistakes", {f"option {o}": why for o, why in options.items()})
        why = reasons.get(mistake, "The checker showed each of them where their answer departs.")
        rows.append(
            {"title": title, "name": mistake, "who": who, "why": why, "see": exercise["see"]}
        )
    return rows
