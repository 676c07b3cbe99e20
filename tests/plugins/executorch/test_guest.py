# SPDX-License-Identifier: MIT
"""A seeded network in the runner, through the kernel's driver."""

import subprocess

import numpy as np
import torch
from pte_support import BUILD, RUNNER, exported, wholly_delegated
from torch import nn


def test_the_runner_gives_pytorchs_results_in_the_guest(tmp_path):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 14 * 14, 10))
    samples = torch.randn(3, 1, 3, 16, 16)
    (tmp_path / "net.pte").write_bytes(wholly_delegated(exported(net, samples[0])).buffer)
    np.save(tmp_path / "x.npy", samples.numpy())

    guest = [BUILD / "bin/npu-vm", "--timeout", "900", "--"]
    command = [*guest, RUNNER, "--model", "net.pte", "--dataset", "x.npy", "--output", "out"]
    printed = subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL, text=True)

    assert "ran on /dev/accel/accel0: 3 jobs" in printed
    for index, sample in enumerate(samples):
        expected = net(sample).detach().numpy()
        got = np.load(tmp_path / f"out/{index}/output_0.npy")
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
