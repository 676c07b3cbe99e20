# SPDX-License-Identifier: MIT
"""The export command. Importing PyTorch is slow, so these call it in this process."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pte_support import BUILD, Loaded, exported, run

from npu_stack.executorch.__main__ import main

MODELS = """
import torch

def bare():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Tanh())

def with_inputs():
    return bare(), (torch.ones(1, 4),)

def for_pictures():
    torch.manual_seed(0)
    return torch.nn.Conv2d(3, 4, 3), (torch.ones(1, 3, 8, 8),)

class Split(torch.nn.Module):
    def forward(self, x):
        return (x * 2).atan() + 1
"""

COUNTER = """
import torch

class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.full([4], 10.0))

    def forward(self, x):
        return self.total.add_(x) * 2
"""


@pytest.fixture(autouse=True)
def net(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models.py").write_text(MODELS)
    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Tanh())
    np.save("x.npy", torch.randn(20, 4).numpy())
    return net


@pytest.mark.parametrize(
    ("flags", "jobs", "errors"),
    [
        ("net.pt2", 0, (0, 1e-6)),
        ("net.pt2 --quantize --calibration x.npy", 0, (1e-4, 0.03)),
        ("models.py:with_inputs --delegate --strict --option sram=64K", 20, (0, 1e-6)),
    ],
)
def test_each_flag_works_without_the_other(net, flags, jobs, errors):
    torch.export.save(exported(net, torch.ones(1, 4)), "net.pt2")
    assert main([*flags.split(), "-o", "net.pte"]) == 0
    result = run("--model", "net.pte", "--dataset", "x.npy", "--output", "out")
    assert f"ran on sim: {jobs} jobs" in result.stdout, result.stderr
    got = np.concatenate([np.load(f"out/{i}/output_0.npy") for i in range(20)])
    wanted = net(torch.from_numpy(np.load("x.npy"))).detach().numpy()
    assert errors[0] <= abs(got - wanted).max() <= errors[1]


def test_calibration_may_be_in_numpys_other_formats(capsys):
    x = np.load("x.npy")
    np.save("wide.npy", np.asfortranarray(x.astype(">f8")))
    np.savez("x.npz", samples=x)
    contents = set()
    for name in ("x.npy", "wide.npy", "x.npz"):
        flags = f"models.py:with_inputs --quantize --calibration {name} --delegate -o net.pte"
        assert main(flags.split()) == 0
        assert "on the NPU and 0 on the CPU" in capsys.readouterr().out
        contents.add(Path("net.pte").read_bytes())
    assert len(contents) == 1


def test_calibration_may_be_a_folder_of_pictures():
    pixels = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), np.uint8)
    Path("pictures").mkdir()
    for number, each in enumerate(pixels):
        Image.fromarray(each).save(f"pictures/{number}.png")
    np.save("scaled.npy", (np.float32(pixels).transpose(0, 3, 1, 2) - 100) / 64)
    contents = set()
    for data in ("scaled.npy", "pictures --mean 100 --std 64"):
        flags = f"models.py:for_pictures --quantize --calibration {data} --delegate -o net.pte"
        assert main(flags.split()) == 0
        contents.add(Path("net.pte").read_bytes())
    assert len(contents) == 1


@pytest.mark.parametrize(
    "model", ["with_inputs", "Split --input-shape 1x4", "bare --input-shape 1..8x4"]
)
def test_npu_profile_gives_the_cycles_of_a_real_run(model):
    assert main([*f"models.py:{model} --delegate -o net.pte".split()]) == 0
    loaded = Loaded(Path("net.pte").read_bytes())
    loaded(torch.ones(1, 4), jobs=2 if "Split" in model else 1)
    done = subprocess.run([BUILD / "bin/npu", "profile", "net.pte", "--json"], capture_output=True)
    total, counters = json.loads(done.stdout)["total"], loaded.device.counters()
    assert (total["modelled_cycles"], total["macs"]) == (counters.modelled_cycles, counters.macs)


def test_npu_profile_names_what_is_wrong_with_a_file():
    assert main(["models.py:with_inputs", "-o", "cpu.pte"]) == 0
    assert main(["models.py:with_inputs", "--delegate", "-o", "net.pte"]) == 0
    Path("cut.pte").write_bytes(Path("net.pte").read_bytes()[:-100])
    for name, words in (("cpu.pte", "export it with --delegate"), ("cut.pte", "damaged")):
        done = subprocess.run([BUILD / "bin/npu", "profile", name], capture_output=True, text=True)
        assert (done.returncode, name in done.stderr, words in done.stderr) == (1, True, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_export_leaves_no_file(number, monkeypatch):
    def interrupt(*_):
        assert signal.getsignal(number) != signal.SIG_DFL
        signal.raise_signal(number)

    Path("out").mkdir()
    monkeypatch.setattr(Path, "replace", interrupt)
    # The tests may have been started with the signal ignored.
    usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
    handler = signal.signal(number, usual)
    try:
        with pytest.raises(SystemExit) as ended:
            sys.exit(main(["models.py:with_inputs", "-o", "out/net.pte"]))
    finally:
        signal.signal(number, handler)
    assert (ended.value.code, list(Path("out").iterdir())) == (128 + number, [])


def test_each_sample_meets_the_models_first_state():
    Path("counter.py").write_text(COUNTER)
    np.save("x.npy", np.ones((3, 4), np.float32))
    assert main(["counter.py:Counter", "--input-shape", "4", "--delegate", "-o", "net.pte"]) == 0
    for flags, wanted in [([], [22, 22, 22]), (["--keep-state"], [22, 24, 26])]:
        result = run("--model", "net.pte", "--dataset", "x.npy", "--output", "out", *flags)
        assert "ran on sim: 3 jobs" in result.stdout, result.stderr
        assert [np.load(f"out/{i}/output_0.npy")[0] for i in range(3)] == wanted


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("absent.pt2", "absent.pt2"),
        ("damaged.pt2", "damaged.pt2"),
        ("models.py", "FILE.py:FUNCTION"),
        ("models.py:absent", "no function absent"),
        ("models.py:bare", "--input-shape"),
        ("os:getpid", "must return a module"),
        ("models.py:bare --input-shape 1x5 --delegate --option sram=lots", "lots"),
        ("models.py:bare --input-shape 2x4 --quantize --calibration x.npy", "[2, 4]"),
        ("models.py:with_inputs --quantize --calibration models.py", "nor a WAV, FLAC, .npy"),
        ("models.py:with_inputs --quantize", "give --calibration"),
        ("models.py:bare --input-shape 1x4 --quantize --delegate", "give --calibration"),
        ("models.py:Split --input-shape 4 --delegate --strict", "aten::atan"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_old_file(flags, words, capsys):
    Path("net.pte").write_text("old")
    Path("damaged.pt2").write_text("no archive")
    assert main([*flags.split(), "-o", "net.pte"]) == 1
    assert words in capsys.readouterr().err.partition("npu_stack.executorch: ")[2]
    assert Path("net.pte").read_text() == "old"
