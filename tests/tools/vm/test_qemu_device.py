# SPDX-License-Identifier: MIT
"""-device npu as a PCI Express function. Numbers are the PCI and VT-d specifications'."""

import re
import shutil
import struct
import subprocess
import time

import pytest
from places import CHECKOUT
from qtest import BAR, SLOT, Machine
from vm_support import BUILD, wait_until

REG = {
    name: int(value, 16)
    for name, value in re.findall(
        r"#define NPU_REG_(\w+)\s+(0x\w{3})\b", (CHECKOUT / "include/hw/registers.h").read_text()
    )
}
OFF, RUNNING, BOOT_FAILED = 0, 1, 3
COMMAND, MEMORY, MASTER = 0x04, 0x2, 0x4
POWER, EXPRESS, MSIX = 0x01, 0x10, 0x11
IMAGE, WINDOW, SCRATCH, TABLES = 0x10_0000, 0x40_0000, 0x80_0000, 0x90_0000
IOMMU = 0xFED9_0000
IOMMU_SETTINGS = (
    "intremap=off",
    "intremap=on",
    "snoop-control=on",
    "caching-mode=on",
    "device-iotlb=on,stale-tm=on",
    "aw-bits=39,pt=off,dma-drain=off",
    "x-scalable-mode=on,x-pasid-mode=on",
    "x-scalable-mode=on,x-flts=on,snoop-control=on,caching-mode=on",
)
FIRMWARE = (BUILD / "firmware/npu.bin").read_bytes()


@pytest.fixture
def start():
    machines = []

    def start_machine(properties="", before=()):
        machines.append(machine := Machine(*before, f"npu,id=npu,addr={SLOT}{properties}"))
        enable(machine)
        machine.store(IMAGE, FIRMWARE)
        return machine

    yield start_machine
    for machine in machines:
        try:
            machine.qmp("quit")
            assert machine.process.wait(60) == 0
        finally:
            machine.process.kill()


def enable(machine):
    machine.config(0x10, BAR)
    machine.config(COMMAND, MEMORY | MASTER)


def boot(machine, image=IMAGE):
    for name, value in {
        "WINDOW_ADDRESS_LO": WINDOW,
        "WINDOW_SIZE": 0x10_0000,
        "BOOT_ADDRESS_LO": image,
        "BOOT_SIZE": len(FIRMWARE),
        "IRQ_ENABLE": 3,
        "BOOT": 1,
    }.items():
        machine.register(REG[name], value)


def state_after_boot(machine):
    wait_until(lambda: machine.register(REG["CORE_STATE"]) != OFF)
    return machine.register(REG["CORE_STATE"])


def test_it_is_an_accelerator_with_power_management_express_and_msix(start):
    machine = start()
    assert machine.config(0) == 0x4E50_1234
    assert machine.config(8) >> 16 == 0x1200
    assert set(machine.capabilities()) == {POWER, EXPRESS, MSIX}


def test_ids_and_configuration_keys_are_properties(start):
    keys = "sram=256K,macs=512,clock=500M,bandwidth=8G,threads=3"
    machine = start(f",vendor-id=0xabcd,device-id=0x42,{keys}")
    assert machine.config(0) == 0x0042_ABCD
    names = ("SRAM_SIZE", "MACS", "CLOCK_MHZ", "BANDWIDTH_MBPS", "THREADS")
    assert [machine.register(REG[name]) for name in names] == [256 << 10, 512, 500, 8000, 3]


def test_migration_is_blocked_with_a_clear_message(start, tmp_path):
    reply = start().qmp("migrate", uri=f"file:{tmp_path}/state")
    assert "the NPU does not support migration" in reply["error"]["desc"]


def test_a_fault_is_injected_from_qmp_and_a_function_level_reset_clears_it(start):
    machine = start()
    assert "return" in machine.qmp(
        "qom-set", path="npu", property="fault", value="surprise-removal"
    )
    wait_until(lambda: machine.register(REG["ID"]) == 0xFFFF_FFFF)
    machine.config(machine.capabilities()[EXPRESS] + 8, 0x8000)
    enable(machine)
    boot(machine)
    assert state_after_boot(machine) == RUNNING


def test_an_unknown_fault_is_refused(start):
    reply = start().qmp("qom-set", path="npu", property="fault", value="gremlins")
    assert "gremlins" in reply["error"]["desc"]


@pytest.mark.parametrize("address", [BAR, 0xFEC0_0000, 0x7000_0000, (64 << 20) - 16], ids=hex)
def test_dma_to_anything_but_ram_fails_and_raises_msix(start, address):
    machine = start()
    for offset, word in enumerate([SCRATCH, 0, 0xCAFE, 0]):
        machine.register(0x8000 + 4 * offset, word)
    machine.config(machine.capabilities()[MSIX], 0x8000_0000)
    boot(machine, address)
    assert state_after_boot(machine) == BOOT_FAILED
    wait_until(lambda: machine.bus("readl", SCRATCH) == 0xCAFE)


