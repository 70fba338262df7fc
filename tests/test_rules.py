"""Which of a student's cells are run at grading."""

import pytest
from nbformat.v4 import new_code_cell

from missinglab.classroom.authoring.demo import filled_in, solutions
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.course.lab import all_labs, is_look
from missinglab.classroom.grading.rules import Run
from tests.lectures import ROOT

ANSWER = "def rate_model(eggs):\n    return build(np.log(eggs), stats.norm, SETTINGS, SEED)"
GIVEN = "import numpy as np\nSETTINGS = {}\nSEED = 1\ndef fit(m):\n    return pm.sample(model=m)"


def what_is_run(source, tags=(), answer=ANSWER):
    cells = [new_code_cell(each) for each in (GIVEN, source, answer)]
    cells[1].metadata.tags = list(tags)
    return Run(cells, ["rate_model"]).source(cells[1])


@pytest.mark.parametrize(
    ("source", "run"),
    [
        ("with rate_model(data):\n    trace = pm.sample()", ""),
        ("trace = fit(rate_model(data))", ""),
        ("prior = pm.sample_prior_predictive(model=rate_model(data))", ""),
        ("from scipy import stats\ntrace = pm.sample()", "from scipy import stats"),
        ("from math import *\ntrace = pm.sample()", "from math import *"),
        (
            "def other():\n    pass\ncheck('rate_model', other)\npm.sample()",
            "def other():\n    pass\ncheck('rate_model', other)",
        ),
        ("from scipy import stats\nwith m:\n    %time pm.sample()", "from scipy import stats"),
        ("from scipy import stats\nstats.norm?\npm.sample()", "from scipy import stats"),
        ("%%time\nfrom scipy import stats\nif 1:\n    !ls\npm.sample()", "from scipy import stats"),
        ("%%script false\ndef rate_model():\n    pass\npm.sample()", None),
        ("pm.sample(", None),
        ("pm.sample(random_seed=SEED)", ""),
        ("print(rate_model(data))", None),
        ("def build(eggs, settings):\n    return pm.sample()", None),
        ("SETTINGS['centre'] = pm.sample().posterior['mu'].mean()", None),
        ("fill(SETTINGS, pm.sample())", None),
    ],
)
def test_a_fit_is_skipped_as_far_as_no_answer_can_depend_on_it(source, run):
    assert what_is_run(source) == (source if run is None else run)


def test_only_the_needed_statements_of_a_look_are_run():
    needed = "size = 3\nSETTINGS.update(size=size)\nSETTINGS['a'].b += 1\nbuild = print"
    look = (
        f"data = inputs('a')\ntrace = fit(data)\n{needed}\nnp.shape(trace)\nplot(SETTINGS, trace)"
    )
    assert what_is_run(look, ["look"]) == needed


@pytest.mark.parametrize(
    ("look", "body"),
    [
        ("CENTRE = 3", "smf.ols('y ~ I(x - CENTRE)', eggs)"),
        ("LOST = 9", "eggs.query('count != @LOST')"),
        ("def prepare():\n    global GRID\n    GRID = 1\nprepare()", "GRID"),
    ],
)
def test_a_name_counts_however_it_is_set_or_used(look, body):
    answer = f"def rate_model(eggs):\n    'trace ~ a remark'\n    return {body}"
    assert what_is_run(f"{look}\ntrace = fit(1)", ["look"], answer) == look


@pytest.mark.parametrize("tidying", ["del trace, max", "if True:\n    trace += 1\n    del max"])
def test_a_needed_statement_finds_the_names_that_it_deletes_or_adds_to(tidying):
    look = "trace = fit(1)\nplot(trace)"
    answer = f"max = 3\n{tidying}\ndef rate_model(eggs):\n    return max(eggs)"
    assert what_is_run(look, ["look"], answer) == "trace = fit(1)"


def test_tidying_that_no_answer_needs_brings_back_no_fit():
    assert what_is_run("trace = fit(1)", ["look"], f"del trace\n{ANSWER}") == ""


@pytest.mark.parametrize(
    ("body", "own", "is_run"),
    [
        ("raise NotImplementedError()", "formula = 'mine'", False),
        ("raise NotImplementedError()", "", True),
        ("return 1", "formula = 'mine'", True),
    ],
)
def test_a_look_that_stops_at_a_blank_answer_overwrites_nothing(body, own, is_run):
    look = "trace = fit(first())\nformula = 'ours'"
    sources = [f"def first():\n    {body}", own, look, "def second():\n    return formula"]
    cells = [new_code_cell(each) for each in sources]
    cells[2].metadata.tags = ["look"]
    assert Run(cells, ["first", "second"]).source(cells[2]) == "formula = 'ours'" * is_run


def test_a_file_that_a_skipped_cell_writes_is_written():
    assert "writefile" in what_is_run("%%writefile mine.py\ntrace = pm.sample()", ["look"])


def test_a_name_that_is_used_again_further_down_brings_back_no_fit():
    cells = [new_code_cell(each) for each in (GIVEN, ANSWER, "SETTINGS = fit(1)")]
    cells[2].metadata.tags = ["look"]
    assert Run(cells, ["rate_model"]).source(cells[2]) == ""


@pytest.mark.parametrize("tags", [[], ["look"]])
def test_a_trial_below_an_answer_brings_back_no_fit(tags):
    fit = "eggs = inputs('a')\ntrace = fit(rate_model(eggs))"
    assert what_is_run(fit, tags, f"{ANSWER}\nrate_model(eggs).logp(trace)") == ""


@pytest.mark.parametrize("lab", all_labs(ROOT), ids=lambda lab: lab.name)
def test_a_lab_skips_its_looks_and_nothing_else(lab):
    rubric = Rubric.of(lab)
    cells = filled_in(rubric, solutions(rubric)).cells
    assert Run(cells, rubric.exercises).skipped == {cell.id: "" for cell in cells if is_look(cell)}
