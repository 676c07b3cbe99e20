# SPDX-License-Identifier: MIT
"""Ranges of shapes, branches and recurrent layers in a .pte file."""

import numpy as np
import pytest
import snake
import torch
from pte_support import Loaded, Net, exported, run, wholly_delegated
from torch import nn
from torch.export import Dim

from npu_stack.executorch import NpuPartitioner, lower, quantize
from npu_stack.executorch.__main__ import main


def assert_close(got, want):
    for ours, theirs in zip(got, torch.utils._pytree.tree_leaves(want), strict=True):
        largest = theirs.abs().max() if theirs.numel() else 0
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * largest)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.mix = nn.Embedding(50, 8), nn.Linear(8, 24)

    def forward(self, ids):
        x = self.words(ids) + torch.arange(ids.shape[1]).sin()[:, None]
        query, key, value = self.mix(x).chunk(3, -1)
        y = (query @ key.transpose(1, 2)).softmax(-1) @ value
        return y.flatten(1), y.sum(1)


@torch.no_grad()
def test_a_program_covers_a_range_with_one_copy_of_its_weights(capfd):
    model, ranges = Encoder().eval(), ({1: Dim("length", max=40)},)
    program = torch.export.export(model, (torch.ones(2, 9).long(),), dynamic_shapes=ranges)
    loaded = Loaded(wholly_delegated(program).buffer)
    for length in (40, 1, 17, 5, 0):
        ids = torch.randint(50, (2, length))
        assert_close(loaded(ids), model(ids))
    with pytest.raises(RuntimeError):
        loaded(torch.ones(2, 41).long())
    assert "input 0" in capfd.readouterr().err


@torch.no_grad()
def test_sizes_cross_between_the_device_and_the_cpu():
    model = Net(lambda _, x, y: ((x + y).atan().reshape(x.shape[0] * 2, 2) * x.shape[0]).exp())
    size = Dim("size", min=3, max=20)
    program = torch.export.export(
        model, (torch.ones(5, 4), torch.ones(5, 4)), dynamic_shapes=(({0: size},) * 2,)
    )
    with pytest.warns(UserWarning, match="atan"):
        loaded = Loaded(lower(program, NpuPartitioner()).buffer)
    for rows in (3, 20, 11):
        x, y = torch.rand(2, rows, 4) / 4
        assert_close(loaded(x, y, jobs=2), model(x, y))
    for rows, words in [
        ((2, 2), "extent 2 along axis 0: the program covers 3..20"),
        ((4, 5), "imply 4"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            loaded(*(torch.ones(n, 4) for n in rows))


@torch.no_grad()
def test_quantizing_keeps_the_range():
    model, x = nn.Sequential(nn.Linear(8, 8), nn.ReLU()).eval(), torch.randn(9, 8)
    program = quantize(
        torch.export.export(model, (x,), dynamic_shapes=({0: Dim("n", max=30)},)), [(x,)]
    )
    loaded = Loaded(wholly_delegated(program).buffer)
    for rows in (2, 30):
        y = x[torch.arange(rows) % 9]
        torch.testing.assert_close(loaded(y)[0], model(y), rtol=0, atol=0.05)


def test_the_command_takes_a_range_and_the_runner_each_files_shape(tmp_path):
    source = "import torch\ndef make():\n    return torch.nn.Softmax(1)\n"
    (tmp_path / "m.py").write_text(source)
    words = [f"{tmp_path}/m.py:make", "--input-shape", "1x1..512", "--delegate", "--strict"]
    assert main([*words, "-o", f"{tmp_path}/m.pte"]) == 0
    (tmp_path / "in").mkdir()
    arrays = {n: torch.randn(1, n) for n in (1, 77, 513)}
    for n, x in arrays.items():
        np.save(tmp_path / f"in/{n}.npy", x)
    done = run(
        "--model", tmp_path / "m.pte", "--dataset", tmp_path / "in", "--output", tmp_path / "out"
    )
    assert done.returncode == 1 and "2 jobs" in done.stdout
    assert "[1, 513]" in done.stderr and "'input 0'" in done.stderr and "..512]" in done.stderr
    for n in (1, 77):
        result = torch.from_numpy(np.load(tmp_path / f"out/{n}/output_0.npy"))
        assert_close([result], arrays[n].softmax(1))


@torch.no_grad()
def test_cond_is_part_of_the_partition():
    def choose(net, x):
        return torch.cond(x.sum() > 0, lambda v: net.dense(v).relu(), lambda v: v.sin(), (x,)) * 2

    model = Net(choose, dense=nn.Linear(4, 4))
    loaded = Loaded(wholly_delegated(exported(model, torch.ones(2, 4))).buffer)
    for x in (torch.rand(2, 4), -torch.rand(2, 4)):
        assert_close(loaded(x), model(x))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@torch.no_grad()
def test_a_recurrent_layer_is_not_unrolled(kind):
    model = Net(lambda net, x: net.layer(x)[0], layer=kind(8, 16))
    short, long = (wholly_delegated(exported(model, torch.ones(n, 1, 8))).buffer for n in (3, 60))
    assert len(long) < 1.2 * len(short)
    x = torch.randn(60, 1, 8)
    assert_close(Loaded(long)(x), model(x))


@torch.no_grad()
def test_a_custom_operator_is_delegated_with_its_neighbours_but_not_for_a_range():
    op, x = snake.kernel().torch_op(), torch.from_numpy(snake.sample())
    net = Net(lambda net, x: -op(x.abs(), net.alpha, epsilon=snake.EPSILON))
    net.register_buffer("alpha", torch.from_numpy(snake.ALPHA))
    (y,) = Loaded(wholly_delegated(exported(net, x)).buffer)(x)
    snake.assert_is_the_case(y.numpy(), x.numpy())
    ranged = torch.export.export(net, (x,), dynamic_shapes=(({2: Dim("time", max=2000)},),))
    with pytest.raises(RuntimeError, match="npu_kernels::snake: it has no rule for an open size"):
        wholly_delegated(ranged)
