"""A real kernel that is out of step with its notebook, and the saved notebook judged afresh."""

import json
import os
import shutil

import pytest
from jupyter_client.manager import start_new_kernel

from missinglab.checking.whereabouts import LabFiles, Notebook
from missinglab.classroom.course import layout
from missinglab.classroom.course.last_cell import rehearse
from missinglab.classroom.course.points import Points, State
from tests.classes import (
    AUTOGRADED,
    TOY_COURSE,
    ZEROS,
    cell_named,
    exported,
    hand_in,
    marks,
    run,
    solved,
    with_cell,
)

LEANS_ON_NUMPY = 'def observed_mean(fish):\n    return np.nanmean(fish["length"])'


@pytest.fixture
def lab(tmp_path):
    folder = shutil.copytree(TOY_COURSE / "release" / "toy", tmp_path / "mine" / "release" / "toy")
    (tmp_path / "mine" / layout.CONFIG).write_bytes(layout.LEARNERS_CONFIG)
    return folder


def save(lab, notebook):
    (lab / "toy.ipynb").write_text(json.dumps(notebook))
    return Notebook.read(lab / "toy.ipynb")


@pytest.fixture
def kernel(lab):
    """Runs a source as JupyterLab would run the cell of that ID, and returns what it shows."""
    environment = os.environ | {"JPY_SESSION_NAME": str(lab / "toy.ipynb")}
    # It starts in another folder, as after the notebook was moved there and back.
    manager, client = start_new_kernel(startup_timeout=300, cwd=lab.parent, env=environment)

    def execute(source, cell=None):
        message = client.session.msg("execute_request", {"code": source, "silent": False})
        message["metadata"] = {"cellId": cell} if cell else {}
        message["content"]["stop_on_error"] = False
        client.shell_channel.send(message)
        shown = []
        while True:
            reply = client.get_iopub_msg(timeout=300)
            content = reply["content"]
            shown += [*content.get("traceback", []), content.get("data", {}).get("text/markdown")]
            if content.get("execution_state") == "idle" and reply["parent_header"].get(
                "msg_id"
            ) == message.get("msg_id"):
                return "\n".join(filter(None, shown))

    yield execute
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_kernel_out_of_step_says_what_to_run(lab, toy, kernel):
    save(lab, solved(toy, observed_mean=LEANS_ON_NUMPY))
    LabFiles(lab).record({"observed_mean": "right"})

    def check(name="observed_mean"):
        return kernel(f'from missinglab import check\n\ncheck("{name}", {name})', f"check-{name}")

    said = check()
    assert said.index("`import numpy as np`") < said.index("`def observed_mean(fish):`")
    assert "Traceback" not in said
    kernel(LEANS_ON_NUMPY, "observed_mean")
    said = check()
    assert "Not checked" in said and "`import numpy as np`" in said and "raised" not in said
    assert "`from missinglab import hint" in kernel("solution('reflection')")
    assert LabFiles(lab).outcomes == {"observed_mean": "right"}
    kernel("import numpy as np")
    assert "Right." in check()

    kernel(LEANS_ON_NUMPY.replace("observed", "obsreved"), "observed_mean")
    assert "You have `obsreved_mean`" in check()
    kernel(LEANS_ON_NUMPY.replace("):", ")"), "observed_mean")
    assert "stopped with an error" in check()
    kernel(ZEROS, "a cell of my own")
    assert "Not yet." in check() and "Hint 1" in kernel("hint(observed_mean)")

    kernel('mechanism = "a"', "mechanism")
    assert "Answered" in check("mechanism") and "Hint 1" in kernel("hint(mechanism)")
    assert "Traceback" in kernel("mechanism = b", "mechanism")
    assert "stopped with an error" in check("mechanism")


