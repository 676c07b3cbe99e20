# SPDX-License-Identifier: MIT
"""The public names and parameters of npu_stack, against python.txt. No framework is imported."""

import ast
from pathlib import Path

HERE = Path(__file__).parent
PACKAGE = HERE.parents[1] / "python/npu_stack"
MODULES = ["", "compare", "convert", "executorch", "litert", "onnxruntime", "quantize"]
MODULES += ["torch", "torch/build"]
RECORDED = {line for line in (HERE / "python.txt").read_text().splitlines() if line[0] != "#"}


def is_public(name):
    return not name.startswith("_") or name in ("__init__", "__call__")


def parameters(owner, arguments):
    for index, argument in enumerate(arguments.posonlyargs + arguments.args):
        if is_public(argument.arg) and argument.arg not in ("self", "cls"):
            yield f"{owner}({argument.arg} at {index})"
    yield from (f"{owner}({argument.arg}=)" for argument in arguments.kwonlyargs)


def attributes(owner, definition):
    """Those that a class's methods set."""
    for node in ast.walk(definition):
        is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_set and ast.unparse(node.value) == "self" and is_public(node.attr):
            yield f"{owner}.{node.attr}"


def members(owner, body):
    for node in body:
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        name = getattr(node, "name", None) or getattr(target, "id", "_")
        if is_public(name):
            yield f"{owner}.{name}"
            if isinstance(node, ast.ClassDef):
                yield from members(f"{owner}.{name}", node.body)
                yield from attributes(f"{owner}.{name}", node)
            elif isinstance(node, ast.FunctionDef):
                yield from parameters(f"{owner}.{name}", node.args)


def definitions(path):
    """A module's own statements, and those that it takes from others for its __all__."""
    body = ast.parse(path.read_text()).body
    if "__all__" not in path.read_text():
        return body
    imports = [node for node in body if isinstance(node, ast.ImportFrom) and node.module]
    (listed,) = [node.value for node in body if ast.unparse(node).startswith("__all__")]
    for line in [node for node in imports if node.level and "." not in node.module]:
        names = {alias.name for alias in line.names} & set(ast.literal_eval(listed))
        file = path.parents[line.level - 1] / f"{line.module}.py"
        source = definitions(file) if file.exists() else []
        body += [node for node in source if getattr(node, "name", None) in names]
    return body


def torch_npu():
    """Not what only PyTorch calls, which __all__ leaves out."""
    body = definitions(PACKAGE / "_torch/device.py")
    (listed,) = [node.value for node in body if ast.unparse(node).startswith("__all__")]
    names = ast.literal_eval(listed)
    return members("torch.npu", [node for node in body if getattr(node, "name", None) in names])


def facts():
    found = set(torch_npu())
    for module in MODULES:
        place = PACKAGE / module
        path = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        name = f"npu_stack/{module}".replace("/", ".").rstrip(".")
        found |= set(members(name, definitions(path)))
    return found


def test_nothing_that_was_public_has_gone_or_moved():
    assert sorted(RECORDED - facts()) == []


def test_all_that_is_public_is_recorded():
    assert sorted(facts() - RECORDED) == []
    public = {path.stem for path in PACKAGE.iterdir() if path.suffix in ("", ".py")}
    covered = {module.split("/")[0] or "__init__" for module in MODULES}
    assert set(filter(is_public, public)) == covered
