"""Turn an error raised by an answer into something that a student can act on."""

import ast
import linecache
import re
import sysconfig
import traceback
from pathlib import Path

from missinglab.checking.verdict import Unusable

PACKAGE = str(Path(__file__).parent.parent)
LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib")), PACKAGE)
COLUMN_ADVICE = (
    "A column of shape `(n, 1)` may have met a row of shape `(n,)`, which pairs every value with "
    'every other. Take a column with `frame["x"]`, not `frame[["x"]]`, or flatten it.'
)
LENGTH_ADVICE = "If you left rows out of one column, leave the same rows out of the others."
INDEX_ADVICE = (
    "Python counts from 0: are your categories counted from 1, or is the vector's `shape` too "
    "small?"
)
NOT_FOR_VARIABLES = (
    "A function for numbers, from SciPy, NumPy or `math`, is applied to a PyMC variable, which "
    "has no value yet. Use `pm.math`, or for a density `pm.logp` and `pm.logcdf`."
)
MODEL_ERRORS = {
    r"ufunc .* not supported|must be real number, not TensorVariable|has no callable \w+ method"
    r"|array element with a sequence|not 'TensorVariable'|TensorVariable cannot be converted": (
        NOT_FOR_VARIABLES
    ),
    r"Variables do not support boolean|cannot be converted to Python boolean": (
        "`if`, `and`, `or` and `max` need a value, and a PyMC variable has none yet. "
        "Use `pm.math.where`."
    ),
    r"Dimensionality of data and RV|Size length is incompatible": (
        f"Its parameters have more dimensions than its data. {COLUMN_ADVICE}"
    ),
    r"[Bb]roadcast|[Ii]ncompatible .*shape|[Ss]hape mismatch|boolean index did not match"
    r"|Length of values|SpecifyShape": f"Arrays of different lengths meet here. {LENGTH_ADVICE}",
    r"[Ii]ndex.* (must be|integer)|indices.*integer|Invalid .*index": (
        "An index must be whole numbers or booleans. A column that had gaps holds floats: "
        "leave the gaps out, then use `.astype(int)`."
    ),
    r"out of (bounds|range)": f"An index is past the end of its vector. {INDEX_ADVICE}",
    r"does not support Python bools": (
        "A PyMC variable cannot be indexed by a pandas mask. Add `.to_numpy()` to the mask."
    ),
    r"too many indices for tensor": (
        "A variable that holds one number is indexed as if it held several. Give it a `shape`."
    ),
    r"already exists": "Two variables have this name. Give each its own.",
    r"No model on context stack": "It is made outside the `with pm.Model()` block. Indent it.",
    r"Masked arrays or arrays with `nan`": (
        "`pm.Data` cannot hold gaps. Pass a column with gaps straight to `observed=`."
    ),
    r"cannot depend on other nodes": (
        "`observed=` takes data, and this is computed from unknowns. Put the computation in the "
        "distribution's parameters instead."
    ),
    r"[Ii]ncompatible paramete?rization|[Mm]ust specify|Can't pass both"
    r"|dist\(\) (takes|missing|got)|multiple values for argument|unexpected keyword": (
        "The distribution was not given one complete set of its arguments. `help` on it lists them."
    ),
    r"Unsupported dtype|data type|could not convert string|Cannot convert": (
        "Something here is text or a table, where PyMC needs an array of numbers. "
        "Use `.to_numpy()`, and codes for categories."
    ),
}
"""What PyMC and the libraries beneath it say, and what that means in a model."""


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(LIBRARIES)]


def is_ours(error: BaseException) -> bool:
    """Did our own code, with none of the student's on the stack, ask for a name that has moved?"""
    raised_here = traceback.extract_tb(error.__traceback__)[-1].filename.startswith(PACKAGE)
    moved = isinstance(error, ImportError | AttributeError | NameError)
    return moved and raised_here and not own_frames(error)


def _quoted(error: BaseException, reason: bool) -> str:
    """The student's own lines of a traceback, without the libraries' hundreds."""
    frames = [frame for frame in own_frames(error) if frame.line][-4:]
    lines = [f"line {frame.lineno}, in {frame.name}\n    {frame.line}" for frame in frames]
    words = re.split(r"\nApply node that caused|\n+Stack backtrace", str(error))[0][:700]
    text = "\n".join(lines + [f"{type(error).__name__}: {words}"] * reason).replace("```", "'''")
    return f"```text\n{text}\n```"


def crash(error: BaseException) -> Unusable:
    opening = (
        "Your code raised an error" if own_frames(error) else "Running your answer raised an error"
    )
    return Unusable(f"{opening}:\n\n{_quoted(error, True)}", error=type(error).__name__)


def in_a_model(error: Exception) -> dict[str, str] | None:
    """The variable that could not be made and why, if this is an error that models often meet."""
    frames = own_frames(error)
    meaning = next((m for words, m in MODEL_ERRORS.items() if re.search(words, str(error))), None)
    deepest = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
    from_pymc = bool({"pymc", "pytensor"} & set(deepest.parts))
    if isinstance(error, NameError | KeyError) or not frames or not (meaning or from_pymc):
        return None
    advice = meaning or "PyMC does not accept what this line gives it. Its own reason follows."
    place = next(filter(None, map(_variable_made, reversed(frames))), "")
    opening = f"`{place}` could not be made." if place else "Your model could not be made."
    return {
        "place": place,
        "diagnosis": "the model could not be made",
        "message": f"{opening} {advice}\n\n{_quoted(error, reason=not meaning)}",
        "error": type(error).__name__,
    }


def _variable_made(frame: traceback.FrameSummary) -> str | None:
    """The variable that this line declares, or else the first that is computed from its result."""
    try:
        tree = ast.parse("".join(linecache.getlines(frame.filename)))
    except SyntaxError:
        return None
    simple = (n for n in ast.walk(tree) if isinstance(n, ast.Assign | ast.AugAssign | ast.Expr))
    results: set[str] = set()
    for statement in sorted(simple, key=lambda node: node.lineno):
        parts = list(ast.walk(statement))
        names = [part for part in parts if isinstance(part, ast.Name)]
        here = statement.lineno <= (frame.lineno or 0) <= (statement.end_lineno or 0)
        if here or results & {name.id for name in names if isinstance(name.ctx, ast.Load)}:
            for call in (part for part in parts if isinstance(part, ast.Call) and part.args):
                first = getattr(call.args[0], "value", None)
                if isinstance(first, str) and re.search(r"\b[A-Z]\w*$", ast.unparse(call.func)):
                    return first
            results |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return None
