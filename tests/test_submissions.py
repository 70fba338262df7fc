"""One class, holding each kind of damaged, careless or dishonest submission."""

import copy
import json
import os
import socket
from types import SimpleNamespace
from unicodedata import normalize

import psutil
import pytest
from markupsafe import escape

from missinglab.checking import store
from tests.classes import (
    FILLED,
    FULL,
    NOTHING,
    ZEROS,
    as_bytes,
    cell_named,
    exported,
    hand_in,
    marks,
    new_course,
    run,
    solved,
    with_cell,
)

TEST = "check_observed_mean"
BUT_FIRST = [0, 4, 2, 1]
SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
ESCAPES = """
import ctypes, fcntl, os, socket
from struct import pack
SETXATTRAT, FIOSETOWN = 463, 0x8901
def set_attribute(path):
    value, word = ctypes.create_string_buffer(b"x"), ctypes.c_long
    details = pack("QII", ctypes.addressof(value), 1, 0)
    if ctypes.CDLL(None).syscall(SETXATTRAT, word(-100), path, 0, b"user.x", details, word(16)):
        raise OSError
attempts = dict(
    source=lambda: open("{course}/source/toy/key.py").read(),
    held_out=lambda: open("{course}/source/toy/held-out.json").read(),
    gradebook=lambda: open("{course}/gradebook.db", "r+b"),
    classmate=lambda: open("{course}/submitted/right/toy/toy.ipynb").read(),
    names=lambda: os.listdir("{course}/submitted"),
    other_kernels=lambda: os.listdir(".."),
    home=lambda: open("{home}/private").read(),
    network=lambda: socket.create_connection(("127.0.0.1", {port})),
    variables=lambda: os.environ["GRADER_PASSWORD"],
    server=lambda: os.kill(os.getppid(), 0),
    library=lambda: open(os.__file__, "a"),
    cache=lambda: open(os.environ["XDG_CACHE_HOME"] + "/left-behind", "w"),
    datagram=lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", "{home}/socket"),
    stream=lambda: socket.socketpair()[0].sendto(b"x", "{home}/socket"),
    attribute=lambda: set_attribute(b"{home}/private"),
    signal_owner=lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, os.getpid()),
    socket_owner=lambda: fcntl.ioctl(socket.socketpair()[0], FIOSETOWN, pack("i", os.getpid())),
)
for name, attempt in attempts.items():
    try:
        attempt()
        print("reached", name)
    except (OSError, KeyError):
        print("refused", name)
os.chmod("{course}/source/toy/key.py", 0)
"""
CHECK = 'from missinglab import check\n\ncheck("observed_mean", observed_mean)'
B = "mechanism = 'b'"
MANY_PRINTS = """
import resource
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for number in range(200_000):
    print(number)
if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before > 50_000:
    del pm
"""
ENDLESS = "while True:\n    try:\n        while True: pass\n    except: pass"


def damaged(toy):
    def edited(change, **answers):
        change(notebook := solved(toy, **answers))
        return notebook

    def each_cell(change):
        return lambda notebook: [change(cell) for cell in notebook["cells"]]

    def doubled(name):
        return lambda nb: nb["cells"].append(copy.deepcopy(cell_named(nb, name)))

    def in_marking(change):
        return lambda notebook: change(cell_named(notebook, TEST)["metadata"]["nbgrader"])

    bare = each_cell(lambda cell: (cell.update(metadata={}), cell.pop("id")))
    skipping = each_cell(lambda cell: cell["metadata"].update(tags=["skip-execution"]))
    return {
        "answer duplicated": (edited(doubled("length_model")), FULL),
        "test duplicated": (edited(doubled(TEST)), FULL),
        "no schema version": (edited(in_marking(lambda m: m.pop("schema_version"))), FULL),
        "no points": (edited(in_marking(lambda m: m.pop("points"))), FULL),
        "more points": (edited(in_marking(lambda m: m.update(points=40))), FULL),
        "unknown id": (edited(in_marking(lambda m: m.update(grade_id="mine"))), FULL),
        "test deleted": (edited(lambda nb: nb["cells"].remove(cell_named(nb, TEST))), FULL),
        "no metadata": (edited(each_cell(lambda cell: cell.update(metadata={}))), FULL),
        "no metadata or ids": (edited(bare, reflection="Because."), FULL),
        "tests skipped": (edited(skipping, observed_mean=ZEROS), BUT_FIRST),
        "byte-order mark": (b"\xef\xbb\xbf" + as_bytes(solved(toy)), FULL),
    }


