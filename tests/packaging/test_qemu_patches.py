# SPDX-License-Identifier: MIT
"""How device/qemu/patches reach a source tree that other checkouts use too."""

import difflib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from places import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "tools"))
from dev import parts, patches, qemu
from dev.cache import Cache
from dev.shell import DevError

PRISTINE = {"a.c": "one\ntwo\nthree\n", "b.c": "four\n", "hw/misc/meson.build": "five\n"}


@pytest.fixture
def tree(tmp_path):
    folder = tmp_path / "qemu"
    for name, text in PRISTINE.items():
        (folder / "pristine" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "pristine" / name).write_text(text)
        os.utime(folder / "pristine" / name, (1, 1))
    shutil.copytree(folder / "pristine", folder / "source")
    (folder / "built-using").write_text("qemu (= 1:10.0.1+ds-1), seabios (= 1.16.3-2)")
    return folder


def contents(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def write_patch(path, name, old, new):
    lines = (text.splitlines(keepends=True) for text in (old, new))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(difflib.unified_diff(*lines, f"a/{name}", f"b/{name}")))
    return path


def apply(tree, *changes):
    """Each change is (file, old text, new text). Gives the files that were written."""
    series = [write_patch(tree / f"{n}.patch", *change) for n, change in enumerate(changes)]
    for path in (tree / "source").rglob("*"):
        os.utime(path, (2, 2))
    with patches.applied(tree / "pristine", series, tree / "source"):
        pass
    assert contents(tree / "pristine") == PRISTINE
    paths = filter(Path.is_file, (tree / "source").rglob("*"))
    return {path.name for path in paths if path.stat().st_mtime != 2}


def test_added_changed_and_removed_patches_rewrite_only_their_files(tree):
    first = ("a.c", PRISTINE["a.c"], "one\n2\nthree\n")
    second = ("a.c", "one\n2\nthree\n", "one\n2\n3\n")
    changed = ("a.c", PRISTINE["a.c"], "1\ntwo\nthree\n")
    added = ("new.h", "", "six\n")
    for series, written in [
        ([first], {"a.c"}),
        ([first], set()),
        ([first, second], {"a.c"}),
        ([first, second, added], {"new.h"}),
        ([changed, added], {"a.c"}),
        ([], {"a.c"}),
    ]:
        assert apply(tree, *series) == written
        assert contents(tree / "source") == PRISTINE | {name: new for name, _, new in series}


def test_whatever_else_was_done_to_the_source_is_undone(tree):
    (tree / "source/a.c").write_text("edited\n")
    (tree / "source/b.c").unlink()
    (tree / "source/stray.h").write_text("stray\n")
    apply(tree, ("a.c", PRISTINE["a.c"], "patched\n"))
    assert contents(tree / "source") == PRISTINE | {"a.c": "patched\n"}


@pytest.mark.parametrize(
    "change",
    [
        ("a.c", "one\nzwei\nthree\n", "one\n2\nthree\n"),
        ("a.c", "eins\ntwo\nthree\n", "eins\n2\nthree\n"),
        ("a.c", "one\nthree\n", PRISTINE["a.c"]),
        ("absent.c", "one\n", "1\n"),
    ],
    ids=["another line", "another context", "already there", "no such file"],
)
def test_a_patch_that_does_not_apply_fails_the_build_by_name(tree, tmp_path, monkeypatch, change):
    write_patch(tmp_path / "shim/patches/1-good.patch", "b.c", "four\n", "4\n")
    write_patch(tmp_path / "shim/patches/2-bad.patch", *change)
    monkeypatch.setattr(qemu, "_SHIM", tmp_path / "shim")
    with pytest.raises(DevError, match=r"2-bad\.patch does not apply"):
        qemu.install(Cache(tmp_path / "cache"), tree, tmp_path / "build")
    assert contents(tree / "source") == contents(tree / "pristine") == PRISTINE


def test_a_cache_without_the_pristine_source_fetches_its_own_version(tree, tmp_path, monkeypatch):
    def unpack(_, version, folder):
        shutil.copytree(archive / version, folder)

    archive = tmp_path / "archive"
    archive.mkdir()
    (tree / "pristine").rename(archive / "1:10.0.1+ds-1")
    (tree / "source/a.c").write_text("edited\n")
    monkeypatch.setattr(parts, "unpack_qemu_source", unpack)
    assert contents(qemu._pristine(Cache(tmp_path / "cache"), tree)) == PRISTINE


def test_a_version_that_cannot_be_fetched_names_the_way_out(tree, tmp_path, monkeypatch):
    shutil.rmtree(tree / "pristine")
    monkeypatch.setenv("NPU_DEBIAN_MIRROR", f"file:{tmp_path}/nowhere")
    with pytest.raises(DevError, match=r"QEMU 1:10\.0\.1\+ds-1.*run \./dev update"):
        qemu.install(Cache(tmp_path / "cache"), tree, tmp_path / "build")
    assert not (tree / "pristine").exists()


def test_the_manuals_recipe_makes_the_tree_that_our_qemu_is_built_from(tmp_path):
    fetched, build = Path(os.environ["NPU_SETUP_CACHE"]) / "qemu", Path(os.environ["NPU_BUILD"])
    if build.resolve() != CHECKOUT / "build" or not (fetched / "pristine").is_dir():
        pytest.skip("the manual's recipe is for build/, after ./dev build")
    page = (CHECKOUT / "docs/guides/own-vm.md").read_text()
    recipe = page.rpartition("```sh\n")[2].partition("```")[0]
    by_hand, ours = tmp_path / "by-hand", tmp_path / "ours"
    for folder in ("accel", "hw/arm", "hw/core", "hw/misc"):
        for copy in (by_hand, ours):
            shutil.copytree(fetched / "pristine" / folder, copy / folder)
    subprocess.run(
        ["sh", "-ec", recipe], cwd=by_hand, env=os.environ | {"NPU": CHECKOUT}, check=True
    )
    (tmp_path / "source").mkdir()
    with patches.applied(ours, list(qemu._patch_files().values()), tmp_path / "source") as draft:
        qemu._add_device(draft, build / "lib/libnpu-sim.so.1")
    for folder in ("accel", "hw"):
        subprocess.run(["diff", "-r", by_hand / folder, tmp_path / "source" / folder], check=True)
