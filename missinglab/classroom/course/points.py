"""What a learner has earned in a lab, what is judged only at grading, and what is left."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from missinglab.checking.verdict import ANSWERED, Outcome
from missinglab.checking.whereabouts import LabFiles, Notebook
from missinglab.classroom.course.lab import CHECKED, is_written_answer, marking

STUB = "YOUR ANSWER HERE"


class State(Enum):
    """Each with its sign in `missinglab progress`."""

    EARNED, PENDING, LEFT = "#", "?", "."


@dataclass(frozen=True)
class Item:
    name: str
    points: float
    state: State
    remark: str


@dataclass(frozen=True)
class Points:
    items: list[Item]
    self_study: bool

    @classmethod
    def of(
        cls,
        files: LabFiles,
        notebook: Notebook | None,
        outcomes: Mapping[str, str],
        remarks: Mapping[str, str] | None = None,
    ) -> "Points":
        """In the notebook's order. `remarks` say more than the outcomes do."""
        cells = notebook.cells if notebook else []
        worth, written = {}, set()
        for cell in cells:
            name = marking(cell).get("grade_id")
            if is_written_answer(cell) and cell["source"].replace(STUB, "").strip():
                written.add(name)
            if marking(cell).get("grade"):
                # A check that was edited to take a renamed answer is worth what it was.
                for each in (
                    [name] if is_written_answer(cell) else CHECKED.findall(cell["source"])[:1]
                ):
                    worth[each] = float(marking(cell).get("points", 0))
        items = []
        for name in [*(n for n in worth if n in files.exercises), *files.exercises]:
            if files.exercises[name]["kind"] == "written":
                state, remark = _written(name, name in written, bool(files.answers))
            else:
                state, remark = _checked(outcomes.get(name))
            items.append(Item(name, worth.get(name, 0), state, (remarks or {}).get(name, remark)))
        return cls(list(dict.fromkeys(items)), bool(files.answers))

    def where(self, state: State) -> list[Item]:
        return [item for item in self.items if item.state is state]

    def total(self, state: State | None = None) -> float:
        return sum(item.points for item in (self.where(state) if state else self.items))

    def summary(self) -> str:
        if not self.total():
            right = f"{len(self.where(State.EARNED))} of {len(self.items)} answers are right"
            return f"{right}. This notebook has lost its cells' points, but grading knows them"
        parts = [f"{self.total(State.EARNED):g} of {self.total():g} points earned"]
        if self.where(State.PENDING):
            how = "for you to mark" if self.self_study else "to be judged at grading"
            parts += [f"{self.total(State.PENDING):g} {how}"]
        return ", ".join([*parts, f"{self.total(State.LEFT):g} left"])

    def lines(self) -> Iterator[str]:
        width = max(len(item.name) for item in self.items)
        for item in self.items:
            yield f"{item.name:{width}}  {_shown(item):>8}  {item.remark}"

    def markdown(self) -> str:
        rows = [
            f"| `{item.name}` | {_shown(item)} | {item.remark.replace('|', r'\|')} |"
            for item in self.items
        ]
        return "\n".join(["| Answer | Points | |", "|:--|--:|:--|", *rows])


def _shown(item: Item) -> str:
    earned = {State.EARNED: f"{item.points:g}", State.PENDING: "?", State.LEFT: "0"}[item.state]
    return f"{earned} of {item.points:g}"


def _written(name: str, begun: bool, self_study: bool) -> tuple[State, str]:
    if not begun:
        return State.LEFT, f'Not written yet. Type it in place of "{STUB}".'
    how = f'Compare it with `solution("{name}")`.' if self_study else "A person marks it."
    return State.PENDING, f"Written. {how}"


def _checked(outcome: str | None) -> tuple[State, str]:
    if outcome == Outcome.RIGHT:
        return State.EARNED, "Right."
    if outcome == ANSWERED:
        return State.PENDING, "Answered. Whether that is right is told at grading."
    return State.LEFT, f"Its last check said: {outcome}." if outcome else "Not checked yet."
