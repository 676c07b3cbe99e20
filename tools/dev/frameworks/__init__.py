# SPDX-License-Identifier: MIT
"""What the plug-ins need from outside. Each module here defines one `FRAMEWORK`."""

import importlib
import pkgutil
from dataclasses import dataclass

from ..cache import Part


@dataclass(frozen=True)
class Suite:
    """What `./dev bench NAME` runs, where NAME is the framework's module here."""

    script: str  # in tools/bench; it prints Markdown
    python: Part  # the environment that runs it
    targets: tuple[str, ...]  # to build first
    parts: tuple[Part, ...] = ()  # besides those of `build`


@dataclass(frozen=True)
class Framework:
    packages: tuple[str, ...] = ()  # Debian's
    build: tuple[Part, ...] = ()  # for `build --all`, lint and the benchmarks
    test: tuple[Part, ...] = ()  # and for `test --all`
    long: tuple[Part, ...] = ()  # and for `test --long`
    bench: Suite | None = None


def by_name() -> dict[str, Framework]:
    return {
        module.name: importlib.import_module(f"{__name__}.{module.name}").FRAMEWORK
        for module in pkgutil.iter_modules(__path__)
    }


def everything() -> Framework:
    """The needs of all frameworks together."""
    each = by_name().values()
    return Framework(
        tuple(name for one in each for name in one.packages),
        tuple(part for one in each for part in one.build),
        tuple(part for one in each for part in one.test),
        tuple(part for one in each for part in one.long),
    )
