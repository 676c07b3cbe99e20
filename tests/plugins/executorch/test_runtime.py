# SPDX-License-Identifier: MIT
"""The C++ backend when things go wrong, from Python and from the runner."""

import multiprocessing

import numpy as np
import pytest
import torch
from executorch.runtime import Runtime
from pte_support import BUILD, Loaded, Net, exported, run, wholly_delegated
from torch import nn

torch.manual_seed(0)
NET = Net(lambda n, x, y: (n.conv(x) + y, y * 2), conv=nn.Conv2d(3, 4, 3))
XS, YS = torch.randn(3, 1, 3, 80, 80), torch.randn(3, 78)


@pytest.fixture(scope="module")
def content():
    return wholly_delegated(exported(NET, XS[0], YS[0])).buffer


@pytest.fixture
def files(content, tmp_path, monkeypatch):
    """The runner's arguments for three samples."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.pte").write_bytes(content)
    np.save("x.npy", XS.numpy())
    YS.numpy().tofile("y.bin")
    return ["--model", "net.pte", "--dataset", "x.npy", "--dataset", "y.bin", "--output", "out"]


def assert_saved(name, index):
    for i, wanted in enumerate(NET(XS[index], YS[index])):
        torch.testing.assert_close(torch.from_numpy(np.load(f"out/{name}/output_{i}.npy")), wanted)


def assert_refused(result, *words, status=1):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.startswith("npu-executorch-run: ")
    assert result.stderr.count("\n") == 1
    for word in words:
        assert word in result.stderr


@pytest.mark.parametrize("fault", ["dma-error", "firmware-trap"])
def test_a_fault_is_an_exception_and_the_model_runs_again(content, fault):
    loaded = Loaded(content, f"sim:fault={fault}@2")
    loaded(XS[0], YS[0])
    with pytest.raises(RuntimeError, match="the job"):
        loaded(XS[1], YS[1])
    torch.testing.assert_close(tuple(loaded.method.execute([XS[2], YS[2]])), NET(XS[2], YS[2]))


def test_a_removed_device_is_an_exception(content):
    loaded = Loaded(content, "sim:fault=surprise-removal@1")
    with pytest.raises(RuntimeError, match="error 0x2:"):  # InvalidState
        loaded(XS[0], YS[0])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_an_error_and_can_load_the_model_again(content):
    def child():
        with pytest.raises(RuntimeError, match="fork"):
            loaded.method.execute([XS[1], YS[1]])
        torch.testing.assert_close(tuple(Loaded(content)(XS[1], YS[1])), expected)

    loaded, expected = Loaded(content), NET(XS[1], YS[1])
    loaded(XS[0], YS[0])
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(300)
    assert process.exitcode == 0
    torch.testing.assert_close(tuple(loaded(XS[1], YS[1])), expected)


def test_memory_stays_flat_and_is_given_back(content):
    loaded = Loaded(content)
    device = loaded.device
    loaded(XS[0], YS[0])
    used = device.counters().memory_used
    for _ in range(1000):
        loaded(XS[0], YS[0])
    assert device.counters().memory_used == used > 0
    del loaded
    assert device.counters().memory_used == 0


def test_more_methods_load_than_a_device_has_queues(content):
    first = Loaded(content)
    programs = [Runtime.get().load_program(content) for _ in range(20)]
    for program in programs:
        program.load_method("forward").execute([XS[0], YS[0]])
    assert first.device.counters().jobs == 20


def test_the_runner_splits_files_into_samples(files):
    result = run(*files)
    assert result.returncode == 0, result.stderr
    assert "ran on sim: 3 jobs" in result.stdout
    for index in range(3):
        assert_saved(index, index)


def test_the_runner_takes_a_folder_and_passes_over_a_bad_sample(files, tmp_path):
    (tmp_path / "xs").mkdir()
    (tmp_path / "xs/bad.bin").write_bytes(b"short")
    np.save("xs/good.npy", XS[1].numpy())
    np.save("y.npy", YS[1].numpy())
    result = run("--model", "net.pte", "--dataset", "xs", "--dataset", "y.npy", "--output", "out")
    assert result.returncode == 1
    assert "bad.bin: it has 5 bytes" in result.stderr
    assert_saved("good", 1)


def test_the_runner_asks_for_the_order_of_numbered_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scores = torch.eye(2)
    (tmp_path / "net.pte").write_bytes(wholly_delegated(exported(nn.ReLU(), scores[:1])).buffer)
    (tmp_path / "xs").mkdir()
    np.save("xs/2.npy", scores[:1].numpy())
    np.save("xs/10.npy", scores[1:].numpy())
    (tmp_path / "truth.txt").write_text("0\n1\n")
    files = "--model", "net.pte", "--dataset", "xs", "--truth", "truth.txt"
    assert "2 of 2 correct" in run(*files, "--order", "numeric").stdout
    assert "0 of 2 correct" in run(*files, "--order", "text").stdout
    assert_refused(run(*files), "--order")
    assert_refused(run(*files, "--order", "random"), "--order", status=2)


def test_the_runner_goes_on_after_a_fault(files, tmp_path):
    result = run(*files, "--config", "fault=dma-error@2")
    assert result.returncode == 1
    assert "sample 1: the job failed" in result.stderr
    assert not (tmp_path / "out/1").exists()
    assert_saved(2, 2)


def test_the_runner_boots_other_firmware(files, tmp_path):
    image = (BUILD / "firmware/npu.bin").read_bytes()
    (tmp_path / "other.bin").write_bytes(image.replace(b"npu firmware ", b"our firmware "))
    result = run(*files, "--firmware", "other.bin", "--config", "trace=firmware")
    assert result.returncode == 0, result.stderr
    assert "our firmware" in result.stderr
    assert_saved(0, 0)
    assert_refused(run(*files, "--firmware", "absent.bin"), "absent.bin")


def test_the_runner_takes_another_configuration(files, tmp_path):
    def cycles(*settings):
        return int(run(*files, *settings).stdout.split()[-3])

    assert cycles("--config", "macs=64") > cycles()
    assert_refused(run(*files, "--config", "sram=64K"), "SRAM", "DelegateInvalidCompatibility")
    small = wholly_delegated(exported(NET, XS[0], YS[0]), sram="64K")
    (tmp_path / "net.pte").write_bytes(small.buffer)
    assert run(*files, "--config", "sram=64K").returncode == 0
    assert_saved(2, 2)


def test_stored_data_is_versioned_and_checked(files, content, tmp_path):
    start = content.index(b"NPUD\1\0\0\0\x89NPU")
    for offset, words in {0: "damaged", 4: "damaged", 5: "version 769", 200: "checksum"}.items():
        changed = bytearray(content)
        changed[start + offset] ^= 3
        (tmp_path / "net.pte").write_bytes(changed)
        assert_refused(run(*files), "net.pte", words)


def test_the_runner_names_what_is_wrong(files, content, tmp_path):
    (tmp_path / "cut.pte").write_bytes(content[:300])
    (tmp_path / "cut.bin").write_bytes(YS.numpy().tobytes()[:-4])
    assert_refused(run("--model", "absent.pte"), "absent.pte", "No such file")
    assert_refused(run("--model", "x.npy"), "x.npy")
    assert_refused(run("--model", "cut.pte"), "cut.pte")
    assert_refused(run(*files, "--method", "backward"), "backward", "forward")
    assert_refused(run(*files[:5], "cut.bin"), "cut.bin", "3 samples")
    assert_refused(run(*files, "--config", "colour=red"), "colour")
    assert_refused(run(*files[:7], "x.npy/out"), "cannot create the folder x.npy/out")
    assert_refused(run(*files[:4]), "one --dataset for each input", status=2)
    assert_refused(run(*files, "--std", "1,0"), "--std", status=2)
    assert_refused(run(*files, "--fast"), "--fast", status=2)
    assert_refused(run(), "--model", status=2)
    node = {"NPU_DEVICE": "/dev/accel/accel0"}
    assert_refused(run(*files, "--config", "macs=64", **node), "npu-vm", status=2)
