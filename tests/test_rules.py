"""Which of a student's cells are run at grading."""

import pytest
from nbformat.v4 import new_code_cell

from missinglab.classroom.authoring.demo import filled_in, solutions
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.course.lab import all_labs, is_look
from missinglab.classroom.grading.rules import Run
from tests.lectures import ROOT

ANSWER = "def rate_model(eggs):\n    return build(np.log(eggs), stats.norm, SETTINGS)"
GIVEN = "import numpy as np\n\nSETTINGS = {}\n\ndef fit(model):\n    return pm.sample(model=model)"


@pytest.mark.parametrize(
    ("source", "skipped"),
    [
        ("with rate_model(data):\n    trace = pm.sample()", True),
        ("trace = fit(rate_model(data))", True),
        ("prior = pm.sample_prior_predictive(model=rate_model(data))", True),
        ("import numpy as np\ntrace = pm.sample()", True),
        ("from scipy import stats\ntrace = pm.sample()", False),
        ("print(rate_model(data))", False),
        ("def build(eggs, settings):\n    return pm.sample()", False),
        ("SETTINGS['centre'] = pm.sample().posterior['mu'].mean()", False),
    ],
)
def test_a_fit_is_skipped_only_if_no_answer_can_depend_on_it(source, skipped):
    cells = [new_code_cell(each) for each in (GIVEN, source, ANSWER)]
    assert Run(cells, ["rate_model"]).skipped == ({cells[1].id} if skipped else set())


@pytest.mark.parametrize("lab", all_labs(ROOT), ids=lambda lab: lab.name)
def test_a_lab_skips_its_looks_and_nothing_else(lab):
    """If an answer lacked a skipped cell, every notebook would be run again with all its fits."""
    rubric = Rubric.of(lab)
    cells = filled_in(rubric, solutions(rubric)).cells
    assert Run(cells, rubric.exercises).skipped == {cell.id for cell in cells if is_look(cell)}
