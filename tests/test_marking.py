"""Manual marks, edits to the lab, and failures that are not the student's."""

import base64
import errno
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from missinglab.classroom.authoring.publish import STRAYS, publish
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.grading import one_submission
from tests.classes import (
    ZEROS,
    cell_named,
    comment_by_hand,
    contents,
    edit_source,
    exported,
    hand_in,
    mark_by_hand,
    marks,
    run,
    solved,
    with_cell,
)
from tests.terms import ByText

PNG = b"\x89PNG, as far as the page can tell"
ENCODED = base64.b64encode(PNG).decode()


def resubmit(term, notebook, **alongside):
    """Each call is a new upload, as Canvas numbers them."""
    term.uploads = getattr(term, "uploads", 0) + 1
    files = {"toy.ipynb": notebook} | {n.replace("_", "."): c for n, c in alongside.items()}
    return term.grade({f"first_1_{term.uploads}_{name}": c for name, c in files.items()})


def graded_notebook(term):
    return (term.course / "autograded/first_1/toy/toy.ipynb").read_text()


@pytest.mark.parametrize(
    "answering",
    [
        lambda term, words: term.solved(reflection=words),
        lambda term, words: with_cell(term.solved(), words, "markdown", 99),
        lambda term, words: with_cell(term.solved(), f"# {words}", "code", 99),
        lambda term, words: with_cell(term.solved(reflection="See below."), words, "markdown", -2),
    ],
    ids=["in its cell", "in their own", "in code further down", "continued"],
)
def test_a_written_mark_goes_and_returns_with_its_answer(term, answering):
    resubmit(term, answering(term, "Precision."))
    assert term.column("status") == {"first": "awaits marking"}
    mark_by_hand(term.course, "first_1", "reflection", 1)
    comment_by_hand(term.course, "first_1", "reflection", "And bias?")
    assert "your mark or comment there is put by" in resubmit(term, answering(term, "And bias."))
    assert term.column("status") == {"first": "awaits marking"}
    assert "And bias?" not in term.page("first_1")
    mark_by_hand(term.course, "first_1", "reflection", 2)
    resubmit(term, b"unreadable")
    resubmit(term, answering(term, "Precision."))
    assert term.column() == {"first": "9"} and "And bias?" in term.page("first_1")


def test_a_mark_goes_when_the_document_that_holds_its_answer_is_rewritten(term):
    resubmit(term, term.solved(), answers_pdf=b"%PDF Precision.")
    mark_by_hand(term.course, "first_1", "reflection", 1)
    resubmit(term, term.solved(observed_mean=ZEROS), answers_pdf=b"%PDF Precision.")
    assert term.column() == {"first": "8"}
    resubmit(term, term.solved(), answers_pdf=b"%PDF Precision, and bias.")
    assert term.column("status") == {"first": "awaits marking"}


@pytest.mark.parametrize("file", ["answers_pdf", "photo_jpg"])
def test_an_earlier_answer_is_looked_at_again_when_a_file_alongside_changes(term, file):
    edit_source(term.course, lambda notebook: with_cell(notebook, "The end.", "markdown", 99))
    notebook = solved(Rubric.of(term.lab), reflection="Siehe Anhang.")
    data = {f"table{number}_csv": b"1" for number in range(25)}
    resubmit(term, notebook, **data, **{file: b"Precision."})
    assert file.replace("_", ".") in graded_notebook(term)
    mark_by_hand(term.course, "first_1", "reflection", 1)
    resubmit(term, notebook, **{f"renamed{file}": b"Precision."})
    assert term.column() == {"first": "9"}

    resubmit(term, notebook, **{file: b"Precision, and bias."})
    for _ in range(2):
        assert term.column("status") == {"first": "marks conflict"}
        assert "files handed in alongside have changed" in term.grade(force=True)
    mark_by_hand(term.course, "first_1", "reflection", 2)
    term.grade(force=True)
    assert term.column() == {"first": "10"}


