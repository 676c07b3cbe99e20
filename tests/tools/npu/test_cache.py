# SPDX-License-Identifier: MIT
"""The program cache, watched through NPU_LOG=debug."""

import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cli_support import BUILD, NPU, execute, npu, save
from reference import assert_matches, run_reference
from small_models import SAMPLE, float_weights, write_network


@pytest.fixture
def model(tmp_path):
    save(tmp_path / "sample.npy", SAMPLE)
    return write_network(tmp_path / "model.tflite")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def run(model, *flags, out="out", prefix=(), **variables):
    """Runs the model, checks its result, and gives "hit", "miss", "off" or nothing."""
    folder = model.parent
    variables = {"NPU_CACHE": str(folder / "cache"), "NPU_LOG": "debug"} | variables
    arguments = ["run", model, "-i", folder / "sample.npy", "-o", folder / out, *flags]
    result = execute(*prefix, NPU, *arguments, **variables)
    assert result.returncode == 0, result.stderr
    (expected,) = run_reference(model.read_bytes(), [[SAMPLE]])[0]
    assert_matches(np.load(folder / out / "output_0.npy"), expected, "scores")
    outcome = "".join(re.findall("cache (hit|miss|off)", result.stderr))
    assert ("compiling" in result.stderr) == (outcome != "hit")
    return outcome


def test_the_second_run_does_not_compile_whatever_the_models_name(model):
    assert run(model) == "miss"
    assert run(model.rename(model.with_name("other"))) == "hit"


def test_a_hit_gives_the_same_program_and_reports(model, cache, tmp_path):
    def compiled(setting):
        flags = ["--fc-weights", "4", "--report", "memory,weights", "-o", tmp_path / "a.npu"]
        text = npu("compile", model, *flags, NPU_CACHE=setting)
        return text, (tmp_path / "a.npu").read_bytes()

    assert compiled("off") == compiled(str(cache)) == compiled(str(cache))


def test_other_weights_of_the_same_size_and_date_miss(model):
    run(model)
    before = model.stat()
    write_network(model, float_weights(seed=5))
    os.utime(model, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(model) == "miss"


def test_each_set_of_options_and_each_target_has_its_own_entry(model):
    for outcome in ("miss", "hit"):
        assert run(model) == outcome
        assert run(model, "--compress-weights") == outcome
        assert run(model, "--disable-pass", "keep-in-sram") == outcome
        assert run(model, NPU_SIM="sram=64K") == outcome


def test_another_build_of_the_library_misses(model, tmp_path):
    library = (BUILD / "lib/libnpu-umd.so.1").read_bytes()
    notes = execute("readelf", "--notes", BUILD / "lib/libnpu-umd.so.1", LC_ALL="C").stdout
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    run(model)
    for content, outcome in [(library, "hit"), (library.replace(build_id, build_id[::-1]), "miss")]:
        (tmp_path / "libnpu-umd.so.1").write_bytes(content)
        assert run(model, LD_LIBRARY_PATH=f"{tmp_path}:{BUILD / 'lib'}") == outcome


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: b"",
        lambda entry: entry[: len(entry) // 2],
        lambda entry: entry[:5000] + bytes([entry[5000] ^ 1]) + entry[5001:],
        lambda entry: entry[:8] + b"\x63" + entry[9:],
    ],
    ids=["empty", "truncated", "one-bit", "version"],
)
def test_a_damaged_entry_is_rebuilt(model, cache, damage):
    run(model)
    (entry,) = cache.iterdir()
    good = entry.read_bytes()
    entry.write_bytes(damage(good))
    assert [run(model), entry.read_bytes() == good, run(model)] == ["miss", True, "hit"]


def test_another_models_entry_under_this_ones_name_is_not_run(model, cache):
    run(model)
    (entry,) = cache.iterdir()
    run(write_network(model.with_name("other"), float_weights(seed=5)))
    (other,) = set(cache.iterdir()) - {entry}
    shutil.copy(other, entry)
    assert run(model) == "miss"


def test_processes_that_race_are_all_right_and_leave_one_entry(model, cache):
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda number: run(model, out=f"out{number}"), range(16)))
    assert "hit" in outcomes
    assert len(list(cache.iterdir())) == 1


def test_a_cache_that_cannot_be_written_is_no_error(model, cache):
    assert run(model, NPU_CACHE=str(model / "under-a-file")) == "miss"
    assert run(model, prefix=["prlimit", "--fsize=4096"]) == "miss"
    assert list(cache.iterdir()) == []


def test_dumping_passes_compiles_even_when_there_is_an_entry(model, tmp_path):
    run(model)
    for _ in range(2):
        assert run(model, "--dump-passes", tmp_path / "dumps") == ""
        assert (tmp_path / "dumps/00-input.txt").exists()
        shutil.rmtree(tmp_path / "dumps")


def test_the_default_is_the_users_cache_folder_and_off_writes_nothing(model, cache, monkeypatch):
    monkeypatch.chdir(model.parent)
    assert run(model, NPU_CACHE="off", XDG_CACHE_HOME=str(cache)) == "off"
    assert not list(model.parent.rglob("*.program"))
    run(model, NPU_CACHE="", XDG_CACHE_HOME=str(cache))
    run(model, NPU_CACHE="", XDG_CACHE_HOME="", HOME=str(cache))
    folders = {str(entry.parent.relative_to(cache)) for entry in cache.rglob("*.program")}
    assert folders == {"npu-stack/programs", ".cache/npu-stack/programs"}


def old_file(path, size, hours):
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (time.time() - 3600 * hours,) * 2)
    return path


def test_past_a_gibibyte_the_least_recently_used_entries_go_and_nothing_else(model, cache):
    run(model)
    (used,) = cache.iterdir()
    os.utime(used, (0, 0))
    assert run(model) == "hit"
    kept = [
        used,
        old_file(cache / f"{'1' * 32}.program", 600 << 20, 1),
        old_file(cache / f"{'2' * 32}.unfinished-abcdef", 1, 0),
        old_file(cache / "holiday.program", 2 << 30, 99),
    ]
    gone = [
        old_file(cache / f"{'3' * 32}.program", 600 << 20, 2),
        old_file(cache / f"{'4' * 32}.unfinished-abcdef", 1, 2),
    ]
    run(model, "--compress-weights")
    assert [path for path in kept + gone if path.exists()] == kept


def test_there_are_at_most_a_thousand_entries(model, cache):
    cache.mkdir()
    for number in range(1010):
        old_file(cache / f"{number:032x}.program", 0, 1)
    assert [run(model), len(list(cache.iterdir())), run(model)] == ["miss", 1000, "hit"]