@pytest.mark.slow
def test_a_rehearsal_gives_the_marks_that_grading_gives(lab, toy, course):
    shutil.copy(TOY_COURSE / "source" / "toy" / "answers.json", lab)
    right = toy.exercises["observed_mean"]["key"]["source"]
    notebooks = {
        "mended below": with_cell(
            solved(toy, observed_mean=ZEROS, mechanism='mechanism = "a"'),
            f'{right}\nmechanism = "b"',
            place=99,
        ),
        "leans on a look": solved(
            toy, observed_mean=f"import absent\n{right} * UNIT", share_draws="def share_draw(): 0"
        ),
    }
    renamed = solved(
        toy,
        observed_mean=right.replace("observed_mean", "mine") + " * SCALE",
        length_model="def length_model(fish:",
        mechanism='mechanism = "(B)"',
    )
    edited = cell_named(renamed, "check_observed_mean")
    edited["source"] = edited["source"].replace(", observed_mean", ", mine")
    notebooks["renamed"] = with_cell(
        with_cell(renamed, "SCALE = UNIT", place=4), "mechanism = 'b'", place=99
    )
    for name, notebook in notebooks.items():
        hand_in(course, name, notebook)
    run(course, "missinglab", "grade", "toy")
    for name, notebook in notebooks.items():
        points = rehearse(LabFiles(lab), save(lab, notebook))
        earned = {item.name: item.points for item in points.where(State.EARNED)}
        assert [earned.get(each, 0) for each in AUTOGRADED] == [
            mark or 0 for mark in marks(exported(course)[name])
        ]
        assert 0 < len(earned) < len(AUTOGRADED)
    assert set(earned) == {"observed_mean", "share_draws", "mechanism"}
    assert "SyntaxError" in next(i.remark for i in points.items if i.name == "length_model")


def test_without_the_key_two_letters_are_pointed_out(lab, toy):
    notebook = {"cells": [cell_named(solved(toy), "mechanism")]}
    points = rehearse(LabFiles(lab), save(lab, with_cell(notebook, "mechanism = 'a'", place=99)))
    assert "given twice" in next(i.remark for i in points.items if i.name == "mechanism")


def test_a_notebook_without_metadata_is_not_told_that_it_has_no_points(lab, toy):
    notebook = solved(toy)
    for cell in notebook["cells"]:
        cell["metadata"] = {}
    points = Points.of(LabFiles(lab), save(lab, notebook), {"observed_mean": "right"})
    assert points.summary().startswith("1 of 5 answers are right")


def test_a_rehearsal_needs_nothing_that_a_handout_leaves_out(lab):
    code = "import sys, missinglab.classroom.rehearsal; print(*sys.modules)"
    graders = {"chardet", "clevercsv", "latex2mathml", "nh3", "py_landlock", "pyseccomp"}
    assert not graders & set(run(lab, "python", "-c", code).split())


@pytest.mark.slow
def test_validate_tells_the_truth_about_letters_copies_and_lectures(lab, toy):
    def validate():
        return run(lab.parent.parent, "nbgrader", "validate", "release/toy/toy.ipynb")

    notebook = solved(toy, reflection="Gaps cost precision.")
    notebook["cells"].insert(5, cell_named(notebook, "observed_mean") | {"id": "pasted"})
    save(lab, notebook)
    said = validate()
    assert "7 of 10 points earned, 3 to be judged at grading" in said and "Success" not in said
    shutil.copy(TOY_COURSE / "source" / "toy" / "answers.json", lab)
    assert "Success" in validate()
    save(lab, {"cells": [{"cell_type": "markdown", "source": "A lecture", "metadata": {}}]})
    assert "is not a lab" in validate()


@pytest.mark.slow
def test_an_endless_answer_is_stopped_and_a_fatal_one_is_named(lab, toy):
    endless = solved(toy, observed_mean="def observed_mean(fish):\n    while True: pass")
    # The time limit is short, so nothing else may be slow.
    endless["cells"] = [cell_named(endless, name) for name in ("observed_mean", "mechanism")]
    remarks = {i.name: i.remark for i in rehearse(LabFiles(lab), save(lab, endless), 2).items}
    assert "more than 2 seconds" in remarks["observed_mean"] and "Answered" in remarks["mechanism"]
    with pytest.raises(ValueError, match="ended while running the cell that begins `import os`"):
        rehearse(LabFiles(lab), save(lab, with_cell(endless, "import os\nos._exit(1)")))
