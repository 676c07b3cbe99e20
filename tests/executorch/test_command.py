# SPDX-License-Identifier: MIT
"""The export command. Importing PyTorch is slow, so these call it in this process."""

from pathlib import Path

import numpy as np
import pytest
import torch
from pte_support import exported, run

from npu_stack.executorch.__main__ import main

MODELS = """
import torch

def bare():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.Tanh())

def with_inputs():
    return bare(), (torch.ones(1, 4),)

class Atan(torch.nn.Module):
    def forward(self, x):
        return x.atan()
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


def test_quantizing_without_samples_says_so(capsys):
    assert main(["models.py:with_inputs", "--quantize", "--delegate", "-o", "net.pte"]) == 0
    printed = capsys.readouterr()
    assert "no --calibration" in printed.err
    assert "on the NPU and 0 on the CPU" in printed.out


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
        ("models.py:with_inputs --quantize --calibration models.py", "not an .npy file"),
        ("models.py:Atan --input-shape 4 --delegate --strict", "aten::atan"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_old_file(flags, words, capsys):
    Path("net.pte").write_text("old")
    Path("damaged.pt2").write_text("no archive")
    assert main([*flags.split(), "-o", "net.pte"]) == 1
    assert words in capsys.readouterr().err.partition("npu_stack.executorch: ")[2]
    assert Path("net.pte").read_text() == "old"
