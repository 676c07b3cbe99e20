# SPDX-License-Identifier: MIT
"""The public names and parameters of npu_stack, against python.txt. No framework is imported."""

import ast
from pathlib import Path

HERE = Path(__file__).parent
PACKAGE = HERE.parents[1] / "python/npu_stack"
MODULES = ["", "compare", "convert", "executorch", "litert", "onnxruntime"]
RECORDED = {line for line in (HERE / "python.txt").read_text().splitlines() if line[0] != "#"}


def is_public(name):
    return not name.startswith("_") or name in ("__init__", "__call__")


def parameters(owner, arguments):
    for index, argument in enumerate(arguments.posonlyargs + arguments.args):
        if argument.arg not in ("self", "cls"):
            yield f"{owner}({argument.arg} at {index})"
    yield from (f"{owner}({argument.arg}=)" for argument in arguments.kwonlyargs)


def members(owner, body):
    for node in body:
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        name = getattr(node, "name", None) or getattr(target, "id", "_")
        if is_public(name):
            yield f"{owner}.{name}"
            if isinstance(node, ast.ClassDef):
                yield from members(f"{owner}.{name}", node.body)
            elif isinstance(node, ast.FunctionDef):
                yield from parameters(f"{owner}.{name}", node.args)


def definitions(path):
    """A module's own statements, and those that it takes from others for its __all__."""
    body = ast.parse(path.read_text()).body
    if "__all__" not in path.read_text():
        return body
    for line in [node for node in body if isinstance(node, ast.ImportFrom) and node.module]:
        names = {alias.name for alias in line.names}
        source = definitions(path.with_name(f"{line.module}.py"))
        body += [node for node in source if getattr(node, "name", None) in names]
    return body


def facts():
    found = set()
    for module in MODULES:
        place = PACKAGE / module
        path = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        found |= set(members(f"npu_stack.{module}".rstrip("."), definitions(path)))
    return found


def test_nothing_that_was_public_has_gone_or_moved():
    assert sorted(RECORDED - facts()) == []


def test_all_that_is_public_is_recorded():
    assert sorted(facts() - RECORDED) == []
    public = {path.stem for path in PACKAGE.iterdir() if path.suffix in ("", ".py")}
    assert set(filter(is_public, public)) == {*MODULES[1:], "__init__", "torch"}
