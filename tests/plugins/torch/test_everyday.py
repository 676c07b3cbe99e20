# SPDX-License-Identifier: MIT
"""What a script that was written for CUDA asks of its device."""

import gc
import io
import os

import pytest
import torch

import npu_stack


def test_the_properties_are_the_devices():
    properties, info = torch.npu.get_device_properties(0), npu_stack.Device().info
    assert properties.name == torch.npu.get_device_name("npu:0") == info.name
    assert properties.sram_bytes == info.sram_bytes
    assert properties.multi_processor_count == info.kernel_cores
    assert properties.total_memory == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with pytest.raises(RuntimeError, match="there is no NPU 1"):
        torch.npu.get_device_properties(1)


def test_the_accelerator_is_the_device():
    assert torch.accelerator.current_accelerator().type == "npu"
    assert torch.accelerator.device_count() == 1
    types = torch.accelerator.get_device_capability()["supported_dtypes"]
    assert torch.bfloat16 in types and torch.float64 not in types
    torch.accelerator.empty_host_cache()


@pytest.mark.parametrize("ask", [torch.npu.mem_get_info, torch.accelerator.get_memory_info])
def test_what_is_reserved_is_not_free(ask):
    x = torch.empty(1 << 28, dtype=torch.uint8, device="npu")
    free, total = ask()
    assert 0 < free <= total - x.nbytes


def test_memory_statistics():
    torch.ones(1, device="npu").cpu()
    gc.collect()
    torch.npu.empty_cache()
    torch.npu.reset_peak_memory_stats()
    torch.npu.reset_accumulated_memory_stats()
    before = torch.npu.memory_stats()
    kept = torch.empty(1000, dtype=torch.uint8, device="npu")
    torch.empty(100 << 20, dtype=torch.uint8, device="npu")
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(1 << 40, device="npu")
    grown = {name: n - before[name] for name, n in torch.npu.memory_stats().items()}
    kinds = ("current", "peak", "allocated", "freed")
    assert [grown[f"allocation.all.{kind}"] for kind in kinds] == [1, 2, 2, 1]
    both = kept.nbytes + (100 << 20)
    assert [grown[f"allocated_bytes.all.{kind}"] for kind in kinds] == [1000, both, both, 100 << 20]
    assert grown["num_ooms"] == 1
    assert torch.npu.max_memory_reserved() >= torch.npu.memory_reserved() + (100 << 20)


def test_pinned_memory():
    x = torch.arange(6.0).view(3, 2)
    pinned = x.pin_memory()
    assert pinned.is_pinned() and pinned[1:].is_pinned() and not x.is_pinned()
    assert pinned.pin_memory() is pinned
    assert torch.empty(3, pin_memory=True).is_pinned()
    (batch,) = torch.utils.data.DataLoader(x, 3, pin_memory=True)
    assert batch.is_pinned()
    assert torch.equal((batch.to("npu", non_blocking=True) + 1).to("cpu", non_blocking=True), x + 1)


@pytest.mark.parametrize(
    ("source", "location", "target"),
    [
        ("cpu", "npu", "npu"),
        ("cpu", torch.device("npu", 0), "npu"),
        ("npu", "cpu", "cpu"),
        ("npu", {"npu:0": "cpu"}, "cpu"),
        ("cpu", lambda storage, _: storage.npu(), "npu"),
    ],
)
def test_map_location(source, location, target):
    x, file = torch.arange(6.0, device=source), io.BytesIO()
    torch.save({"whole": x, "view": x[2:]}, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location=location)
    assert loaded["whole"].device.type == target
    loaded["view"].neg_()
    assert loaded["whole"].tolist() == [0, 1, -2, -3, -4, -5]
