# SPDX-License-Identifier: MIT
"""A guest that stays, and its network. Most tests share one."""

import contextlib
import json
import os
import pty
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from vm_support import BUILD, NPU_VM, PATIENCE, bare_environment, wait_until

MACHINE = os.environ.get("NPU_TEST_MACHINE", "").split()
ECHO_SERVER = """
use IO::Socket::INET;
my $server = IO::Socket::INET->new(LocalPort => 7000, Listen => 1) or die $!;
$| = 1; print "listening\\n";
my $peer = $server->accept; print $peer uc <$peer>;
"""
# 10.0.2.2 is what QEMU calls the host's loopback.
CALL_THE_HOST = """
use IO::Socket::INET;
my $peer = IO::Socket::INET->new(PeerAddr => "10.0.2.2:$ARGV[0]", Timeout => 5) or exit 3;
print $peer "from the guest";
"""


class Guest:
    def __init__(self, top):
        self.top, self.folder = top, top / "project"
        self.folder.mkdir()
        self.env = bare_environment(top / "home") | {"NPU_VM_GUESTS": str(top / "guests")}

    def vm(self, *words, cwd=None, env=None, **settings):
        settings = {"input": "", "text": True, "capture_output": True} | settings
        env = self.env | (env or {})
        command = [NPU_VM, *map(str, words)]
        return subprocess.run(
            command, cwd=cwd or self.folder, env=env, timeout=PATIENCE, **settings
        )

    def run(self, *command, options=(), **settings):
        return self.vm("--in", "mine", *options, "--", *command, **settings)

    def output(self, *command, **settings):
        done = self.run(*command, **settings)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def begin(self, *command):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        words = [NPU_VM, "--in", "mine", "--", *command]
        return subprocess.Popen(words, cwd=self.folder, env=self.env, text=True, **streams)

    @contextlib.contextmanager
    def started(self, *options):
        done = self.vm("--start", "mine", "--timeout", PATIENCE, *MACHINE, *options)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        try:
            yield self
        finally:
            self.stopped = self.vm("--stop", "mine")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    made = Guest(tmp_path_factory.mktemp("kept"))
    made.port = free_port()
    options = ["--cpus", 3, "--forward", f"{made.port}:7000", "--env", "FIRST=1"]
    with made.started(*options, "--npu", "sram=256K"):
        yield made
    assert (made.stopped.returncode, made.stopped.stderr) == (0, "")


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield SimpleNamespace(socket=server, port=server.getsockname()[1])


def test_each_command_has_its_own_streams_and_status(guest):
    data = os.urandom(300_000)
    done = guest.run("sh", "-c", "cat; echo said >&2; exit 7", input=data, text=False)
    assert (done.returncode, done.stdout, done.stderr) == (7, data, b"said\n")
    assert guest.run("no-such-program").returncode == 127
    assert guest.run("sh", "-c", "kill -SEGV $$").returncode == 128 + signal.SIGSEGV


def test_the_device_and_what_was_left_running_last_from_one_command_to_the_next(guest):
    jobs = "/sys/class/accel/accel0/device/jobs_completed"
    before = int(guest.output("cat", jobs))
    process = guest.output("sh", "-c", "sleep 1000 >/dev/null 2>&1 & echo $!")
    assert "ok, with firmware" in guest.output(BUILD / "bin/npu", "doctor")
    assert int(guest.output("cat", jobs)) == before + 1
    assert json.loads(guest.output(BUILD / "bin/npu", "info", "--json"))["sram_bytes"] == 256 << 10
    guest.output("sh", "-c", f"kill {process}")


def test_a_command_has_its_callers_folder_and_variables(guest):
    (guest.folder / "inner").mkdir()
    script = 'echo "$FIRST $NPU_LOG $ASKED $SECRET." > made; nproc'
    variables = {"NPU_LOG": "info", "ASKED": "yes", "SECRET": "no"}
    settings = {"cwd": guest.folder / "inner", "env": variables, "options": ["--env", "ASKED"]}
    assert guest.output("sh", "-c", script, **settings) == "3\n"
    assert (guest.folder / "inner/made").read_text() == "1 info yes .\n"
    assert guest.output("sh", "-c", 'echo "$ASKED."') == ".\n"


