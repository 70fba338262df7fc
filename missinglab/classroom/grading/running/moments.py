"""A notebook's variables as they stood at chosen moments. A student's install imports this too."""

import pickle
import sys
from collections.abc import Hashable, Iterable
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

END = "the end"
ALTERABLE = (list, dict, set, np.ndarray, pd.Series, pd.DataFrame)
LARGEST_KEPT = 2**22


def own_check(name: str) -> str:
    """The moment at which a student's own cell called `check` on an exercise."""
    return f"own check of {name}"


def above(name: str) -> str:
    """The moment before an exercise's own answer cell was run."""
    return f"above {name}"


def below(name: str) -> str:
    """The moment after an exercise's own answer cell was run."""
    return f"below {name}"


class Moments:
    def __init__(self, variables: dict[str, Any]):
        self.variables = variables
        self.kept: dict[str, dict[str, Any]] = {}
        self.contents: dict[str, dict[str, bytes | None]] = {}
        """Of the lists and tables that functions use, since a later cell may alter them."""
        self.distinct: dict[bytes | None, bytes | None] = {}
        # The lab's check cells would import this, but they are not run.
        variables["check"] = self.offer

    def remember(self, moment: str, offered: dict[str, Any] | None = None) -> None:
        kept = self.kept[moment] = self.variables | (offered or {})
        contents = {name: _contents(kept[name]) for name in self._used(kept.values(), kept)}
        self.contents[moment] = {n: self.distinct.setdefault(c, c) for n, c in contents.items()}

    def offer(self, name: str, answer: Any = ...) -> None:
        """Stands in for `check`: what a student gives it is their answer, whatever its name."""
        if isinstance(name, str) and answer is not ...:
            self.remember(own_check(name), {name: answer})

    def go_back(self, moment: str) -> None:
        self.variables.clear()
        self.variables.update(self.kept[moment])
        for name, contents in self.contents[moment].items():
            if contents and contents != _contents(self.variables[name]):
                with suppress(Exception):
                    self.variables[name] = pickle.loads(contents)

    def versions(self, name: str, moments: list[str]) -> list[str]:
        """Of these moments, the first for each state of the answer and of what it uses."""
        first: dict[Hashable, str] = {}
        for moment in filter(self.kept.__contains__, moments):
            kept, contents = self.kept[moment], self.contents[moment]
            used = self._used([kept.get(name)], kept)
            state = frozenset((each, contents[each] or id(kept[each])) for each in used)
            first.setdefault((id(kept.get(name)), state), moment)
        return list(first.values())

    def _used(self, values: Iterable[Any], kept: dict[str, Any]) -> set[str]:
        """The variables that the notebook's functions among these name, directly or not."""
        found, waiting = set[str](), list(values)
        while waiting:
            each = waiting.pop()
            if type(each) is FunctionType and each.__globals__ is self.variables:
                waiting.append(each.__code__)
            elif type(each) is CodeType:
                names = (kept.keys() & each.co_names) - found
                found |= names
                waiting += [*each.co_consts, *(kept[name] for name in names)]
        return found


def _contents(value: Any) -> bytes | None:
    with suppress(Exception):
        if isinstance(value, ALTERABLE) and sys.getsizeof(value) <= LARGEST_KEPT:
            return frozen if len(frozen := pickle.dumps(value)) <= LARGEST_KEPT else None
    return None
