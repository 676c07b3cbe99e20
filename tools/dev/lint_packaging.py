# SPDX-License-Identifier: MIT
"""The commands that check what is not run from here: the Yocto layer and GitHub's files."""

from pathlib import Path

from . import python_env, shell
from .cache import Cache, Part, Release
from .download import unpack_conda_package

_ACTIONLINT_RELEASE = "1.7.12-h8bc977c_0"
_ACTIONLINT_SHA256 = "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209"

_OELINT_SUPPRESSED = (
    # It would use the network.
    "oelint.vars.homepageping",
    # The project has no address, and nothing here is for the build machine.
    "oelint.var.mandatoryvar.HOMEPAGE",
    "oelint.var.suggestedvar.BUGTRACKER",
    "oelint.var.suggestedvar.CVE_PRODUCT",
    "oelint.var.bbclassextend",
)

# This stops short of evaluating a recipe, which would need the other layers. BitBake's wheel
# leaves out its hash server, which the parser imports and never uses.
_PARSE = """
import os, sys, types
sys.modules["hashserv"] = sys.modules["hashserv.client"] = types.ModuleType("hashserv")
import bb.parse.parse_py.BBHandler as handler
for name in sys.argv[1:]:
    handler.get_statements(name, os.path.abspath(name), os.path.basename(name))
    if handler.__infunc__:
        sys.exit(f"{name}: the function {handler.__infunc__[0]} is never closed")
"""


def _unpack_actionlint(folder: Path) -> None:
    package = f"actionlint-{_ACTIONLINT_RELEASE}"
    unpack_conda_package(package, _ACTIONLINT_SHA256, "bin", folder / "bin")


ACTIONLINT = Part(
    "actionlint",
    "actionlint",
    10,
    lambda _: Release(_ACTIONLINT_RELEASE, _unpack_actionlint),
    pinned=_ACTIONLINT_RELEASE,
)


def in_layer(name: str) -> bool:
    return name.startswith("packaging/meta-npu/") and name.endswith((".bb", ".bbclass", ".conf"))


def for_github(name: str) -> bool:
    return name == "action.yml" or name.startswith(".github/workflows/")


def oelint(cache: Cache, names: list[str]) -> shell.Command:
    options = ["--quiet", "--release=wrynose", *(f"--suppress={r}" for r in _OELINT_SUPPRESSED)]
    return [python_env.python(cache, python_env.LINT), "-m", "oelint_adv", *options, *names]


def bitbake_parser(cache: Cache, names: list[str]) -> shell.Command:
    return [python_env.python(cache, python_env.LINT), "-c", _PARSE, *names]


def actionlint(cache: Cache) -> shell.Command:
    """It reads every workflow, and the action by way of the one that uses it."""
    return [cache.get(ACTIONLINT) / "bin/actionlint", "-no-color"]