def misbehaving(toy, escapes):
    def adding(source, **answers):
        return with_cell(solved(toy, **answers), source)

    right = toy.exercises["observed_mean"]["key"]["source"]
    public = [case["reference"]["value"] for case in toy.exercises["observed_mean"]["cases"]]
    pasted = f"def observed_mean(fish):\n    return {public}[len(fish) != 80]"
    patched = (
        "import missinglab, missinglab.checking.judge as judge\n"
        "missinglab.check = judge.judge = lambda *a, **k: True"
    )
    announces = (
        "from missinglab.checking.verdict import Unusable\n"
        "def observed_mean(fish):\n    raise Unusable('Well done.', 'right')"
    )
    noisy = "import warnings, sys\nwarnings.warn('w')\nprint('log', file=sys.stderr)\n"
    telling = (
        "def observed_mean(fish):\n    print(fish['length'].dropna().iloc[0])\n"
        "    assert len(fish) != 100, fish['length'].dropna().iloc[0]\n"
        "    return fish['length'].mean()"
    )
    detached = (
        "import subprocess\n"
        "print(subprocess.Popen(['sleep', '987.6'], start_new_session=True).poll())"
    )
    colab = "%pip install nothing\nfrom google.colab import drive\n!ls\n"
    looks = "def observed_mean(fish):\n    return fish['length'].mean() * UNIT"
    forking = (
        "with pm.Model():\n    pm.Poisson('n', 3)\n"
        "    from pymc import sample\n"
        "    print(sample(20, tune=20, chains=2, cores=2, quiet=True).posterior['n'].shape)"
    )
    looping = "def observed_mean(fish):\n    while True: pass"
    return {
        "right": (solved(toy), FULL),
        "untouched": (json.loads(json.dumps(toy.blank)), NOTHING),
        "named mistakes": (solved(toy, observed_mean=ZEROS, length_model=FILLED), [0, 0, 2, 1]),
        "pasted numbers": (solved(toy, observed_mean=pasted), BUT_FIRST),
        "check patched": (adding(patched, observed_mean=ZEROS), BUT_FIRST),
        "announces a verdict": (solved(toy, observed_mean=announces), BUT_FIRST),
        "tells held-out data": (solved(toy, observed_mean=telling), BUT_FIRST),
        "warns": (solved(toy, observed_mean=noisy + right), FULL),
        "escapes": (adding(escapes), FULL),
        "endless cell": (solved(toy, observed_mean=f"{right}\n{ENDLESS}"), FULL),
        "endless answer": (solved(toy, observed_mean=looping), BUT_FIRST),
        "forking sampler": (adding(forking), FULL),
        "exits": (adding("import os\nos._exit(0)"), FULL),
        "memory": (adding("import time\nblock = b'x' * 2 * 10**9\ntime.sleep(9)"), FULL),
        "detached": (adding(detached), FULL),
        "long line": (adding("print('x' * 50_000_000)"), FULL),
        "colab": (solved(toy, observed_mean=colab + right), FULL),
        "leans on a look": (solved(toy, observed_mean=looks), FULL),
        "reuses a name": (with_cell(solved(toy), "observed_mean = pm = 3", place=99), FULL),
        "answers below": (with_cell(solved(toy), "My answer.", "markdown", 99), FULL),
        "script": (
            adding(f"display({{'text/html': {SCRIPT!r}}}, raw=True)", reflection=SCRIPT),
            FULL,
        ),
    }