@pytest.mark.parametrize("hindrance", ["no bus-master", "stopped machine"])
def test_the_device_waits_while_it_may_not_use_the_bus(start, hindrance):
    machine = start()
    if hindrance == "no bus-master":
        machine.config(COMMAND, MEMORY)
    else:
        machine.qmp("stop")
    boot(machine)
    time.sleep(0.3)
    assert machine.register(REG["CORE_STATE"]) == OFF
    machine.config(COMMAND, MEMORY | MASTER)
    machine.qmp("cont")
    assert state_after_boot(machine) == RUNNING


def test_a_reset_of_the_machine_stops_the_core(start):
    machine = start()
    boot(machine)
    assert state_after_boot(machine) == RUNNING
    machine.qmp("system_reset")
    wait_until(lambda: machine.config(COMMAND) & MASTER == 0)
    enable(machine)
    assert machine.register(REG["CORE_STATE"]) == OFF


def iotlb_registers(machine):
    return IOMMU + (machine.bus("readq", IOMMU + 0x10) >> 8 & 0x3FF) * 16


def invalidate_all(machine, _):
    machine.bus("writeq", iotlb_registers(machine) + 8, 1 << 63 | 1 << 60)


def invalidate_page(machine, address):
    """The 2**9 small pages of one large one, in domain 1."""
    machine.bus("writeq", iotlb_registers(machine), address | 9)
    machine.bus("writeq", iotlb_registers(machine) + 8, 1 << 63 | 3 << 60 | 1 << 32)


def enable_iommu(machine, passthrough=False):
    """Three levels, of which the second has pages of 2 MiB. Returns a function that sets one."""
    root, contexts, level3, level2 = (TABLES + 4096 * index for index in range(4))
    machine.bus("writeq", root, contexts | 1)
    context = struct.pack("<QQ", level3 | (8 if passthrough else 0) | 1, 1 << 8 | 1)
    machine.store(contexts + 16 * (SLOT << 3), context)
    machine.bus("writeq", level3, level2 | 3)
    machine.bus("writeq", IOMMU + 0x20, root)
    machine.bus("writel", IOMMU + 0x18, 1 << 30)
    machine.bus("writel", IOMMU + 0x18, 1 << 31)

    def set_page(address, target, invalidate=invalidate_all):
        machine.bus("writeq", level2 + 8 * (address >> 21), 0 if target is None else target | 0x83)
        invalidate(machine, address)

    return set_page


def reboot(machine, image):
    machine.register(REG["RESET"], 1)
    wait_until(lambda: machine.register(REG["RESET"]) == 0)
    boot(machine, image)
    return state_after_boot(machine)


@pytest.mark.parametrize("invalidate", [invalidate_all, invalidate_page])
@pytest.mark.parametrize("settings", IOMMU_SETTINGS)
def test_dma_follows_the_iommu_and_its_invalidations(start, settings, invalidate):
    machine = start(before=[f"intel-iommu,{settings}"])
    set_page = enable_iommu(machine)
    alias = 0x2000_0000
    set_page(WINDOW, WINDOW)
    set_page(alias, 0)
    assert reboot(machine, alias + IMAGE) == RUNNING
    assert reboot(machine, IMAGE) == BOOT_FAILED
    set_page(alias, None, invalidate)
    assert reboot(machine, alias + IMAGE) == BOOT_FAILED


def test_an_invalidation_may_cross_the_interrupt_window(start):
    machine = start(before=["intel-iommu,intremap=on"])
    set_page = enable_iommu(machine)
    set_page(WINDOW, WINDOW)
    set_page(0, 0)
    assert reboot(machine, IMAGE) == RUNNING
    invalidate_page(machine, 0xFEE0_0000)
    assert reboot(machine, IMAGE) == RUNNING


@pytest.mark.parametrize("snoop", ["off", "on"])
@pytest.mark.parametrize("passthrough", [False, True])
def test_quiescing_during_dma_through_the_iommu_loses_nothing(start, passthrough, snoop):
    machine = start(before=[f"intel-iommu,snoop-control={snoop}"])
    set_page = enable_iommu(machine, passthrough)
    set_page(WINDOW, WINDOW)
    for _ in range(100):
        machine.register(REG["RESET"], 1)
        wait_until(lambda: machine.register(REG["RESET"]) == 0)
        set_page(0, 0)
        boot(machine)
        machine.config(COMMAND, MEMORY)
        machine.config(COMMAND, MEMORY | MASTER)
        assert state_after_boot(machine) == RUNNING


def test_a_copy_of_qemu_loads_the_simulator_beside_it(tmp_path):
    for name in ("bin/npu-qemu", "lib/libnpu-sim.so.1"):
        (tmp_path / name).parent.mkdir()
        shutil.copy(BUILD / name, tmp_path / name)
    libraries = subprocess.check_output(["ldd", tmp_path / "bin/npu-qemu"], text=True)
    assert f"{tmp_path}/bin/../lib/libnpu-sim.so.1" in libraries


def test_the_manuals_line_gives_qemu_the_device():
    page = (CHECKOUT / "docs/reference/npu-vm.md").read_text()
    (line,) = re.findall(r"^build/bin/npu-qemu (.*) \.\.\.$", page, re.MULTILINE)
    command = [BUILD / "bin/npu-qemu", *line.split(), "-nodefaults", "-S", "-monitor", "stdio"]
    listed = subprocess.check_output(command, input="info qtree\nquit\n", text=True)
    assert 'dev: npu, id "npu0"' in listed
