# SPDX-License-Identifier: MIT
"""npu-vfio-user against a VMM that is written here, from the protocol's specification."""

import errno
import json
import os
import select
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

BUILD = Path(os.environ["NPU_BUILD"])
SERVER = BUILD / "bin/npu-vfio-user"
VERSION, DMA_MAP, DMA_UNMAP, SET_IRQS, READ, WRITE, RESET = 1, 2, 3, 8, 9, 10, 13
BAR, CONFIG, MSI = 0, 7, 1
# docs/reference/hardware.md
SRAM_SIZE, BOOT, BOOT_ADDRESS, BOOT_SIZE, IRQ_ENABLE = 0x10, 0x104, 0x108, 0x110, 0x208
WINDOW, WINDOW_SIZE, CORE_STATE = 0x118, 0x120, 0x400
OFF, RUNNING, BOOT_FAILED = 0, 1, 3
RAM, BASE, PATIENCE = 1 << 20, 1 << 28, 120


class Vmm:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        self.offer = self.ask(VERSION, struct.pack("<HH", 0, 1) + b"{}\0")
        self.ram = os.memfd_create("ram")
        os.ftruncate(self.ram, RAM)
        self.firmware_size = os.write(self.ram, (BUILD / "firmware/npu.bin").read_bytes())

    def send(self, command, payload, *fds):
        header = struct.pack("<HHIII", 5, command, 16 + len(payload), 0, 0)
        socket.send_fds(self.socket, [header + payload], fds)

    def ask(self, command, payload=b"", *fds):
        self.send(command, payload, *fds)
        if not (header := self.socket.recv(16, socket.MSG_WAITALL)):
            raise ConnectionResetError
        _, _, size, flags, error = struct.unpack("<HHIII", header)
        if flags & 0x20:
            raise OSError(error, os.strerror(error))
        return self.socket.recv(size - 16) if size > 16 else b""

    def read(self, offset, region=BAR):
        return int.from_bytes(self.ask(READ, struct.pack("<QII", offset, region, 4))[16:], "little")

    def write(self, offset, value, region=BAR):
        self.ask(WRITE, struct.pack("<QIII", offset, region, 4, value))

    def share(self, address=BASE, size=RAM, offset=0, flags=3, fds=None):
        body = struct.pack("<IIQQQ", 32, flags, offset, address, size)
        self.ask(DMA_MAP, body, *([self.ram] if fds is None else fds))

    def unshare(self, address=BASE, size=RAM):
        self.ask(DMA_UNMAP, struct.pack("<IIQQ", 24, 0, address, size))

    def listen(self, event):
        self.ask(SET_IRQS, struct.pack("<5I", 20, 0x24, MSI, 0, 1), event)

    def start(self):
        settings = {BOOT_ADDRESS: BASE, BOOT_SIZE: self.firmware_size, IRQ_ENABLE: 3}
        for offset, value in (settings | {WINDOW: BASE + RAM // 2, WINDOW_SIZE: RAM // 2}).items():
            self.write(offset, value)
        self.write(BOOT, 1)
        self.write(4, 0x6, CONFIG)

    def boot(self):
        """The core's state, once it has one."""
        self.start()
        deadline = time.monotonic() + PATIENCE
        while (state := self.read(CORE_STATE)) == OFF:
            assert time.monotonic() < deadline
        return state


class Server:
    def __init__(self, path, *options):
        self.path = path
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen([SERVER, "--socket", path, *options], text=True, **pipes)
        assert self.process.stdout.readline() == f"listening on {path}\n"

    def inject(self, faults):
        return attempt("--socket", self.path, "--inject", faults)

    def assert_serves_the_next(self):
        vmm = Vmm(self.path)
        assert vmm.read(CORE_STATE) == OFF
        vmm.share()
        assert vmm.boot() == RUNNING


def attempt(*words):
    return subprocess.run([SERVER, *words], capture_output=True, text=True, timeout=PATIENCE)


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder) / "npu"


@pytest.fixture
def server(path):
    made = Server(path, "--npu", "sram=256K", "--npu", "threads=1")
    yield made
    made.process.terminate()
    assert made.process.wait() == 0
    assert list(path.parent.iterdir()) == []


@pytest.fixture
def vmm(server):
    return Vmm(server.path)


def error_of(action, *arguments, **settings):
    with pytest.raises(OSError) as caught:
        action(*arguments, **settings)
    return caught.value.errno


def test_the_function_is_the_npu_with_its_settings(vmm):
    assert vmm.offer[:4] == b"\0\0\1\0"
    assert "max_msg_fds" in json.loads(vmm.offer[4:-1])["capabilities"]
    assert (vmm.read(0, CONFIG), vmm.read(8, CONFIG) >> 16) == (0x4E501234, 0x1200)
    vmm.write(0x10, 0xFFFFFFFF, CONFIG)
    assert vmm.read(0x10, CONFIG) == 0xFFFF0004
    assert vmm.read(SRAM_SIZE) == 256 << 10


def test_a_reset_stops_the_core_and_keeps_the_memory(vmm):
    vmm.share()
    assert vmm.boot() == RUNNING
    vmm.ask(RESET)
    assert (vmm.read(CORE_STATE), vmm.read(4, CONFIG) & 0xFFFF) == (OFF, 0)
    assert vmm.boot() == RUNNING


def test_memory_that_was_taken_back_is_out_of_reach_and_the_failure_interrupts(vmm):
    vmm.share()
    vmm.unshare()
    vmm.listen(event := os.eventfd(0))
    assert vmm.boot() == BOOT_FAILED
    assert select.select([event], [], [], PATIENCE)[0]


def test_bad_requests_are_refused_and_change_nothing(vmm):
    vmm.share()
    assert error_of(vmm.share, address=BASE + RAM - 1) == errno.EEXIST
    assert error_of(vmm.share, address=0, offset=1) == errno.EINVAL
    assert error_of(vmm.share, address=2**64 - 1) == errno.EINVAL
    assert error_of(vmm.share, address=0, fds=[os.pipe()[0]]) == errno.EINVAL
    assert error_of(vmm.unshare, size=4096) == errno.EINVAL
    assert error_of(vmm.read, 0x10000) == error_of(vmm.read, 0, region=3) == errno.EINVAL
    assert error_of(vmm.listen, os.pipe()[1]) == errno.EINVAL
    assert error_of(vmm.ask, 99) == errno.ENOTSUP
    assert vmm.boot() == RUNNING


def test_unshared_memory_is_refused_with_the_option_that_shares_it(server, vmm):
    vmm.share(fds=[])
    assert error_of(vmm.read, 0, CONFIG) == errno.EFAULT
    assert "memory-backend-memfd,id=ram,size=SIZE,share=on" in server.process.stderr.readline()


def test_a_peer_that_truncates_its_memory_loses_only_its_own_device(server, vmm):
    vmm.share()
    os.ftruncate(vmm.ram, 0)
    with pytest.raises(ConnectionError):
        vmm.boot()
    assert "taken back memory" in server.process.stderr.readline()
    server.assert_serves_the_next()


def test_a_peer_that_wedges_its_device_loses_only_that(server, vmm):
    full = os.eventfd(0)
    os.eventfd_write(full, 2**64 - 2)
    vmm.listen(full)
    vmm.start()
    vmm.send(SET_IRQS, struct.pack("<5I", 20, 0x21, MSI, 0, 1))
    vmm.send(RESET, b"")
    vmm.socket.close()
    server.assert_serves_the_next()


def test_nonsense_ends_one_connection(server, vmm):
    vmm.socket.sendall(b"GET / HTTP/1.1\r\n")
    assert "does not speak vfio-user" in server.process.stderr.readline()
    server.assert_serves_the_next()


def test_a_second_vmm_is_turned_away_and_the_first_goes_on(server, vmm):
    with pytest.raises(ConnectionError):
        Vmm(server.path)
    assert "refused a second VMM" in server.process.stderr.readline()
    assert vmm.read(SRAM_SIZE) == 256 << 10


def test_faults_reach_the_device_that_is_in_use(server):
    assert "no VMM is connected" in server.inject("stuck-job").stderr
    vmm = Vmm(server.path)
    refused = server.inject("gremlins")
    assert (refused.returncode, "gremlins" in refused.stderr) == (1, True)
    assert server.inject("surprise-removal").returncode == 0
    assert vmm.read(SRAM_SIZE) == 0xFFFFFFFF
    vmm.ask(RESET)
    assert vmm.read(SRAM_SIZE) == 256 << 10


def test_the_sockets_are_their_owners_and_no_second_server_takes_them(server):
    assert {each.stat().st_mode & 0o777 for each in server.path.parent.iterdir()} == {0o600}
    second = attempt("--socket", server.path)
    assert (second.returncode, "is in use" in second.stderr) == (1, True)
    server.assert_serves_the_next()


def test_a_killed_servers_device_goes_with_it_and_its_socket_is_taken_over(path):
    first = Server(path)
    vmm = Vmm(path)
    first.process.send_signal(signal.SIGKILL)
    assert vmm.socket.recv(1) == b""
    first.process.communicate()
    second = Server(path)
    second.assert_serves_the_next()
    second.process.terminate()
    second.process.wait()


@pytest.mark.parametrize("victim", ["server", "device"])
def test_a_kill_with_requests_unread_is_a_plain_end_of_file(path, victim):
    process = Server(path).process
    vmm = Vmm(path)
    # Nobody reads the replies, so the device stops reading too.
    vmm.socket.settimeout(0.5)
    with pytest.raises(TimeoutError):
        while True:
            vmm.send(READ, struct.pack("<QII", SRAM_SIZE, BAR, 4))
    device = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    os.kill(process.pid if victim == "server" else device, signal.SIGKILL)
    hung_up = select.poll()
    hung_up.register(vmm.socket, select.POLLHUP)
    assert hung_up.poll(PATIENCE * 1000)
    while vmm.socket.recv(1 << 16):
        pass
    assert vmm.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0
    process.kill()
    process.communicate()


def test_a_file_is_not_replaced(path):
    path.write_text("mine")
    assert "is no socket" in attempt("--socket", path).stderr
    assert path.read_text() == "mine"