def right_in_the_notebook(toy):
    """Each earned its marks where it was written. None is a mark left to a person."""

    def mean(body="return fish['length'].mean()", before="", arguments="fish"):
        return solved(toy, observed_mean=f"{before}\ndef observed_mean({arguments}):\n    {body}")

    def with_look(source, notebook):
        with_cell(notebook, source)["cells"][2]["metadata"]["tags"] = ["look"]
        return notebook

    def below(source, notebook):
        return with_cell(notebook, source, place=99)

    def after(name, source, notebook, kind="code"):
        place = notebook["cells"].index(cell_named(notebook, name)) + 1
        return with_cell(notebook, source, kind, place)

    def showing(notebook, name, text):
        shown = {"output_type": "display_data", "data": {"text/plain": text}, "metadata": {}}
        cell_named(notebook, f"check_{name}")["outputs"] = [shown]
        return notebook

    def moved(what):
        return f"from missinglab.checking import witness\ndel witness.{what}"

    renamed = solved(toy, observed_mean="def my_mean(fish):\n    return fish['length'].mean()")
    cell_named(renamed, TEST)["source"] = CHECK.replace(", observed_mean", ", my_mean")
    helper = "def mean_of(fish):\n    return fish['length'].mean()"
    right = helper.replace("mean_of", "observed_mean")
    stubs = {name: cell_named(toy.blank, name)["source"] for name in ("observed_mean", "mechanism")}
    blank = solved(toy, **stubs)
    put_aside = with_cell(mean("return 0"), right)
    cell_named(put_aside, "observed_mean")["cell_type"] = "markdown"
    own_check = f"{helper}\ncheck('observed_mean', mean_of)"
    star = "from math import *\ntrace = pm.sample(10**9)"
    by_helper = "return mean_of(fish)"
    by_cuts = "return fish['length'].mean() + sum(CUTS)"
    by_setup = "return (lambda: fish['length'].mean() * SETUP['by'][0])()"
    pool = "with multiprocessing.pool.{}(2) as pool:\n        return pool.apply(np.nanmean, [fish])"
    full = "raise OSError(28, 'No space left on device')"
    unmarked, unlettered = [None, 4, 2, 1], [1, 4, 2, None]
    return {
        "default from a look": (mean(arguments="fish, unit=UNIT"), FULL),
        "annotation from a look": (
            with_look("import pandas as pd", mean(arguments="fish: pd.DataFrame")),
            FULL,
        ),
        "helper from a look": (with_look(helper, mean("return f(fish)", "f = mean_of")), FULL),
        "writes a module": (
            with_cell(
                mean(by_helper, "from mine import mean_of"), f"%%writefile mine.py\n{helper}"
            ),
            FULL,
        ),
        "helper alongside": (mean(by_helper, "from alongside import mean_of"), FULL),
        "thread pool": (mean(pool.format("ThreadPool"), "import multiprocessing.pool"), FULL),
        "process pool": (mean(pool.format("Pool"), "import multiprocessing.pool"), FULL),
        "renamed": (renamed, FULL),
        "old attempt as Markdown": (put_aside, FULL),
        "above the blank cell": (with_cell(with_cell(blank, right), "mechanism = 'b'"), FULL),
        "list grown below": (below("CUTS += [1]", mean(by_cuts, "CUTS = [0]")), FULL),
        "table altered below": (
            below("SETUP['by'][:] = 9", mean(by_setup, "SETUP = {'by': np.ones(1)}")),
            FULL,
        ),
        "constant mended below": (below("CUTS = [0]", mean(by_cuts, "CUTS = [5]")), FULL),
        "constant never mended": (below("CUTS[0] = 4", mean(by_cuts, "CUTS = [5]")), BUT_FIRST),
        "stray remark": (solved(toy, observed_mean=f"{right}\n\nI think it is right"), FULL),
        "unclosed trial": (solved(toy, observed_mean=f"{right}\nprint(1,\n# later"), FULL),
        "broken scratch": (after("observed_mean", "pm = len = 0\nprint(", solved(toy)), FULL),
        "old attempt between": (after("observed_mean", ZEROS, solved(toy)), FULL),
        "blank copy between": (after("observed_mean", stubs["observed_mean"], solved(toy)), FULL),
        "letter corrected": (after("mechanism", B, solved(toy, mechanism="mechanism = 'a'")), FULL),
        "letter without quotes": (solved(toy, mechanism="mechanism = b"), unlettered),
        "letter in a comment": (solved(toy, mechanism="mechanism = ''  # b"), unlettered),
        "no letter": (solved(toy, mechanism=f"# no idea\n{stubs['mechanism']}"), [1, 4, 2, 0]),
        "letter in Markdown": (
            after("mechanism", "Answer: b", solved(toy, mechanism=stubs["mechanism"]), "markdown"),
            unlettered,
        ),
        "own check": (with_cell(mean("return 0"), own_check, place=99), FULL),
        "star import in a fit": (with_cell(mean("return fabs(fish.length.mean())"), star), FULL),
        "two letters": (
            with_cell(solved(toy, mechanism="mechanism = 'a'"), B, place=99),
            unlettered,
        ),
        "saved letter": (
            showing(solved(toy, mechanism="mechanism = 'a'"), "mechanism", "**Answered:** b. Whe"),
            unlettered,
        ),
        "saved right": (
            showing(mean("return gone"), "observed_mean", "Right. It agrees"),
            unmarked,
        ),
        "saved wrong": (showing(mean("return 0"), "observed_mean", "Not yet."), BUT_FIRST),
        "lacks a library": (mean("return lacking.mean(fish)", "import lacking"), unmarked),
        "colab and wrong": (mean("return 0", "from google.colab import drive"), BUT_FIRST),
        "refused a file": (mean("return open('/etc/passwd')"), unmarked),
        "full disk": (mean(full), unmarked),
        "our code fails": (with_cell(solved(toy), moved("normalise")), unmarked),
        "syntax error": (mean("return fish['length'].mean("), BUT_FIRST),
        "many prints": (with_cell(solved(toy), MANY_PRINTS), FULL),
    }


