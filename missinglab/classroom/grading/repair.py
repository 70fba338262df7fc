"""Rebuild a submission around the lab's own cells, keeping all that the student added.

No metadata of the student's survives, so none of it can change a mark or stop a batch.
"""

import copy
import re
from collections.abc import Callable, Iterator
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.utils import compute_checksum

from missinglab.classroom.authoring.rubric import Rubric, text_digest
from missinglab.classroom.course import sanitise
from missinglab.classroom.course.lab import (
    CHECK_CALL,
    SKIPPED_AT_GRADING,
    Cell,
    checked_exercise,
    defined_in_code,
    defined_names,
    is_look,
    is_written_answer,
    marking,
)
from missinglab.classroom.course.limits import MEGABYTE, Limits
from missinglab.classroom.grading.pictures import Pictures
from missinglab.classroom.lms.submission import Submission

MOST_CELLS = 2000
MOST_ANNOUNCED = 20
LONGEST_PROSE = 2_000_000
BUILD = re.compile(r"""\bbuild=["']([0-9a-f]{12})\b""")


def original_markdown(cell: Cell) -> str:
    """What the student typed in a Markdown cell. Its source is the harmless HTML made from that."""
    return cell.metadata.get("missinglab", {}).get("markdown", cell.source)


def added_by_student(cell: Cell) -> bool:
    return cell.metadata.get("missinglab", {}).get("added", False)


def by_student(cell: Cell) -> bool:
    """Did they add this cell, or change one that was not theirs to fill in?"""
    ours = cell.metadata.get("missinglab", {})
    # 0.1.0 did not say `edited`, but kept `markdown` for edited cells alone.
    return added_by_student(cell) or ours.get("edited", "markdown" in ours and not marking(cell))


class Repair:
    """`notebook` is the one to grade, and `notes` say what was mended.

    `documents` names the files alongside that a marker might read, and that no cell shows.
    """

    def __init__(self, submission: Submission, rubric: Rubric, limits: Limits):
        theirs, ours = submission.cells, rubric.blank.cells
        self.rubric, self.most_bytes = rubric, int(limits.output_mb * MEGABYTE)
        self.pictures = Pictures(submission.alongside, limits.notebook_mb * MEGABYTE)
        self.notes: list[str] = []
        self.earlier_release = False
        places = _match(theirs, ours, self.notes)
        matched = {place: number for number, place in places.items()}
        # A cell that is absent goes back after the one that precedes it in the lab.
        restored: dict[int, list[Cell]] = {}
        previous = -1
        for number, cell in enumerate(ours):
            if number in places:
                previous = places[number]
            elif marking(cell):
                restored.setdefault(previous, []).append(copy.deepcopy(cell))
                name = marking(cell)["grade_id"]
                self.notes.append(f"The cell {name} was absent, and was put back.")

        cells = restored.get(-1, [])
        for place, cell in enumerate(theirs):
            lab_cell = ours[matched[place]] if place in matched else None
            cells += [self._own(cell)] if lab_cell is None else self._merged(cell, lab_cell)
            cells += restored.get(place, [])
        self.documents = self.pictures.not_shown()
        for name in self.documents[:MOST_ANNOUNCED]:
            cells.append(self._own({"source": self.pictures.announce(name)}))
        for number, cell in enumerate(cells):
            cell.id = f"cell-{number}"
        self.notebook = new_notebook(cells=cells, metadata=copy.deepcopy(rubric.blank.metadata))

    def _was_released(self, theirs: Cell) -> bool:
        return text_digest(theirs["source"]) in self.rubric.released

    def _merged(self, theirs: Cell, ours: Cell) -> Iterator[Cell]:
        cell, differs = copy.deepcopy(ours), theirs["source"].strip() != ours.source.strip()
        rebuilt = BUILD.findall(theirs["source"]) not in ([], BUILD.findall(ours.source))
        released = differs and (rebuilt or self._was_released(theirs) or _as_released(theirs, ours))
        stub_changed = _checksum(theirs) not in (None, marking(ours).get("checksum"))
        self.earlier_release |= released or stub_changed
        if marking(ours).get("solution") or not marking(ours):
            if differs and cell.cell_type == "code":
                cell.source = theirs["source"]
            elif differs:
                self._set_markdown(cell, theirs)
            if differs and not marking(ours):
                cell.metadata.setdefault("missinglab", {})["edited"] = not released
            if is_look(cell):
                cell.outputs = self._outputs(theirs)
            yield cell
        elif not differs or released:
            yield cell
        elif checked_exercise(ours):
            yield from (self._own(theirs), cell)
        else:
            yield from (cell, self._own(theirs))

    def _outputs(self, theirs: Cell) -> list[NotebookNode]:
        return sanitise.outputs(sanitise.part(theirs, "outputs", list), self.most_bytes)

    def _own(self, theirs: Cell) -> Cell:
        if theirs.get("cell_type") == "code":
            cell = new_code_cell(theirs["source"], outputs=self._outputs(theirs))
            if SKIPPED_AT_GRADING in sanitise.part(sanitise.part(theirs, "metadata"), "tags", list):
                cell.metadata.tags = [SKIPPED_AT_GRADING]
        else:
            self._set_markdown(cell := new_markdown_cell(), theirs)
        added = not self._was_released(theirs)
        cell.metadata.setdefault("missinglab", {}).update(added=added, edited=False)
        return cell

    def _set_markdown(self, cell: Cell, theirs: Cell) -> None:
        if len(markdown := theirs["source"]) > LONGEST_PROSE:
            markdown = markdown[:LONGEST_PROSE] + "\n\n[Cut here. The rest is in their file.]"
        markdown = self.pictures.embed(markdown, sanitise.part(theirs, "attachments"))
        cell.metadata["missinglab"] = {"markdown": markdown}
        cell.source = sanitise.html(markdown)


