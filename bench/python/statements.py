"""Lists or changes the statements in the functions of a package.

statements.py list PACKAGE                 prints them as JSON
statements.py mutate PACKAGE COPY ID...    makes the copy's files those of the package, with these statements changed
"""

import ast
import json
import py_compile
import re
import sys
from collections.abc import Iterator
from pathlib import Path

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
LOGGING = re.compile(r"(self\.)?_?(logger|logging|log|warnings)\.|print\(")


def does_nothing(node: ast.stmt) -> bool:
    """Whether Python compiles the statement to no code, as it does a docstring."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_bare_annotation = isinstance(node, ast.AnnAssign) and node.value is None
    return is_constant or is_bare_annotation or isinstance(node, (ast.Global, ast.Nonlocal))


def statements_in(node: ast.AST, in_function: bool = False) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if in_function and isinstance(child, ast.stmt) and not does_nothing(child):
            yield child
        yield from statements_in(child, in_function or isinstance(child, FUNCTIONS))


def last_line_of_head(node: ast.stmt) -> int:
    """A statement with a body has run if a line before its body has."""
    inner = [child.lineno for child in ast.walk(node) if isinstance(child, ast.stmt) and child is not node]
    return max(node.lineno, min(inner) - 1) if inner else node.end_lineno or node.lineno


def change_of(node: ast.stmt) -> str | None:
    if isinstance(node, (ast.If, ast.While)):
        return "turn round"
    if isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign)):
        return "drop"
    if not isinstance(node, ast.Expr):
        return None
    call = node.value.value if isinstance(node.value, ast.Await) else node.value
    return "drop" if isinstance(call, ast.Call) and not LOGGING.match(ast.unparse(call)) else None


def id_of(file: str, node: ast.stmt) -> str:
    return f"{file}:{node.lineno}:{node.col_offset}"


def files_of(package: Path) -> list[str]:
    return sorted(str(path.relative_to(package)) for path in package.rglob("*.py"))


def describe(package: Path) -> list[dict[str, object]]:
    return [
        {
            "id": id_of(file, node),
            "file": file,
            "firstLine": node.lineno,
            "lastLine": last_line_of_head(node),
            "change": change_of(node),
            "text": ast.unparse(node).partition("\n")[0][:120],
        }
        for file in files_of(package)
        for node in statements_in(ast.parse((package / file).read_text()))
    ]


class Mutator(ast.NodeTransformer):
    def __init__(self, file: str, ids: list[str]) -> None:
        self.file = file
        self.ids = ids

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node, ast.stmt) or id_of(self.file, node) not in self.ids:
            return node
        if not isinstance(node, (ast.If, ast.While)):
            return ast.Pass()
        node.test = ast.UnaryOp(ast.Not(), node.test)
        return node


def mutate(package: Path, copy: Path, ids: list[str]) -> None:
    for file in files_of(package):
        source = (package / file).read_text()
        if any(each.startswith(f"{file}:") for each in ids):
            source = ast.unparse(Mutator(file, ids).visit(ast.parse(source)))
        if (copy / file).read_text() != source:
            (copy / file).write_text(source)
            py_compile.compile(str(copy / file), doraise=True)


if __name__ == "__main__":
    command, package, *rest = sys.argv[1:]
    if command == "list":
        print(json.dumps(describe(Path(package))))
    else:
        mutate(Path(package), Path(rest[0]), rest[1:])
