"""Split a cell into its statements, and read what each may use and change."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from IPython.core.inputtransformer2 import TransformerManager

from missinglab.classroom.course.lab import CHECKED
from missinglab.classroom.grading.code_names import FILE_NAME, LONGEST_PARSED, UNPARSABLE, Names

WRAPPERS = re.compile(r"\A\s*%%(time|capture|prun)\b.*|%time (?=\w)")
"""Magics that run ordinary code in the notebook's own variables."""
MAGIC = re.compile(r"^[ \t]*[%!?]|= *[%!]|\? *$", re.MULTILINE)
MOST_MAGICS = 30
"""IPython reads the whole cell again for each."""
OPAQUE = re.compile(
    r"\bimport \*|(?<![.\w])(exec|globals)\(|_magic\('(writefile|file|run|store|cd|load_ext)'"
)
"""What these define cannot be read from the code."""


@dataclass(frozen=True, eq=False)
class Statement:
    source: str
    names: Names
    altered: frozenset[str] = frozenset()
    """The names whose values it may change in place."""
    always_run: bool = True
    is_function: bool = False
    declared_global: frozenset[str] = frozenset()


def statements_of(source: str) -> list[Statement]:
    """A cell that cannot be split is one statement, which is always run."""
    magics = len(MAGIC.findall(source[:LONGEST_PARSED]))
    if len(source) > LONGEST_PARSED or magics > MOST_MAGICS:
        return [Statement(source, Names.of(source))]
    try:
        python = TransformerManager().transform_cell(WRAPPERS.sub("", source))
        return [*map(_statement, ast.parse(python, FILE_NAME).body)]
    except (*UNPARSABLE, RuntimeError):
        return [Statement(source, Names(set(), set(), set()))]


def _statement(node: ast.stmt) -> Statement:
    names = Names.of(source := ast.unparse(node))
    return Statement(
        source,
        replace(names, used=names.used.union(_named_in_text(node), _presupposed(node))),
        frozenset(_altered(node)),
        bool(OPAQUE.search(source) or CHECKED.search(source)),
        isinstance(node, ast.FunctionDef),
        frozenset(n for each in ast.walk(node) if isinstance(each, ast.Global) for n in each.names),
    )


def _named_in_text(statement: ast.stmt) -> Iterator[str]:
    """A formula, or a pandas query, looks its names up among the notebook's variables."""
    remarks = {node.value for node in ast.walk(statement) if isinstance(node, ast.Expr)}
    for node in ast.walk(statement):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in remarks:
            yield from re.findall(r"\w+" if "~" in node.value else r"@(\w+)", node.value)


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, ast.FunctionDef):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _outside_functions(child)


def _presupposed(statement: ast.stmt) -> Iterator[str]:
    """`x` in `del x` and `x += 1`, which fail without it, though `symtable` sees no use."""
    for node in _outside_functions(statement):
        match node:
            case ast.Name(name, ast.Del()) | ast.AugAssign(ast.Name(name)):
                yield name


def _altered(statement: ast.stmt) -> Iterator[str]:
    """`x` in `x[0] = 1`, `x.a += 1` and `x.update()`, outside any function."""
    for node in _outside_functions(statement):
        target = None
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            target = node.value
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = getattr(node.value.func, "value", None)
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id
