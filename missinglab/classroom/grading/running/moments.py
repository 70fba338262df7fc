"""A notebook's variables as they stood at chosen moments. A student's install imports this too."""

from typing import Any

END = "the end"


def own_check(name: str) -> str:
    """The moment at which a student's own cell called `check` on an exercise."""
    return f"own check of {name}"


def above(name: str) -> str:
    """The moment before an exercise's own answer cell was run."""
    return f"above {name}"


class Moments:
    def __init__(self, variables: dict[str, Any]):
        self.variables = variables
        self.kept: dict[str, dict[str, Any]] = {}
        # The lab's check cells would import this, but they are not run.
        variables["check"] = self.offer

    def remember(self, moment: str) -> None:
        self.kept[moment] = dict(self.variables)

    def offer(self, name: str, answer: Any = ...) -> None:
        """Stands in for `check`: what a student gives it is their answer, whatever its name."""
        if isinstance(name, str) and answer is not ...:
            self.kept[own_check(name)] = self.variables | {name: answer}

    def go_back(self, moment: str) -> None:
        self.variables.clear()
        self.variables.update(self.kept[moment])

    def versions(self, name: str, moments: list[str]) -> list[str]:
        """Of these moments, the first at which the name had each of its values."""
        first: dict[int, str] = {}
        for moment in filter(self.kept.__contains__, moments):
            first.setdefault(id(self.kept[moment].get(name)), moment)
        return list(first.values())
