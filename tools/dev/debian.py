# SPDX-License-Identifier: MIT
"""Packages of any Debian suite, by way of an apt state of our own.

The host's sources and lists are never written. Its proxy and credential settings still apply.
"""

import functools
import os
import platform
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import files, shell
from .cache import Cache
from .shell import DevError

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

# The host's hooks would refresh the host's own databases, and its extra indexes are of no use.
_CONFIGURATION = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
#clear APT::Default-Release;
APT::Architecture "{architecture}";
Acquire::Languages "none";
Acquire::Retries "3";
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
Acquire::IndexTargets::deb::Contents-deb::DefaultEnabled "false";
APT::Sandbox::User "root";
Dir::Etc::SourceList "{state}/sources.list";
Dir::Etc::SourceParts "{state}/empty";
Dir::Etc::Preferences "{state}/status";
Dir::Etc::PreferencesParts "{state}/empty";
Dir::State::Lists "{state}/lists";
Dir::State::Status "{state}/status";
Dir::Cache "{state}/cache";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "srcpkgcache.bin";
"""


def host_suite() -> str:
    return platform.freedesktop_os_release().get("VERSION_CODENAME", "")


def mirror(security: bool) -> str:
    """The address of Debian's archive, or of its security archive, as this machine knows it."""
    if override := os.environ.get("NPU_DEBIAN_MIRROR"):
        return override.rstrip("/") + ("-security" if security else "")
    suffix = "-security" if security else ""
    names = {name + suffix for name in (host_suite(), "stable", "oldstable")}
    query = ["apt-get", "indextargets", "--format", "$(RELEASE) $(COMPONENT) $(REPO_URI)"]
    # Only lists that were fetched have an origin, which tells Debian from other repositories.
    for narrowing in ("Origin: Debian", "--no-release-info"):
        for line in shell.output([*query, narrowing]).splitlines():
            release, component, address = [*line.split(), "", ""][:3]
            if release in names and component.endswith("main"):
                return address.rstrip("/")
    if security:
        return mirror(security=False) + suffix
    raise DevError("apt's sources name no Debian mirror; set NPU_DEBIAN_MIRROR to one")


def sources(name: str) -> list[str]:
    """The lines of sources.list for a system of this suite."""
    return [
        f"deb {mirror(security=False)} {name} main",
        f"deb {mirror(security=True)} {name}-security main",
    ]


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    depends: tuple[str, ...]
    source: str  # as a Built-Using field names it

    def dependency(self, prefix: str) -> str:
        for name in self.depends:
            if name.startswith(prefix):
                return name
        raise DevError(f"{self.name} {self.version} no longer depends on a {prefix}* package")