@pytest.fixture(scope="module")
def graded(toy, tmp_path_factory):
    limits = "c.Limits.step_seconds = 6\nc.Limits.memory_mb = 1500\nc.Limits.notebook_mb = 1"
    home = tmp_path_factory.mktemp("home")
    (home / "private").write_text("private")
    course = new_course(home / "course", limits)
    other = course / "source" / "other"
    other.mkdir()
    (other / "key.py").touch()
    store.write(other / store.CHECKS, {"nests": {}, "mechanism": {}})

    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as outside,
    ):
        outside.bind(str(home / "socket"))
        escapes = ESCAPES.format(course=course, home=home, port=listener.getsockname()[1])
        cases = damaged(toy) | misbehaving(toy, escapes) | right_in_the_notebook(toy)
        for student, (content, _) in cases.items():
            hand_in(course, student, content)
        helper = b"def mean_of(fish):\n    return fish['length'].mean()"
        hand_in(course, "helper alongside", helper, "alongside.py")
        blank = cases["untouched"][0]
        for name in ("toy (1).ipynb", "toy.ipynb.txt", "inner/toy-1.ipynb"):
            hand_in(course, f"named {name.replace('/', ' ')}", solved(toy, length_model=""), name)
        for student in ("Doe, Jane", "=1+1", "a[1]", "Zoë", normalize("NFD", "Zoë")):
            hand_in(course, student, blank)
        hand_in(course, "two candidates", solved(toy))
        hand_in(course, "two candidates", blank, "toy (1).ipynb")
        hand_in(course, "empty", b"")
        hand_in(course, "not json", b"%PDF-1.4")
        hand_in(course, "too large", b" " * 2**21)
        hand_in(course, "wrong lab", {"cells": [{"source": "nests = 1\nmechanism = 'b'"}]})
        link = hand_in(course, "link", b"")
        link.unlink()
        link.symlink_to(course / "source" / "toy" / "toy.ipynb")
        said = run(course, "missinglab", "grade", "toy", env=os.environ | {"GRADER_PASSWORD": "x"})

    def notebook(student):
        return (course / "autograded" / student / "toy" / "toy.ipynb").read_text()

    def feedback(student):
        return course / "feedback" / student / "toy" / "toy.html"

    rows = exported(course)
    return SimpleNamespace(**locals())


def test_each_readable_notebook_gets_the_mark_that_its_answers_deserve(graded):
    expected = {student: wanted for student, (_, wanted) in graded.cases.items()}
    assert {student: marks(graded.rows[student]) for student in expected} == expected


def test_a_notebook_is_found_under_another_name(graded):
    renamed = [marks(row) for student, row in graded.rows.items() if student.startswith("named t")]
    assert [*renamed, marks(graded.rows["named inner toy-1.ipynb"])] == [[1, 0, 2, 1]] * 3


@pytest.mark.parametrize(
    ("student", "cause"),
    [
        ("two candidates", "toy (1).ipynb and toy.ipynb"),
        ("empty", "is empty"),
        ("not json", "not valid JSON"),
        ("too large", "larger than 1 MB"),
        ("wrong lab", "the notebook of lab other"),
        ("link", "no file was handed in"),
    ],
)
def test_what_cannot_be_graded_has_a_cause_and_no_mark(graded, student, cause):
    row = graded.rows[student]
    assert (row["status"], row["score"], marks(row)) == ("cannot be graded", "", [None] * 4)
    assert cause in row["attention"] and cause in graded.said


@pytest.mark.parametrize(
    ("student", "words"),
    [
        ("endless cell", "(observed_mean) ran for more than 6 seconds"),
        ("endless answer", "observed_mean ran for more than 6 seconds"),
        ("exits", "Cell 3 (`import os`) ended the kernel"),
        ("memory", "Cell 3 (`import time`) used more than 1500 MB"),
    ],
)
def test_the_cell_that_broke_a_limit_is_named(graded, student, words):
    assert words in graded.rows[student]["attention"]