def test_a_named_file_is_shown_as_it_now_is_and_its_neighbour_is_not(guest):
    data = guest.top / "data"
    data.mkdir()
    (data / "neighbour").write_text("private")
    for text in ("first", "other", "a longer text"):
        (data / "named").write_text(text)
        assert guest.output("cat", data / "named") == text
    hidden = guest.run("sh", "-c", f"cat {data}/neighbour")
    assert (hidden.returncode, hidden.stdout) == (1, "")
    assert f"`--ro {data}/neighbour` shows it" in hidden.stderr
    assert guest.output("sh", "-c", f"cat {data}/neighbour", options=["--ro", data]) == "private"


def test_a_file_that_was_open_when_it_changed_is_right_once_it_is_closed(guest):
    held = guest.top / "held"
    held.write_text("old")
    with guest.begin("sh", "-c", 'exec < "$0"; cat; echo; exec sleep 1000', held) as holder:
        assert holder.stdout.readline() == "old\n"
        held.write_text("new and longer")
        guest.output("true")
        holder.terminate()
    assert guest.output("cat", held) == "new and longer"


@pytest.mark.parametrize("scratch", ["/tmp", "/dev/shm"])
def test_the_hosts_file_in_a_scratch_folder_is_read_only_and_followed(guest, scratch):
    with tempfile.NamedTemporaryFile(dir=scratch) as file:
        for text in ("first", "a longer text"):
            Path(file.name).write_text(text)
            assert guest.output("cat", file.name) == text
        assert "Read-only file system" in guest.run("tee", file.name).stderr


def test_what_is_left_in_the_background_may_go_on_printing(guest):
    guest.output("sh", "-c", "(until [ -e go ]; do sleep 0.1; done; seq 99999; touch alive) &")
    (guest.folder / "go").touch()
    wait_until((guest.folder / "alive").exists)


def test_a_program_that_the_host_rebuilds_runs_anew(guest):
    for folder in (guest.folder, guest.top):
        for program, status in (("true", 0), ("false", 1)):
            (folder / "built").unlink(missing_ok=True)
            (folder / "built").write_bytes(Path("/usr/bin", program).read_bytes())
            (folder / "built").chmod(0o755)
            assert guest.run(folder / "built").returncode == status


def test_another_folder_is_read_only_and_the_caller_is_told(guest, tmp_path):
    (tmp_path / "file").write_text("there")
    done = guest.run("sh", "-c", "cat file", cwd=tmp_path)
    assert (done.stdout, f"{tmp_path} is read-only" in done.stderr) == ("there", True)


def test_a_client_that_does_not_read_holds_up_no_other(guest):
    with guest.begin("yes") as endless:
        assert endless.stdout.readline() == "y\n"
        others = [guest.begin("echo", str(number)) for number in range(12)]
        assert [int(other.communicate()[0]) for other in others] == list(range(12))
        endless.stdout.close()
        assert endless.wait() == 128 + signal.SIGPIPE


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_command_ends_with_its_client(guest, number):
    with guest.begin("sh", "-c", "echo $$; exec sleep 1000") as client:
        process = int(client.stdout.readline())
        client.send_signal(number)
        assert client.wait() == (128 + number if number == signal.SIGTERM else -number)
    wait_until(lambda: guest.run("sh", "-c", f"kill -0 {process}").returncode != 0)


def test_a_timeout_ends_the_command_and_not_the_guest(guest):
    done = guest.run("sleep", 1000, options=["--timeout", 0.5])
    assert (done.returncode, done.stderr) == (1, "npu-vm: error: timed out after 0.5 s\n")
    guest.output("true")


