"""Skip the cells that only sample or plot, but for any statement of theirs that an answer needs."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from missinglab.classroom.course.lab import CHECKED, is_look, marking, without_magics
from missinglab.classroom.grading.code_names import (
    FILE_NAME,
    LONGEST_PARSED,
    UNPARSABLE,
    Code,
    Names,
)

SAMPLES = re.compile(r"\b(pm|pymc)\.sample\w*\(")
FUNCTION = re.compile(r"^def (\w+)", re.MULTILINE)
OPAQUE = re.compile(r"^%(%writefile|%file|time |run |store )|(?<![.\w])(exec|globals|open)\(", re.M)
"""What these define cannot be read from the code."""
STAR_IMPORT = re.compile(r"\bimport \*")


@dataclass(frozen=True, eq=False)
class Statement:
    source: str
    names: Names
    altered: set[str]
    """The names whose values it may change in place."""
    always: bool


def skipped_cells(code: Code, exercises: Collection[str]) -> dict[str, str]:
    """By the ID of each such cell, what is still run of it. That is seldom anything."""
    statements = {cell.id: _statements(cell.source) for cell in code.cells}
    needed = _needed([each for cell in statements.values() for each in cell], exercises)
    functions = {name for cell in code.cells for name in FUNCTION.findall(cell.source)}
    sampling = {cell.id: cell.source for cell in code.cells if SAMPLES.search(cell.source)}
    samplers = set(FUNCTION.findall("\n".join(sampling.values())))
    data = {name for each in needed for name in each.names.assigned} - functions - set(exercises)

    def is_own_fit(cell_id: str) -> bool:
        """One that is given an answer's data could alter them in ways that do not show."""
        used = code.names[cell_id].used
        return bool(cell_id in sampling or used & samplers) and used.isdisjoint(data)

    return {
        cell.id: "\n".join(each.source for each in statements[cell.id] if each in needed)
        for cell in code.cells
        if is_look(cell) or (not marking(cell) and is_own_fit(cell.id))
    }


def _needed(statements: list[Statement], exercises: Collection[str]) -> set[Statement]:
    """Those that define an answer or give one to `check`, and all that these rest on."""
    modules = {name for each in statements for name in each.names.imported}
    setting = defaultdict(list)
    for each in statements:
        for name in each.names.bound | (each.altered - modules):
            setting[name].append(each)
    waiting = [each for each in statements if each.always]
    waiting += [each for name in exercises for each in setting.pop(name, [])]
    needed = set()
    while waiting:
        needed.add(statement := waiting.pop())
        waiting += [each for name in statement.names.used for each in setting.pop(name, [])]
    return needed


def _statements(source: str) -> list[Statement]:
    opaque = bool(OPAQUE.search(source))
    if not opaque and len(source) <= LONGEST_PARSED:
        try:
            return [*map(_statement, ast.parse(without_magics(source), FILE_NAME).body)]
        except UNPARSABLE:
            pass
    return [Statement(source, Names.of(source), set(), opaque or bool(CHECKED.search(source)))]


def _statement(node: ast.stmt) -> Statement:
    source = ast.unparse(node)
    always = bool(STAR_IMPORT.search(source) or CHECKED.search(source))
    return Statement(source, Names.of(source), set(_altered([node])), always)


def _altered(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """`x` in `x[0] = 1`, `x.a += 1` and `x.update()`, outside any function."""
    for node in (each for each in nodes if not isinstance(each, ast.FunctionDef)):
        target = None
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            target = node.value
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = getattr(node.value.func, "value", None)
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id
        yield from _altered(ast.iter_child_nodes(node))
