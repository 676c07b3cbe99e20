# SPDX-License-Identifier: MIT
"""Single files from the web, each pinned by its content."""

import hashlib
import http.client
import os
import shutil
import tempfile
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path

from . import shell
from .shell import DevError, say

_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Site:
    address: str
    variable: str  # of the environment, which names a mirror

    def download(self, path: str, sha256: str, destination: Path) -> None:
        url = f"{(os.environ.get(self.variable) or self.address).rstrip('/')}/{path}"
        say(f"downloading {url}")
        advice = f"check the network, or set {self.variable} to a mirror"
        try:
            with (
                urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
                destination.open("wb") as file,
            ):
                shutil.copyfileobj(response, file)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise DevError(f"cannot download {url}: {error}; {advice}") from error
        with destination.open("rb") as content:
            found = hashlib.file_digest(content, "sha256").hexdigest()
        if found != sha256:
            raise DevError(f"{url} has the SHA-256 {found} in place of {sha256}; {advice}")


CONDA_FORGE = Site("https://conda.anaconda.org/conda-forge", "NPU_CONDA_FORGE_MIRROR")
HUGGING_FACE = Site("https://huggingface.co", "HF_ENDPOINT")


def unpack_conda_package(name: str, sha256: str, member: str, destination: Path) -> None:
    """Move one folder out of a package of conda-forge, which is a zip file around a tar archive."""
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        package = Path(folder) / "package"
        CONDA_FORGE.download(f"linux-64/{name}.conda", sha256, package)
        with zipfile.ZipFile(package) as outer:
            archive = outer.extract(f"pkg-{name}.tar.zst", folder)
        shell.output(["tar", "--zstd", "--no-same-owner", "-xf", archive, "-C", folder, member])
        (Path(folder) / member).rename(destination)