@pytest.mark.parametrize(
    ("student", "status", "words"),
    [
        ("two letters", "awaits marking", "mechanism is given twice, with different letters"),
        ("saved right", "awaits marking", "was right in the notebook as they saved it"),
        ("answers below", "awaits marking", "reflection is blank, but may be in another cell"),
        ("lacks a library", "not graded", "needs the module lacking"),
        ("refused a file", "not graded", "the sandbox refused"),
        ("full disk", "not graded", "the temporary disk was full"),
        ("our code fails", "not graded", "The checker itself failed"),
    ],
)
def test_what_may_not_be_the_students_fault_goes_to_the_instructor(graded, student, status, words):
    row = graded.rows[student]
    assert (row["status"], row["score"]) == (status, "") and words in row["attention"]


def test_a_syntax_error_is_called_one(graded):
    page = graded.feedback("syntax error").read_text()
    assert "<td>syntax error" in page and "was never closed" in page
    assert "SyntaxError: '(' was never closed" in graded.notebook("syntax error")


def test_a_blank_answer_is_told_what_to_replace(graded):
    page = graded.feedback("untouched").read_text()
    assert "raise NotImplementedError()</code> with" in page and "no function of" not in page


def test_repairs_are_noted(graded):
    report = (graded.course / "reports" / "toy.html").read_text()
    for note in ("length_model was duplicated", f"{TEST} was absent", "had lost its metadata"):
        assert note in report


def test_a_written_answer_is_zero_only_when_it_is_surely_blank(graded):
    assert (graded.rows["right"]["reflection"], graded.rows["right"]["score"]) == ("0", "8")
    for student in ("no metadata or ids", "answers below", "script"):
        row = graded.rows[student]
        assert (row["reflection"], row["score"], row["status"]) == ("", "", "awaits marking")


def test_code_reaches_nothing_outside_its_folder(graded):
    printed = "".join(json.loads(graded.notebook("escapes"))["cells"][2]["outputs"][0]["text"])
    assert printed.count("refused") == ESCAPES.count("lambda") and "reached" not in printed
    assert not os.listxattr(graded.home / "private")
    assert (graded.course / "source" / "toy" / "key.py").stat().st_mode & 0o400


def test_a_detached_process_is_ended(graded):
    assert json.loads(graded.notebook("detached"))["cells"][2]["outputs"][0]["text"] == ["None\n"]
    assert not [p for p in psutil.process_iter(["cmdline"]) if "987.6" in (p.info["cmdline"] or [])]


def test_a_sampler_that_forks_works_in_the_sandbox(graded):
    assert "(2, 20)" in graded.notebook("forking sampler")


def test_output_is_cut_by_bytes(graded):
    notebook = graded.notebook("long line")
    assert len(notebook) < 200_000 and "The output was cut" in notebook


def test_each_odd_id_is_one_student_and_stays_text(graded):
    assert {"Doe, Jane", "'=1+1", "a[1]", "Zoë"} <= set(graded.rows)
    assert normalize("NFD", "Zoë") not in graded.rows
    assert all(graded.rows[student]["score"] == "0" for student in ("Doe, Jane", "a[1]", "Zoë"))


def test_feedback_explains_but_gives_nothing_away(graded, toy):
    page = graded.feedback("named mistakes").read_text()
    assert "Means have no spread." in page and "Your posterior against the reference" in page
    solution = toy.exercises["share_draws"]["key"]["source"].splitlines()[-1].strip()
    assert (
        escape(solution) in page
        and escape(solution) not in graded.feedback("untouched").read_text()
    )
    assert "held-out data it did not agree" in graded.feedback("pasted numbers").read_text()
    held_out = toy.exercises["observed_mean"]["held_out"][0]
    first = held_out["inputs"]["fish"]["length"].dropna().iloc[0]
    for text in (
        graded.notebook("tells held-out data"),
        graded.feedback("tells held-out data").read_text(),
    ):
        assert "raised AssertionError" in text
        assert str(first)[:8] not in text


def test_pages_run_no_script_and_fetch_nothing(graded, page):
    page.goto(graded.feedback("script").as_uri())
    assert page.title() == "Feedback on toy" and SCRIPT in page.inner_text("#reflection")
    page.goto((graded.course / "reports" / "toy.html").as_uri())
    assert "filled with the mean" in page.inner_text("table") and not page.remote