def _grade_id(cell: Cell) -> str:
    return sanitise.part(
        sanitise.part(sanitise.part(cell, "metadata"), "nbgrader"), "grade_id", str
    )


def _match(theirs: list[Cell], ours: list[Cell], notes: list[str]) -> dict[int, int]:
    """For each of the lab's cells that can be found, its place in the submission."""
    places: dict[int, int] = {}
    in_code = defined_in_code(theirs)

    def pair(same: Callable[[Cell, Cell], Any], note: str = "") -> None:
        taken = set(places.values())
        for number, cell in enumerate(ours):
            free = () if number in places else (p for p in range(len(theirs)) if p not in taken)
            if found := [place for place in free if same(cell, theirs[place])]:
                # Of two copies, the later is the one in force, unless it is still blank.
                changed = [place for place in found if theirs[place]["source"] != cell.source]
                answers = changed if marking(cell).get("solution") else []
                places[number] = (answers or found)[-1 if marking(cell) else 0]
                taken.add(places[number])
                if marking(cell) and (what := "was duplicated" if len(found) > 1 else note):
                    notes.append(f"The cell {_grade_id(cell)} {what}.")

    def same_name(cell: Cell, other: Cell) -> bool:
        if not marking(cell) or _grade_id(cell) != _grade_id(other):
            return False
        changed_type = cell.cell_type == "code" != other.get("cell_type")
        return not changed_type or _grade_id(cell) not in in_code

    pair(same_name)
    pair(_same_id, "had lost its metadata")
    pair(_same_content, "was found by its content")
    for number, cell in enumerate(ours):
        if is_written_answer(cell) and number not in places and number - 1 in places:
            place = places[number - 1] + 1
            follows = place < len(theirs) and place not in places.values()
            if follows and theirs[place].get("cell_type") != "code":
                places[number] = place
                notes.append(f"The cell {_grade_id(cell)} was found by its position.")
    return places


def _same_id(cell: Cell, other: Cell) -> bool:
    return cell.get("id") == other.get("id") and cell.cell_type == other.get("cell_type")


def _same_content(cell: Cell, other: Cell) -> bool:
    if name := checked_exercise(cell):
        return bool((call := CHECK_CALL.fullmatch(other["source"])) and call[1] == name)
    if not marking(cell).get("solution"):
        return cell.source.strip() == other["source"].strip()
    is_code = cell.cell_type == other.get("cell_type") == "code"
    return is_code and _grade_id(cell) in defined_names(other["source"])


def _checksum(theirs: Cell) -> object:
    return sanitise.part(sanitise.part(theirs, "metadata"), "nbgrader").get("checksum")


def _as_released(theirs: Cell, ours: Cell) -> bool:
    """An earlier release's version of a given cell must not undo the instructor's correction."""
    earlier = NotebookNode(ours | {"source": theirs["source"]})
    return bool(marking(ours)) and compute_checksum(earlier) == _checksum(theirs)