def test_a_comment_goes_when_the_helper_behind_its_answer_is_corrected(term):
    def using(helper, other="print(1)"):
        notebook = term.solved(observed_mean="def observed_mean(fish):\n    return mean_of(fish)")
        return with_cell(with_cell(notebook, f"def mean_of(fish):\n    return {helper}"), other)

    resubmit(term, using("0"))
    mark_by_hand(term.course, "first_1", "check_observed_mean", 0.5)
    comment_by_hand(term.course, "first_1", "observed_mean", "Not zero.")
    resubmit(term, using("0", "import numpy as np\nfish = 2"))
    assert term.column() == {"first": "7.5"} and "Not zero." in term.page("first_1")
    resubmit(term, using("1"))
    assert term.column() == {"first": "7"} and "Not zero." not in term.page("first_1")


@pytest.mark.parametrize(
    "markdown",
    [
        '<img src="attachment:my plot.png" width="300">',
        '![A plot](attachment:my%20plot.png "Its title")',
        "![A plot][1]\n\n[1]: attachment:my%20plot.png",
        f"<IMG alt='A plot' src='data:image/png;base64,{ENCODED}'/>",
        "![](figures/plot.png)",
        "YOUR ANSWER HERE",
    ],
)
def test_the_marker_sees_a_picture_however_it_was_put_in(term, markdown):
    notebook = term.solved(reflection=markdown)
    cell_named(notebook, "reflection")["attachments"] = {"my plot.png": {"image/png": ENCODED}}
    resubmit(
        term, notebook, **({} if "A plot" in markdown or "<" in markdown else {"plot_png": PNG})
    )
    assert term.column("status") == {"first": "awaits marking"}
    assert graded_notebook(term).count(f'<img src=\\"data:image/png;base64,{ENCODED}') == 1


def test_an_answer_that_may_be_in_a_document_alongside_is_not_a_zero(term):
    resubmit(term, term.solved(), essay_pdf=b"%PDF")
    assert term.column() == {"first": ""} and "essay.pdf" in graded_notebook(term)


def reword(notebook):
    notebook["cells"][0]["source"] = "".join(notebook["cells"][0]["source"]).replace("small", "wee")


@pytest.mark.parametrize("change", [reword, lambda notebook: with_cell(notebook, "", place=99)])
def test_an_edit_that_changes_no_mark_changes_nothing(term, change):
    own = with_cell(term.solved(), "Words.", "markdown", 99)
    term.grade({"blank.ipynb": None, "own.ipynb": own})
    mark_by_hand(term.course, "own", "reflection", 2)
    rows, pages = term.rows(), contents(term.course / "feedback")
    edit_source(term.course, change)
    (term.course / "release/toy/toy.ipynb").unlink()
    assert (term.rows(), contents(term.course / "feedback")) == (rows, pages)
    assert "unchanged: 2" in term.grade()
    term.grade(force=True)
    assert term.rows() == rows


def test_a_mark_given_out_of_other_points_is_a_conflict(term):
    resubmit(term, term.solved(reflection="Words."))
    mark_by_hand(term.course, "first_1", "reflection", 2)
    edit_source(
        term.course,
        lambda nb: cell_named(nb, "reflection")["metadata"]["nbgrader"].update(points=5),
    )
    for _ in range(2):
        term.grade(force=True)
        assert term.column("status") == {"first": "marks conflict"}
    mark_by_hand(term.course, "first_1", "reflection", 2)
    term.grade(force=True)
    assert term.column() == {"first": "10"}


def test_only_another_build_makes_an_edited_opening_cell_an_earlier_release(term):
    notebook = term.solved(observed_mean=ZEROS)
    opening = next(cell for cell in notebook["cells"] if cell["id"] == "missinglab-opening")
    opening["source"] = "".join(opening["source"]) + "\nimport os"
    assert "earlier release" not in resubmit(term, notebook)
    opening["source"] = 'open_lab("toy", build="0123456789ab")'
    assert "earlier release" in resubmit(term, notebook)


def test_an_answer_typed_into_the_note_below_its_cell_awaits_marking(term):
    notebook = term.solved()
    note = next(cell for cell in notebook["cells"] if cell["id"] == "missinglab-written-1")
    note["source"] = "The small fish slip through the net."
    resubmit(term, notebook)
    assert term.column("status") == {"first": "awaits marking"}


