import inspect
import re
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

from missinglab import datasets, simulate

DOCS = Path(__file__).parent.parent / "docs"
PAGE = (DOCS / "library.md").read_text("utf-8")
SIMULATORS = dict(inspect.getmembers(simulate, inspect.isfunction))


def table_row(name):
    (row,) = re.findall(rf"^\| `{re.escape(name)}[`(].*", PAGE, flags=re.MULTILINE)
    return [cell.strip() for cell in row.split("|")[1:-1]]


def run_examples(page):
    names = {}
    with mpl.rc_context():
        plt.switch_backend("agg")
        for example in re.findall(r"^```python\n(.*?)^```", page, flags=re.MULTILINE | re.DOTALL):
            exec(example, names)
        plt.close("all")
    return names


@pytest.mark.slow
def test_the_examples_of_imputing_run_in_order():
    names = run_examples((DOCS / "imputation.md").read_text("utf-8"))
    assert names["pooled"].loc["qsmk", "lower"] > 0
    assert names["logits"].loc["independence[T.yes]", "estimate"] > 0
    assert len(names["posterior"].convergence) == len(names["tables"])
    assert names["result"].coverage == pytest.approx(0.9, abs=0.03)


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_the_examples_run_in_order(capsys):
    names = run_examples(PAGE)
    assert capsys.readouterr().out.endswith("[45. 47.]\n")
    assert 0 < names["check"].p_value < 1
    assert names["medians"].mean() < names["measured"].median()  # Wide crowns were preferred.


@pytest.mark.parametrize("name", SIMULATORS)
def test_each_simulator_has_the_mechanisms_and_columns_listed(name):
    _, _, columns, *descriptions = table_row(name)
    for mechanism, description in zip(["mcar", "mar", "mnar"], descriptions, strict=True):
        if description:
            study = SIMULATORS[name](mechanism=mechanism, seed=0)
            assert re.findall(r"`(\w+)`", columns) == list(study.data.columns)
            assert re.findall(r"\*\*`(\w+)`\*\*", columns) == list(
                study.data.columns[study.data.isna().any()]
            )
        else:
            with pytest.raises(ValueError, match="mechanism"):
                SIMULATORS[name](mechanism=mechanism)


def test_each_real_set_is_listed():
    for name, load in inspect.getmembers(datasets, inspect.isfunction):
        if load.__module__ == datasets.__name__ and not name.startswith("_"):
            assert table_row(name)[1].startswith(f"{len(load()):,} ")
