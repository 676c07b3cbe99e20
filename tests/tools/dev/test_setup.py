# SPDX-License-Identifier: MIT
"""./dev's set-up, on caches and mirrors that the tests make."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from places import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "tools"))
from dev import debian, files, frameworks, host
from dev.cache import Cache, Part, Release
from dev.shell import DevError


def part(version, unpack=None, megabytes=1):
    def write_version(folder):
        (folder / "file").write_text(version)

    return Part("thing", "a thing", megabytes, lambda _: Release(version, unpack or write_version))


def offline(_):
    raise DevError("no network")


def dev(*arguments, cache, **variables):
    env = os.environ | {"XDG_CACHE_HOME": str(cache)} | variables
    return subprocess.run([CHECKOUT / "dev", *arguments], env=env, capture_output=True, text=True)


def test_a_fetch_that_was_killed_is_done_again(tmp_path):
    def die_halfway(folder):
        (folder / "half").touch()
        os.kill(os.getpid(), signal.SIGKILL)

    if (child := os.fork()) == 0:
        Cache(tmp_path).get(part("1", die_halfway))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert Cache(tmp_path).find(part("1")) is None
    assert [path.name for path in Cache(tmp_path).get(part("1")).iterdir()] == ["file"]


def test_runs_that_share_the_cache_fetch_once(tmp_path):
    fetches = []

    def slowly(folder):
        fetches.append(folder)
        subprocess.run(["sleep", "0.2"])

    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: Cache(tmp_path).get(part("1", slowly)), range(4)))
    assert len(fetches) == len(folders) == 1


def test_a_version_is_kept_offline_until_update(tmp_path):
    cache = Cache(tmp_path)
    old = cache.get(part("1"))
    assert cache.get(Part("thing", "a thing", 1, offline)) == cache.get(part("2")) == old
    with pytest.raises(DevError):
        cache.update(part("2", offline))
    assert (tmp_path / "thing/file").read_text() == "1"
    cache.update(part("2"))
    assert (tmp_path / "thing/file").read_text() == "2"
    assert not old.exists()


def test_a_cache_with_a_space_builds_in_a_plain_folder(tmp_path):
    cache = Cache(tmp_path / "my cache")
    try:
        assert " " not in str(cache.get(part("1:2~3")).resolve())
        assert (tmp_path / "my cache/thing/file").read_text() == "1:2~3"
    finally:
        shutil.rmtree(cache.store)


def test_an_unchanged_file_keeps_its_time(tmp_path):
    files.write_if_changed(tmp_path / "file", b"same")
    os.utime(tmp_path / "file", (1, 1))
    files.write_if_changed(tmp_path / "file", b"same")
    assert (tmp_path / "file").stat().st_mtime == 1


def test_too_little_disk_is_found_before_any_download(tmp_path):
    with pytest.raises(DevError, match="MB free, and set-up needs"):
        host.check_resources(Cache(tmp_path), [part("1", offline, megabytes=1 << 40)])


def test_another_system_is_sent_to_a_container(monkeypatch):
    release = {"PRETTY_NAME": "Ubuntu 24.04", "VERSION_CODENAME": "noble"}
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: release)
    with pytest.raises(DevError, match=r"Ubuntu 24\.04.*Debian container"):
        host.kernel_compiler()


def test_a_user_without_sudo_is_told_what_to_install(monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.setattr("shutil.which", lambda _: None)
    with pytest.raises(DevError, match=r"as root, run: apt-get install npu-absent$"):
        host.install(["dpkg", "npu-absent"])


def test_a_bad_mirror_is_named_and_leaves_nothing_behind(tmp_path):
    result = dev("build", cache=tmp_path, NPU_DEBIAN_MIRROR=f"file:{tmp_path}/nowhere")
    assert result.returncode == 1
    assert f"from the mirror file:{tmp_path}/nowhere" in result.stderr
    assert "Traceback" not in result.stderr
    assert [path.name for path in (tmp_path / "npu-stack").iterdir()] == ["store"]


def test_an_unsigned_mirror_is_refused(tmp_path, monkeypatch):
    suite = tmp_path / "mirror/dists/trixie"
    suite.mkdir(parents=True)
    (suite / "Release").write_text("Suite: trixie\nComponents: main\nArchitectures: amd64\n")
    monkeypatch.setenv("NPU_DEBIAN_MIRROR", f"file:{tmp_path}/mirror")
    with pytest.raises(DevError, match="not signed"):
        debian.suite(Cache(tmp_path / "cache"), "trixie")


@pytest.mark.parametrize("suite", [name for name, one in frameworks.by_name().items() if one.bench])
def test_a_suite_gives_help_before_any_set_up(suite, tmp_path):
    assert suite in dev("bench", "--help", cache=tmp_path).stdout
    result = dev("bench", suite, "--help", cache=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(f"usage: ./dev bench {suite} ")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tourch"], "tourch is neither a file nor a suite"),
        (["--rounds", "0"], "0 is not a whole number of at least 1"),
        (["scaling", "--fast"], "unrecognized arguments: --fast"),
    ],
)
def test_a_mistake_in_a_benchmarks_command_is_found_before_any_set_up(words, message, tmp_path):
    result = dev("bench", *words, cache=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr
    assert "dev: " not in result.stderr


def test_a_cache_that_cannot_be_made_is_explained():
    result = dev("build", cache=Path(os.devnull))
    assert result.returncode == 1
    assert "set XDG_CACHE_HOME" in result.stderr


def test_without_set_up_ctest_skips_guest_tests_by_name_with_the_reason(tmp_path):
    build = tmp_path / "a build"
    configure = ["cmake", "-S", CHECKOUT, "-B", build, "-GNinja", f"-DNPU_SETUP_CACHE={tmp_path}"]
    subprocess.run(configure, check=True)
    ctest = ["ctest", "--test-dir", build, "-R", "^vm-command$"]
    printed = subprocess.check_output(ctest, text=True)
    assert "skipped in vm-command: there is no" in printed
    assert "`./dev test` provides it" in printed