def test_work_on_an_earlier_release_is_pointed_out_if_it_lost_marks(term):
    notebook = term.solved(observed_mean=ZEROS)
    cell_named(notebook, "observed_mean")["metadata"]["nbgrader"]["checksum"] = "of another stub"
    assert "earlier release of the lab. Check that 0 is fair for observed_mean" in resubmit(
        term, notebook
    )


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device"), AttributeError("has moved")]
)
def test_a_fault_gives_no_mark_says_why_and_is_tried_again(term, monkeypatch, error):
    def fail(self):
        raise error

    words = term.solved(reflection="Words.", observed_mean=ZEROS)
    resubmit(term, words)
    mark_by_hand(term.course, "first_1", "reflection", 2)
    mark_by_hand(term.course, "first_1", "check_observed_mean", 0.5)
    with monkeypatch.context() as patch:
        patch.setattr(ByText, "findings", fail)
        assert "keeps the marks that they had" in term.grade(force=True)
        assert term.column() == {"first": "9.5"}
        assert error.args[-1] in resubmit(term, with_cell(words, "print(1)"))
        assert term.column("status") == {"first": "not graded"} and term.column() == {"first": ""}
    assert one_submission.Examination is ByText and "graded: 1" in term.grade()
    assert term.column() == {"first": "9.5"}


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ('c.Limits.step_seconds = "300"', "step_seconds is '300'.*no quotes"),
        ("c.Limits.step_second = 300", "There is no c.Limits.step_second"),
        ('c.LateSubmissionPlugin.penalty_method = "half"', "A setting in nbgrader_config.py"),
    ],
)
def test_a_wrong_setting_is_named_and_changes_nothing(term, setting, words):
    with (term.course / "nbgrader_config.py").open("a") as file:
        file.write(f"\n{setting}\n")
    before = contents(term.course)
    with pytest.raises(ValueError, match=words):
        term.grade(["first.ipynb"])
    assert contents(term.course) == before


def test_a_locked_gradebook_is_named_and_changes_nothing(term, caplog):
    with (term.course / "nbgrader_config.py").open("a") as file:
        file.write(f'c.CourseDirectory.db_url = "sqlite:///{term.course}/gradebook.db?timeout=0"')
    before = contents(term.course)
    with closing(sqlite3.connect(term.course / "gradebook.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(ValueError, match="cannot be used: database is locked"):
            term.grade(["first.ipynb"])
    assert contents(term.course) == before and "Traceback" not in caplog.text


def test_a_full_disk_leaves_the_marks_as_they_were(term, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    resubmit(term, term.solved())
    download = term.inbox / "first_1.ipynb"
    download.write_text(json.dumps(term.solved(observed_mean=ZEROS)))
    before = contents(term.course)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", full)
        term.grade(download=download)
    assert contents(term.course) == before


def test_a_build_killed_between_its_files_is_not_graded_with(term, monkeypatch):
    answers, checks = term.lab.source / "answers.json", term.lab.source / "checks.json"
    files = {path: path.read_bytes() + b"\n" for path in (checks, answers)}
    replace = Path.replace

    def until_the_answers(partial, path):
        if path == answers:
            raise KeyboardInterrupt
        replace(partial, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", until_the_answers)
        publish(term.lab, files, print)
    with pytest.raises(ValueError, match="last build did not finish"):
        term.grade(["first.ipynb"])
    publish(term.lab, files, print)
    assert "Graded: 1" in term.grade(["first.ipynb"])


def test_a_stray_file_leaves_the_release_and_is_kept(term):
    files, said = contents(term.lab.release), []
    (term.lab.release / "key-Copy1.py").write_text("secret")
    publish(term.lab, files, said.append)
    assert contents(term.lab.release) == files and "key-Copy1.py" in said[0]
    assert list(contents(term.lab.source / STRAYS).values()) == [b"secret"]


@pytest.mark.slow
def test_a_nearly_right_model_that_only_held_out_data_fails_waits_for_a_person(course, toy):
    # Both public catches average near 23.5, and the held-out one near 26.
    near = toy.exercises["length_model"]["key"]["source"].replace("20, 10", "23.5, 2")
    hand_in(course, "near", solved(toy, length_model=near))
    said = run(course, "missinglab", "grade", "toy")
    row = exported(course)["near"]
    assert (row["status"], row["score"], marks(row)) == ("awaits marking", "", [1, None, 2, 1])
    assert "only held-out data shows it" in row["attention"] and row["attention"] in said
    mark_by_hand(course, "near", "check_length_model", 3)
    assert exported(course)["near"]["score"] == "7"
