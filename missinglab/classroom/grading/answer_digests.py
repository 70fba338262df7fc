"""Tell one answer from another, so that a manual mark or comment can stay with its own."""

import ast
import hashlib
import re
from itertools import takewhile

from nbformat import NotebookNode

from missinglab.checking import serialise
from missinglab.classroom.authoring.rubric import Rubric
from missinglab.classroom.course.lab import (
    Cell,
    checked_exercise,
    is_written_answer,
    marking,
    without_magics,
)
from missinglab.classroom.grading.code_names import FILE_NAME, LONGEST_PARSED, UNPARSABLE, Code
from missinglab.classroom.grading.pictures import DOCUMENTS
from missinglab.classroom.grading.repair import added_by_student, by_student, original_markdown

SENTENCE = re.compile(r"""(#|["']{3})\s*(\S+ +){3}\S""")


def left_blank(stub: Cell, rubric: Rubric) -> bool:
    blank = {marking(cell).get("grade_id"): cell.source for cell in rubric.blank.cells}
    return original_markdown(stub).strip() in ("", blank.get(marking(stub)["grade_id"], "").strip())


def written_parts(notebook: NotebookNode, stub: Cell, rubric: Rubric) -> list[str]:
    """All that a marker would read for this question. It is empty only if there surely is none.

    People answer in a new cell, under the question, in a comment, or in a file alongside.
    """
    cells, text = notebook.cells, original_markdown(stub).strip()
    place = next(n for n, cell in enumerate(cells) if cell is stub)
    before = takewhile(added_by_student, reversed(cells[:place]))
    after = takewhile(lambda cell: by_student(cell) or _is_fixed_note(cell), cells[place + 1 :])
    beside = [*before, *filter(by_student, after)]
    if not left_blank(stub, rubric):
        return [text, *_texts(beside)]
    theirs = list(filter(by_student, cells))
    own = [
        cell
        for cell in theirs
        if cell.cell_type != "code"
        or (added_by_student(cell) and (_has_words(cell.source) or cell in beside))
    ]
    return _texts(own) or _texts([cell for cell in theirs if SENTENCE.search(cell.source)])


def _has_words(code: str) -> bool:
    """Has it a comment, a text with spaces or on its own, or words that are not Python at all?"""
    try:
        tree = ast.parse(without_magics(code[:LONGEST_PARSED]), FILE_NAME)
    except UNPARSABLE:
        return True
    alone = [getattr(statement, "value", None) for statement in tree.body]
    return "#" in code or any(
        isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and (" " in node.value or node in alone)
        for node in ast.walk(tree)
    )


def _is_fixed_note(cell: Cell) -> bool:
    return not marking(cell) and cell.metadata.get("editable") is False


def _texts(cells: list[Cell]) -> list[str]:
    return [text for cell in cells if (text := original_markdown(cell).strip())]


def documents_digest(contents: list[bytes]) -> str:
    """Names do not count: an LMS renames a file that is handed in twice."""
    return serialise.digest(sorted(hashlib.sha256(each).hexdigest() for each in contents))


def answer_digests(
    notebook: NotebookNode, rubric: Rubric, alongside: dict[str, bytes]
) -> dict[str, str]:
    """For each cell that takes a mark or a comment. A change to the lab changes none of them."""
    code, digests = Code(notebook.cells), {}
    for cell in filter(marking, notebook.cells):
        name = marking(cell)["grade_id"]
        if is_written_answer(cell):
            parts = written_parts(notebook, cell, rubric)
            # The notebook only names a document, which may be rewritten under the same name.
            documents = [
                hashlib.sha256(content).hexdigest()
                for path, content in alongside.items()
                if path.lower().endswith(DOCUMENTS) and any(path in part for part in parts)
            ]
            digests[name] = serialise.digest(parts + documents)
        elif marking(cell).get("grade") or marking(cell).get("solution"):
            exercise = checked_exercise(cell) or name
            cells = code.behind(exercise)
            behind = {c.id for c in cells if by_student(c) or marking(c).get("solution")}
            sources = [
                original_markdown(each).strip()
                for each in notebook.cells
                if each.id in behind or marking(each).get("grade_id") == exercise
            ]
            modules = [content.hex() for path, content in alongside.items() if path.endswith(".py")]
            digests[name] = serialise.digest(sources, modules)
    return digests
