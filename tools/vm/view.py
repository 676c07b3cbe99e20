# SPDX-License-Identifier: MIT
"""Which of the host's files a guest sees, as rules for device/qemu/npu-view.c or file_server/."""

import contextlib
import enum
import os
import pwd
import stat
from pathlib import Path

ROOT = Path("/")
# The guest has its own of these. It starts them empty, but for what it is shown in them.
SCRATCH = (Path("/tmp"), Path("/run"), Path("/dev/shm"))
# The host's would give away its processes' memory and variables.
_KERNELS = (Path("/dev"), Path("/proc"), Path("/sys"))
_SYSTEM = (
    "/bin /boot /etc /gnu/store /lib /lib32 /lib64 /libx32 /nix/store /opt /sbin /snap /usr "
    "/var/cache /var/lib"
)
_COMMON = "/home /media /mnt /root /srv /var /var/tmp"
_MAX_LINKS = 40


class Rule(enum.Enum):
    ALL = "a"
    PUBLIC = "p"
    EMPTY = "e"
    INHERIT = "i"


def _homes() -> set[Path]:
    names = [os.environ.get("HOME", "")]
    with contextlib.suppress(KeyError):
        names.append(pwd.getpwuid(os.getuid()).pw_dir)
    return {Path(name) for name in names if os.path.isabs(name)}


def _is_kernels(path: Path) -> bool:
    return any(map(path.is_relative_to, _KERNELS)) and not path.is_relative_to("/dev/shm")


def is_public(mode: int) -> bool:
    needed = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(mode) else 0)
    return mode & needed == needed


def _all_may_read(path: Path) -> bool:
    return is_public(path.stat().st_mode)


def is_system(path: Path) -> bool:
    """Whether a guest with a root of its own has its own files at this path."""
    places = (Path(os.path.abspath(path)), Path(os.path.realpath(path)))
    return any(place.is_relative_to(name) for place in places for name in _SYSTEM.split())


class View:
    """At first: an empty home folder and, `with_system`, the system's public files."""

    def __init__(self, with_system: bool) -> None:
        self.with_system = with_system
        self._rules = {ROOT: Rule.EMPTY} | dict.fromkeys(_KERNELS, Rule.EMPTY)
        for folder in SCRATCH:
            self.lead_to(folder)
        self.homes = {home for name in _homes() if (home := self.lead_to(name))}
        # A service's home may lie among the system's files.
        self._rules |= dict.fromkeys(self.homes, Rule.EMPTY)
        for name in _SYSTEM.split() if with_system else ():
            if (real := self.lead_to(Path(name))) and _all_may_read(real):
                self._rules[real] = Rule.PUBLIC

    def holds_a_home(self, folder: Path) -> bool:
        return folder == ROOT or any(home.is_relative_to(folder) for home in self.homes)

    def is_too_wide(self, folder: Path) -> bool:
        """Whether a real path holds so much that only the user may decide to show it."""
        common = folder in SCRATCH or str(folder) in _COMMON.split()
        return common or self.holds_a_home(folder)

    def lead_to(self, path: Path) -> Path | None:
        """Show the folders and links on the way to `path`, with nothing else in them.

        Returns the real path, if it exists and is the host's to show.
        """
        place, links = ROOT, 0
        names = list(reversed(path.absolute().parts))
        while names:
            name = names.pop()
            place = place.parent if name == ".." else place / name.replace("//", "/")
            if _is_kernels(place) and not (names and place == Path("/dev")):
                return None
            if not os.path.lexists(place):
                return None
            self._rules.setdefault(place, Rule.INHERIT)
            if place.is_symlink():
                if (links := links + 1) > _MAX_LINKS:
                    return None
                names += reversed(place.readlink().parts)
                place = place.parent
        return place

    def show(self, path: Path) -> None:
        """Show a file or a whole folder, as the user has asked."""
        if real := self.lead_to(path):
            self._rules[real] = Rule.ALL
            if real in SCRATCH:
                self._rules |= dict.fromkeys(real.iterdir(), Rule.ALL)

    def infer(self, path: Path) -> Path | None:
        """Show what the command seems to need, within reason. Returns the real path if shown.

        A public folder of the system keeps its private files.
        """
        if not self.with_system and is_system(path):
            return None
        real = self.lead_to(path)
        if real is None or self.is_too_wide(real):
            return None
        if not self._is_public(real):
            self._rules[real] = Rule.ALL
        return real

    def _is_public(self, path: Path) -> bool:
        for place in (path, *path.parents):
            rule = self._rules.get(place)
            if rule is Rule.EMPTY or not _all_may_read(place):
                break
            if rule is Rule.PUBLIC:
                return True
        return False

    def in_scratch(self) -> list[Path]:
        """What is shown at the top of the guest's scratch folders."""
        return sorted(path for path in self._rules if path.parent in SCRATCH)

    def rules(self) -> dict[Path, Rule]:
        """Leaves out the rules that a folder which is shown whole overrides."""
        whole = {path for path, rule in self._rules.items() if rule is Rule.ALL}
        return {
            path: rule
            for path, rule in self._rules.items()
            if whole.isdisjoint(path.parents) or any(map(path.is_relative_to, _KERNELS))
        }
