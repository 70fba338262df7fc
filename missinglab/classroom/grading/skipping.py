"""Skip the cells that only sample or plot, but for any statement of theirs that an answer needs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile

from missinglab.classroom.course.lab import Cell, is_look, marking
from missinglab.classroom.grading.statements import Statement, statements_of

SAMPLES = re.compile(r"\b(pm|pymc)\.sample\w*\(")
NUMBER = re.compile(r"\w+ = -?[\d.]+")


def skipped_cells(cells: Sequence[Cell], exercises: Collection[str]) -> dict[str, str]:
    """By the ID of each such cell, what is still run of it. That is seldom anything."""
    by_cell = [statements_of(cell.source) for cell in cells]
    needed = _needed(by_cell, exercises, set(_unreached(cells, by_cell, exercises)))
    functions = [each for statements in by_cell for each in statements if each.is_function]
    samplers = {n for each in functions if SAMPLES.search(each.source) for n in each.names.assigned}
    alterable = [each for each in needed if not (each.is_function or NUMBER.fullmatch(each.source))]
    data = {name for each in alterable for name in each.names.assigned} - set(exercises)

    def is_own_fit(statements: list[Statement]) -> bool:
        """One that is given an answer's data could alter them in ways that do not show."""
        acts = [each for each in statements if not each.is_function]
        samples = any(SAMPLES.search(each.source) or each.names.used & samplers for each in acts)
        return samples and all(each.names.used.isdisjoint(data) for each in acts)

    return {
        cell.id: "\n".join(each.source for each in statements if each in needed)
        for cell, statements in zip(cells, by_cell, strict=True)
        if is_look(cell) or (not marking(cell) and is_own_fit(statements))
    }


def _unreached(
    cells: Sequence[Cell], by_cell: list[list[Statement]], exercises: Collection[str]
) -> Iterator[Statement]:
    """In Jupyter, a lab's look stops where it calls an answer that is still blank."""
    blank = set[str]()

    def succeeds(statement: Statement) -> bool:
        return statement.is_function or statement.names.used.isdisjoint(blank)

    for cell, statements in zip(cells, by_cell, strict=True):
        if is_look(cell):
            yield from dropwhile(succeeds, statements)
        for each in statements:
            blank -= each.names.bound
            if each.is_function and "raise NotImplementedError" in each.source:
                blank |= each.names.assigned.intersection(exercises)


def _needed(
    by_cell: list[list[Statement]], exercises: Collection[str], unreached: set[Statement]
) -> set[Statement]:
    """Those that define an answer or are always run, and all that these rest on."""
    place = {each: number for number, statements in enumerate(by_cell) for each in statements}
    setting, needed = _setting(place), set()
    roots = {each for name in exercises for each in setting.pop(name, [])}
    # A name is followed once, so begin with the root that has the most cells above it.
    for root in sorted(roots | {s for s in place if s.always_run}, key=lambda s: -place[s]):
        waiting = [root]
        while waiting:
            needed.add(statement := waiting.pop())
            for name in statement.names.used:
                everywhere = setting.pop(name, [])
                above = [each for each in everywhere if place[each] <= place[root]]
                waiting += [each for each in above if each not in unreached] or above or everywhere
    return needed


def _setting(statements: Collection[Statement]) -> dict[str, list[Statement]]:
    """For each name, the statements that may give it a value or change its value."""
    modules = {name for each in statements for name in each.names.imported}
    globals_of = {
        n: s.declared_global for s in statements if s.is_function for n in s.names.assigned
    }
    setting = defaultdict(list)
    for each in statements:
        by_calls = (globals_of.get(name, ()) for name in each.names.used)
        for name in each.names.bound.union(each.altered - modules, *by_calls):
            setting[name].append(each)
    return setting
