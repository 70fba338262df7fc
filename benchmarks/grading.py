"""Time `missinglab grade` beside serial `nbgrader autograde`, on the same generated class.

Run `python -m benchmarks.grading`, and see `--help`. The stock routes use nbgrader's own
preprocessors and kernels, with test cells that judge on the same public and held-out data. Every
model is drawn from the second set of answers, and both routes have the grader's compiler settings.
Before the timing, each route's compile cache is warmed, and afterwards the marks are compared.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import nbformat
import psutil
from nbgrader.api import Gradebook

from benchmarks.corpus import answers
from benchmarks.report import print_table
from missinglab.checking import serialise
from missinglab.classroom.authoring.demo import write_class
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.course import layout
from missinglab.classroom.course.lab import checked_exercise, find_lab, is_look
from missinglab.classroom.course.limits import Limits
from missinglab.classroom.grading.running.remote import COMPILER_SETTINGS, PYTENSOR_FLAGS
from missinglab.classroom.lms.collect import collect

ROUTES = {
    "stock": "Stock nbgrader, every check samples",
    "exact": "Stock, with exact checks",
    "no-looks": "Stock, exact, `look` cells not run",
    "one-worker": "`missinglab grade`, one worker",
    "ours": "`missinglab grade`",
}
SETTINGS = os.environ | COMPILER_SETTINGS | {"PYTENSOR_FLAGS": PYTENSOR_FLAGS}
STOCK_CONFIG = "c = get_config()\nc.Execute.timeout = 900\n"
STOCK_TEST = """\
from pathlib import Path
from missinglab.checking import judge, serialise, witness

_exercise = serialise.loads(Path("exercises.json").read_text())["{name}"]
_answer = witness.Witness({name})
if _exercise["kind"] == "choice":
    assert judge.judge_choice(_exercise, _exercise["key"], _answer)
else:
    assert judge.judge(_exercise, _exercise["cases"] + _exercise["held_out"], _answer, {exact})"""


def prepare(folder: Path, route: str, lab_name: str, size: int, seed: int) -> list[str]:
    """Lay out a course with the class in `submitted/`, and return the command that grades it."""
    layout.init(folder, "instructor")
    rubric = Rubric.of(lab := find_lab(folder, lab_name))
    pools: dict[str, list[str]] = {}
    for answer in answers("second"):
        if answer.lab.name == lab.name:
            pools.setdefault(answer.exercise, []).append(answer.source)
    write_class(rubric, size, folder / "class.zip", seed, pools)
    collect(rubric, folder / "class.zip", Limits())
    if route in ("ours", "one-worker"):
        return ["missinglab", "grade", lab.name, *["--workers", "1"] * (route == "one-worker")]

    (folder / "nbgrader_config.py").write_text(STOCK_CONFIG)
    (lab.source / "exercises.json").write_text(serialise.dumps(rubric.exercises))
    for path in [lab.source / lab.notebook, *folder.glob("submitted/*/*/*.ipynb")]:
        notebook = nbformat.read(path, as_version=4)
        for cell in notebook.cells:
            if name := checked_exercise(cell):
                cell.source = STOCK_TEST.format(name=name, exact=route != "stock")
            elif route == "no-looks" and is_look(cell):
                cell.source = ""
        nbformat.write(notebook, path)
    command = ["nbgrader", "generate_assignment", lab.name, "--force"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return ["nbgrader", "autograde", lab.name]


def measure(route: str, lab: str, size: int, seed: int) -> tuple[float, int, dict]:
    """Seconds, the grading process's own peak memory in MB, and every automatic mark."""
    folder = Path(tempfile.mkdtemp())
    command = prepare(folder, route, lab, size, seed)
    started, peak = time.perf_counter(), 0
    with (folder / "log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log, env=SETTINGS)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.1)
    took = time.perf_counter() - started
    if process.returncode:
        raise RuntimeError(f"Grading failed. See {folder / 'log'}")
    with Gradebook(f"sqlite:///{folder / 'gradebook.db'}") as gradebook:
        marks = {
            (submission.student_id, grade.name): grade.auto_score
            for submission in gradebook.assignment_submissions(command[2])
            for grade in submission.notebooks[0].grades
        }
    shutil.rmtree(folder)
    return took, peak // 2**20, marks


def rows(routes: list[str], lab: str, size: int, seed: int) -> Iterator[list[Any]]:
    for route in {"stock", "ours"}.intersection(routes):
        measure(route, lab, 1, seed)
    first: tuple[float, dict] | None = None
    for route in routes:
        took, memory, marks = measure(route, lab, size, seed)
        first = first or (took, marks)
        same = "yes" if marks == first[1] else dict(marks.items() ^ first[1].items())
        yield [ROUTES[route], f"{took:.0f}", took / size, f"{first[0] / took:.1f}×", same, memory]


@click.command()
@click.argument("routes", nargs=-1, type=click.Choice(list(ROUTES)))
@click.option("--lab", default="03", show_default=True)
@click.option("--size", default=40, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(routes: tuple[str, ...], lab: str, size: int, seed: int) -> None:
    """Time ROUTES, or all of them, and compare each with the first."""
    headings = ["Route", "Seconds", "A submission", "Speed", "Same marks", "Grader's memory (MB)"]
    print_table(headings, rows(list(routes or ROUTES), lab, size, seed))


if __name__ == "__main__":
    main()