def test_a_terminal_is_passed_on(guest):
    child, terminal = pty.fork()
    if child == 0:
        os.chdir(guest.folder)
        os.execve(NPU_VM, [NPU_VM, "--in", "mine", "--", "tty"], guest.env)
    assert os.read(terminal, 100).startswith(b"/dev/pts/")
    assert os.waitpid(child, 0)[1] == 0


def test_a_forwarded_port_is_on_loopback_alone_and_gives_no_way_out(guest, listener):
    listening = [line.split()[1:4:2] for line in Path("/proc/net/tcp").read_text().splitlines()]
    ours = [place for place, state in listening if state == "0A" and f":{guest.port:04X}" in place]
    assert ours == [f"0100007F:{guest.port:04X}"]
    with guest.begin("perl", "-e", ECHO_SERVER) as server:
        assert server.stdout.readline() == "listening\n"
        with socket.create_connection(("127.0.0.1", guest.port), PATIENCE) as connection:
            connection.sendall(b"hello\n")
            assert connection.makefile().readline() == "HELLO\n"
    assert guest.run("perl", "-e", CALL_THE_HOST, listener.port).returncode == 3


def test_a_name_stands_for_one_guest(guest):
    again, absent = guest.vm("--start", "mine"), guest.vm("--in", "other", "--", "true")
    assert (again.returncode, "already running" in again.stderr) == (1, True)
    assert absent.returncode == 1
    assert "no guest called other is running; there is mine" in absent.stderr


def test_only_the_owner_can_reach_a_guest(guest):
    assert (guest.top / "guests").stat().st_mode & 0o777 == 0o700
    (guest.top / "open").mkdir()
    (guest.top / "open").chmod(0o755)
    done = guest.vm("--start", "mine", env={"NPU_VM_GUESTS": str(guest.top / "open")})
    assert (done.returncode, "is not yours alone" in done.stderr) == (1, True)


def test_a_guest_that_cannot_boot_says_why_and_frees_its_name(tmp_path):
    guest = Guest(tmp_path)
    for _ in range(2):
        done = guest.vm("--start", "mine", "--qemu-arg", "-no-such-option")
        assert (done.returncode, "-no-such-option: invalid option" in done.stderr) == (1, True)


def test_a_guests_life_with_a_network_a_reset_trouble_and_a_stop(tmp_path, listener):
    (tmp_path / "home").mkdir()
    with Guest(tmp_path).started("--net") as guest, tempfile.TemporaryDirectory(dir="/tmp") as name:
        guest.output("perl", "-e", CALL_THE_HOST, listener.port)
        assert listener.socket.accept()[0].recv(100) == b"from the guest"
        assert guest.output("cat", "/etc/resolv.conf") == "nameserver 10.0.2.3\n"

        with guest.begin("yes") as printing:
            printing.stdout.readline()
            assert "the guest restarted" in guest.run("npu-vm-ctl", "reset").stderr
            printing.stdout.read()
            assert printing.wait() == 1
        later = [guest.begin("sh", "-c", f"echo {n} $NPU_VM_BOOT; sleep 1") for n in range(3)]
        assert [each.communicate()[0] for each in later] == [f"{n} 2\n" for n in range(3)]

        (tmp_path / "home/notes").write_text("asked for")
        script = f"cat {tmp_path}/home/notes"
        assert guest.run("sh", "-c", script).returncode == 1
        assert guest.output("sh", "-c", script, options=["--ro", tmp_path]) == "asked for"

        warned = guest.run("sh", "-c", "echo '<2>WARNING: made up' > /dev/kmsg", options=["--root"])
        assert (warned.returncode, "the kernel reported: WARNING" in warned.stderr) == (1, True)

        result = Path(f"{name}.result")
        guest.output("sh", "-c", 'echo kept > "$0"', result)
        with guest.begin("sh", "-c", "echo begun; sleep 1000") as cut_short:
            cut_short.stdout.readline()
            assert guest.vm("--stop", "mine").returncode == 1, "the kernel had warned"
            assert cut_short.wait() == 1
        assert result.read_text() == "kept\n"
        result.unlink()
        assert "no guest called mine is running" in guest.run("true").stderr