class Suite:
    """One suite's signed indexes, refreshed on construction. Use `suite()` to get one."""

    def __init__(self, cache: Cache, name: str, architecture: str) -> None:
        self._name = name
        self._state = cache.store / "apt" / f"{name}-{architecture}"
        address = mirror(security=name.endswith("-security"))
        with cache.lock(f"apt-{self._state.name}"):
            for folder in ("empty", "lists/partial", "cache/archives/partial"):
                (self._state / folder).mkdir(parents=True, exist_ok=True)
            (self._state / "status").touch()
            settings = _CONFIGURATION.format(state=self._state, architecture=architecture)
            (self._state / "apt.conf").write_text(settings)
            entry = f"[signed-by={KEYRING}] {address} {name} main"
            lines = [f"deb {entry}", f"deb-src {entry}"]
            if name.endswith("-backports"):
                # Its packages depend on those of the release.
                lines.append(f"deb {entry.replace('-backports main', ' main')}")
            (self._state / "sources.list").write_text("".join(f"{line}\n" for line in lines))
            try:
                shell.step(f"reading Debian's {name}", self._apt("get", "update", "--error-on=any"))
            except DevError as error:
                raise DevError(
                    f"cannot read {name} from the mirror {address}. Check the network and that "
                    f"debian-archive-keyring is current, or set NPU_DEBIAN_MIRROR.\n{error}"
                ) from error

    def _apt(self, tool: str, *arguments: str) -> list[str]:
        preferred = ["-t", self._name] * self._name.endswith("-backports")
        options = [] if "update" in arguments else preferred
        return [f"apt-{tool}", "-c", str(self._state / "apt.conf"), *options, *arguments]

    def package(self, name: str) -> Package:
        """The newest version of a binary package."""
        record = shell.attempt(self._apt("cache", "show", "--no-all-versions", name)).stdout
        fields = dict(re.findall(r"^(\w+): (.*)$", record, re.MULTILINE))
        if "Version" not in fields:
            raise DevError(f"Debian's {self._name} has no package {name}")
        depends = re.findall(r"(?:^|, )([^ ,]+)", fields.get("Depends", ""))
        source, _, own_version = fields.get("Source", name).partition(" ")
        source += f" (= {own_version.strip('()') or fields['Version']})"
        return Package(name, fields["Version"], tuple(depends), source)

    def source_version(self, name: str) -> str:
        """The newest version of a source package."""
        records = shell.attempt(self._apt("cache", "showsrc", "--only-source", name)).stdout
        versions: list[str] = re.findall(r"^Version: (.*)$", records, re.MULTILINE)
        if not versions:
            raise DevError(f"Debian's {self._name} has no source package {name}")
        return max(versions, key=functools.cmp_to_key(_compare_versions))

    def with_dependencies(self, names: list[str]) -> list[str]:
        """What apt would install for these on an empty system."""
        command = self._apt("get", "install", "--simulate", "--no-install-recommends", *names)
        return re.findall(r"^Inst (\S+)", shell.output(command), re.MULTILINE)

    def unpack(self, names: list[str], folder: Path) -> None:
        """Put the files of binary packages under a folder, without installing them."""
        with tempfile.TemporaryDirectory(dir=folder) as downloads:
            title = f"downloading {', '.join(names[:6])}" + " and more" * (len(names) > 6)
            shell.step(title, self._apt("get", "download", *names), cwd=Path(downloads))
            for archive in sorted(Path(downloads).glob("*.deb")):
                shell.output(["dpkg-deb", "-x", archive, folder])

    def unpack_source(self, name: str, version: str, folder: Path, *members: str) -> None:
        """Put a source package's upstream tree, or those members of it, into a folder."""
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as downloads:
            command = self._apt("get", "source", "--download-only", "--only-source")
            title = f"downloading the source of {name}"
            shell.step(title, [*command, f"{name}={version}"], cwd=Path(downloads))
            extract(next(Path(downloads).glob("*.orig.tar.?z")), folder, *members)


def extract(archive: Path, folder: Path, *members: str) -> None:
    """Unpack a tar archive without its top folder."""
    folder.mkdir(exist_ok=True)
    options = ["--strip-components=1", "--no-same-owner", "--wildcards"]
    shell.step(
        f"unpacking {archive.name}",
        ["tar", "-xf", archive, "-C", folder, *options, *(f"*/{member}" for member in members)],
    )


def run_with_own_libraries(script: Path, program: Path, root: Path, *lines: str) -> None:
    """Write a script that starts a program of another release, which is unpacked under `root`.

    The `lines` come first. They may use $root, and set the program's arguments.
    """
    libraries = '"$root/usr/lib/x86_64-linux-gnu'
    text = [
        "#!/bin/sh",
        f'root=$(dirname "$(realpath "$0")")/{os.path.relpath(root, script.parent)}',
        *lines,
        f'exec {libraries}/ld-linux-x86-64.so.2" --library-path {libraries}" \\',
        f'    --argv0 "$0" "$root/{program.relative_to(root)}" "$@"',
    ]
    files.write_if_changed(script, "".join(f"{line}\n" for line in text).encode(), 0o755)


def _compare_versions(left: str, right: str) -> int:
    return 1 if shell.call(["dpkg", "--compare-versions", left, "gt", right]) == 0 else -1


@functools.cache
def suite(cache: Cache, name: str, architecture: str = "amd64") -> Suite:
    return Suite(cache, name, architecture)
