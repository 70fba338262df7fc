"""Where things are in a course folder, and what the cells of a lab are."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

from missinglab.checking.store import CHECKS

HANDOUTS = "handouts"
SKIPPED_AT_GRADING = "look"
CHECK_CALL = re.compile(
    r"""\s*from missinglab import check\s+check\(\s*["'](\w+)["'],\s*\1,?\s*\)\s*"""
)
CHECKED = re.compile(r"""\bcheck\(\s*(?:name\s*=\s*)?["'](\w+)["']""")
DEFINITION = re.compile(r"^(?:def\s+(\w+)|(\w+)\s*(?::[^=\n]+)?=(?!=))", re.MULTILINE)

Cell = Any


@dataclass(frozen=True)
class Lab:
    root: Path
    name: str

    @property
    def source(self) -> Path:
        return self.root / "source" / self.name

    @property
    def release(self) -> Path:
        return self.root / "release" / self.name

    @property
    def notebook(self) -> str:
        return f"{self.name}.ipynb"

    @property
    def beside(self) -> list[Path]:
        """The files that go out with the notebook. A stray draft, with solutions, does not."""
        files = [path for path in sorted((self.source / HANDOUTS).rglob("*")) if path.is_file()]
        return [self.source / CHECKS, *(f for f in files if ".ipynb_checkpoints" not in f.parts)]

    def folder(self, step: str, student: str) -> Path:
        """A student's folder for this lab under `submitted`, `autograded` or `feedback`."""
        return self.root / step / student / self.name

    def submissions(self) -> dict[str, list[Path]]:
        """Each student's folders. There are two if their name came in two Unicode spellings."""
        found: dict[str, list[Path]] = {}
        for folder in sorted(self.root.glob("submitted/*/")):
            if (folder / self.name).is_dir() and not (folder / self.name).is_symlink():
                found.setdefault(normalize("NFC", folder.name), []).append(folder / self.name)
        return found


def all_labs(root: Path) -> list[Lab]:
    labs = [Lab(root.resolve(), key.parent.name) for key in sorted(root.glob("source/*/key.py"))]
    if not labs:
        raise ValueError(
            f"{root.resolve()} has no labs under source/. Run this in an instructor's course "
            "folder; `missinglab init DIR --role instructor` makes one."
        )
    return labs


def find_lab(root: Path, name: str) -> Lab:
    """Take a lab's name, its number or its folder."""
    labs, name = all_labs(root), Path(name).name
    found = [lab for lab in labs if lab.name == name]
    found = found or [lab for lab in labs if lab.name.startswith(f"{name.zfill(2)}-")]
    if len(found) != 1:
        names = ", ".join(lab.name for lab in found or labs)
        raise ValueError(f"{name!r} does not name one lab. Choose from {names}.")
    return found[0]


def marking(cell: Cell) -> dict[str, Any]:
    """A cell's nbgrader metadata."""
    return cell["metadata"].get("nbgrader", {})


def checked_exercise(cell: Cell) -> str | None:
    """The exercise that this cell tests, if it is a test cell."""
    is_test = marking(cell).get("grade") and not marking(cell).get("solution")
    call = CHECK_CALL.fullmatch(cell["source"]) if is_test else None
    return call[1] if call else None


def defined_names(source: str) -> set[str]:
    return {function or variable for function, variable in DEFINITION.findall(source)}


def defined_in_code(cells: Iterable[Cell]) -> set[str]:
    """For these names, an answer cell that is now Markdown is an old attempt, and not a slip."""
    return {n for c in cells if c.get("cell_type") == "code" for n in defined_names(c["source"])}


def is_written_answer(cell: Cell) -> bool:
    return bool(marking(cell).get("grade") and marking(cell).get("solution"))


def is_look(cell: Cell) -> bool:
    return SKIPPED_AT_GRADING in cell["metadata"].get("tags", [])


def without_magics(source: str) -> str:
    """A cell as plain Python, with its line numbers unchanged."""
    return re.sub(r"^[%!].*", "", source, flags=re.MULTILINE)
