# SPDX-License-Identifier: MIT
"""What the plug-ins need from outside. Each module here defines one `FRAMEWORK`."""

import importlib
import pkgutil
from dataclasses import dataclass

from ..cache import Part


@dataclass(frozen=True)
class Framework:
    packages: tuple[str, ...] = ()  # Debian's
    build: tuple[Part, ...] = ()  # for `build --all`, lint and the benchmarks
    test: tuple[Part, ...] = ()  # and for `test --all`
    long: tuple[Part, ...] = ()  # and for `test --long`


def everything() -> Framework:
    """The needs of all frameworks together."""
    each: list[Framework] = [
        importlib.import_module(f"{__name__}.{module.name}").FRAMEWORK
        for module in pkgutil.iter_modules(__path__)
    ]
    return Framework(
        tuple(name for one in each for name in one.packages),
        tuple(part for one in each for part in one.build),
        tuple(part for one in each for part in one.test),
        tuple(part for one in each for part in one.long),
    )
