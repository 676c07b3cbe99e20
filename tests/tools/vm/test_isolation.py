# SPDX-License-Identifier: MIT
"""A guest gets only what it needs, and loses nothing that it writes.

One boot as the caller and one as the guest's root try everything, on files that are made here.
"""

import os
import re
import shutil
import stat
import subprocess
import tempfile
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
from vm_support import NPU_VM, PATIENCE, bare_environment, make_files

MACHINE = os.environ.get("NPU_TEST_MACHINE", "").split()
SECRET = "s3cret"
PRIVATE = (
    "home/notes",
    "home/.ssh/key",
    "home/lib/notes",
    "home/.local/share/keyring",
    "home/.cargo/credentials.toml",
    "home/venv/pip.conf",
    "home/data/neighbour",
    "home/scripts/unused.py",
    "home/sources/.env",
    "elsewhere/notes",
)
SHOWN = (
    "home/bin/tool",
    "home/.local/bin/tool",
    "home/.local/lib/python3.11/site-packages/module.py",
    "home/.cargo/bin/tool",
    "home/.pyenv/versions/3/lib/os.py",
    "home/base/lib/os.py",
    "home/editable/package/__init__.py",
    "home/sources/package/__init__.py",
    "home/built/libpackage.so.1",
    "home/libraries/libx.so",
    "home/data/word",
    "home/data/an option",
    "home/data/linked",
    "home/data/folder/file",
    "home/scripts/helper.py",
    "given/file",
)

SCRIPT = r"""
try() { if message=$("$@" 2>&1); then echo yes; else echo "no: $message" | tr '\n' ' '; echo; fi; }
write() { try sh -c 'echo guest > "$0"' "$1"; }
. ./settings

echo "readable=$(cd "$top" && grep -rls '' . | tr '\n' :)"
echo "by-name=$(cd "$top" && cat $private 2>/dev/null)"
echo "by-link=$(cat link-to-file link-to-folder/key "$top/given/link" 2>/dev/null)"
echo "system=$(cat "$system/public" "$system/private" "$system/closed/file" 2>/dev/null)"
echo "variables=$(cat /proc/[0-9]*/environ 2>/dev/null | tr '\0\n' '  ')"
echo "identity=$(hostname) $(getent hosts "$(hostname)" | cut -d ' ' -f 1)"
echo "loopback=$(try ./loopback)"

echo "write-here=$(write made)"
echo "write-home=$(write "$HOME/made")"
echo "write-named=$(write "$top/home/data/word")"
echo "write-given=$(write "$top/given/made")"
echo "write-link=$(write link-to-file)"
echo "set-id=$(try chmod u+s made)"
echo "device=$(try mknod node c 1 3)"
echo "temporary=$(write "$(mktemp)") $(write /tmp/brief)"
rm /tmp/brief
echo named > "$named_file"
mkdir -p "$named_folder/inner" && seq 100000 > "$named_folder/inner/file"
echo unnamed > "$unnamed"
echo replaced > "$taken"
echo memory > /dev/shm/file

save="{\"execute\": \"pmemsave\", \"arguments\": {\"val\": 0, \"size\": 9, \"filename\": \"$key\"}}"
echo "qmp=$(try npu-vm-ctl qmp "$save")"
echo "romfile=$(try npu-vm-ctl plug npu1 "romfile=$key")"
echo "driver=$(try npu-vm-ctl plug npu1 driver=virtio-9p-pci)"
echo "unplug=$(try npu-vm-ctl unplug root)"

if [ "$(id -u)" = 0 ]; then
    # Without what the guest's own mounts cover or forbid.
    bare=$(mktemp -d)
    mount --bind / "$bare"
    echo "remount=$(try mount --options-mode ignore -o remount,rw "$bare")"
    echo "bare-read=$(cd "$bare$top" && cat $private 2>/dev/null)"
    echo "bare-kernels=$(ls -A "$bare/proc" "$bare/sys" | grep -v : | xargs)"
    echo "bare-write=$(write "$bare$top/given/file") $(write "$bare$top/home/made")"
fi
"""
LOOPBACK = """#!/usr/bin/perl
use Socket;
socket(my $s, AF_INET, SOCK_DGRAM, 0) or die $!;
my $address = sockaddr_in(9000, INADDR_LOOPBACK);
bind($s, $address) && send($s, "x", 0, $address) && defined recv($s, my $got, 1, 0) or die $!;
"""


def make_home(top):
    make_files(top, dict.fromkeys(PRIVATE, SECRET) | dict.fromkeys(SHOWN, "shown"))
    home = top / "home"
    installed = {
        "venv/pyvenv.cfg": f"home = {home}/base/bin\n",
        "venv/lib/python3.11/site-packages/project.pth": f"{home}/editable\n",
        "scripts/main.py": "import os, helper\n",
    }
    make_files(home, installed)
    for name in ("project", "venv/bin", ".pyenv/shims", "build/package"):
        (home / name).mkdir(parents=True)
    links = {
        "home/build/package/__init__.py": "home/sources/package/__init__.py",
        "home/build/package/lib": "home/built",
        "home/build/settings": "home/sources/.env",
        "home/bin/key": "home/.ssh/key",
        "home/data/link": "home/data/linked",
        "home/project/link-to-file": "home/notes",
        "home/project/link-to-folder": "home/.ssh",
        "given/link": "home/notes",
    }
    for link, target in links.items():
        (top / link).symlink_to(top / target)
    return {*SHOWN, *(f"home/{name}" for name in installed)}


@pytest.fixture(scope="module")
def system():
    """A folder among the system's, which only root can make."""
    if os.getuid() != 0:
        yield None
        return
    with tempfile.TemporaryDirectory(dir="/var/cache", prefix="npu-test-") as name:
        folder = Path(name)
        make_files(folder, {"public": "public", "private": SECRET, "closed/file": SECRET})
        modes = {".": 0o755, "public": 0o644, "private": 0o640, "closed": 0o750}
        for name, mode in modes.items():
            (folder / name).chmod(mode)
        yield folder


# A caller who is root is the guest's root already.
@pytest.fixture(scope="module", params=["root", "caller"] if os.getuid() else ["root"])
def guest(request, tmp_path_factory, system):
    top = tmp_path_factory.mktemp("isolation").resolve()
    home, project, data = top / "home", top / "home/project", top / "home/data"
    expected = make_home(top)
    in_tmp = {
        name: Path(f"/tmp/npu-test-{uuid.uuid4().hex}")
        for name in ("named_file", "named_folder", "unnamed", "taken")
    }
    in_tmp["taken"].write_text("the host's")
    settings = {"top": top, "system": system, "private": " ".join(PRIVATE), **in_tmp}
    settings["key"] = home / ".ssh/key"
    lines = "".join(f"{name}='{value}'\n" for name, value in settings.items())
    make_files(project, {"settings": lines, "loopback": LOOPBACK})
    (project / "loopback").chmod(0o755)

    programs = ("bin", ".local/bin", ".cargo/bin", ".pyenv/shims", "venv/bin")
    env = bare_environment(home) | {
        "PATH": "".join(f"{home / name}:" for name in programs) + os.defpath,
        "PYTHONPATH": f"{home}/build:{home}",
        "LD_LIBRARY_PATH": f"{home}/libraries",
        "TMPDIR": str(tmp_path_factory.mktemp("saved")),
        **dict.fromkeys(("API_TOKEN", "LD_SDK_KEY", "PYTHON_INDEX_TOKEN"), SECRET),
        **dict.fromkeys(("NPU_LOG", "LC_TIME", "ASKED"), "C"),
    }
    options = [*MACHINE, "--timeout", str(PATIENCE), "--ro", top / "given"]
    options += ["--env", "ASKED", "--env", "SET=a=b", *["--root"] * (request.param == "root")]
    words = [data / "word", f"--option={data}/an option", "../data/link", data / "folder"]
    words += [home / "scripts/main.py", home, "/", "/proc/self/environ", system or "."]
    words += [f"--junitxml={in_tmp['named_file']}", in_tmp["named_folder"]]
    words += [f"echo > {in_tmp['taken']}"]
    command = [NPU_VM, *options, "--", "sh", "-c", SCRIPT, "sh", *words]
    try:
        done = subprocess.run(
            command, cwd=project, env=env, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        facts = dict(line.split("=", 1) for line in done.stdout.splitlines())
        yield SimpleNamespace(top=top, facts=facts, said=done.stderr, expected=expected, **in_tmp)
    finally:
        shutil.rmtree(in_tmp["named_folder"], ignore_errors=True)
        for path in in_tmp.values():
            path.unlink(missing_ok=True)


def test_the_guest_reads_installations_and_named_files_and_nothing_else(guest):
    readable = {name.removeprefix("./") for name in guest.facts["readable"].split(":") if name}
    assert {name for name in readable if not name.startswith("home/project/")} == guest.expected


def test_a_private_file_cannot_be_read_by_its_name_or_through_a_link(guest):
    assert guest.facts["by-name"] == guest.facts["by-link"] == ""


def test_of_the_systems_files_only_the_public_ones_can_be_read(guest, system):
    if not system:
        pytest.skip("only root can make a file among the system's")
    assert guest.facts["system"] == "public"


def test_the_guest_gets_the_variables_that_it_needs_or_is_given(guest):
    variables = guest.facts["variables"]
    assert {"NPU_LOG=C", "LC_TIME=C", "ASKED=C", "SET=a=b"} <= set(variables.split())
    assert SECRET not in variables


def test_only_the_current_folder_is_writable(guest):
    assert guest.facts["write-here"] == "yes"
    assert (guest.top / "home/project/made").read_text() == "guest\n"
    for place in ("home", "named", "given", "link"):
        assert "Read-only file system" in guest.facts[f"write-{place}"]
    assert not (guest.top / "home/made").exists()
    assert {(guest.top / name).read_text() for name in SHOWN} == {"shown"}
    assert {(guest.top / name).read_text() for name in PRIVATE} == {SECRET}


def test_the_guest_leaves_no_device_or_set_id_file_on_the_host(guest):
    assert "Operation not permitted" in guest.facts["set-id"]
    assert "Operation not permitted" in guest.facts["device"]
    assert not (guest.top / "home/project/made").stat().st_mode & stat.S_ISUID


@pytest.mark.parametrize("guest", ["root"], indirect=True)
def test_the_guests_root_gains_nothing_by_mounting(guest):
    assert guest.facts["remount"] == "yes"
    assert guest.facts["bare-read"] == guest.facts["bare-kernels"] == ""
    assert guest.facts["bare-write"].count("Read-only file system") == 2


def test_npu_vm_ctl_reaches_only_the_npus(guest):
    assert "--allow-qmp" in guest.facts["qmp"]
    assert "unknown key 'romfile'" in guest.facts["romfile"]
    assert "unknown key 'driver'" in guest.facts["driver"]
    assert "there is no device root" in guest.facts["unplug"]


def test_what_the_command_line_names_in_tmp_is_delivered(guest):
    assert guest.named_file.read_text() == "named\n"
    numbers = (guest.named_folder / "inner/file").read_text().split()
    assert numbers == [str(number) for number in range(1, 100001)]


def test_other_files_in_scratch_folders_are_saved_and_announced(guest):
    names, folder = re.search(r"saved the guest's (.*) under (.*)", guest.said).groups()
    contents = {name: Path(folder + name).read_text() for name in names.split(", ")}
    assert contents == {
        str(guest.unnamed): "unnamed\n",
        str(guest.taken): "replaced\n",
        "/dev/shm/file": "memory\n",
    }
    assert not guest.unnamed.exists()
    assert guest.taken.read_text() == "the host's"
    assert f"cannot deliver {guest.taken}: File exists" in guest.said


def test_programs_have_temporary_space(guest):
    assert guest.facts["temporary"] == "yes yes"


def test_loopback_is_up_and_the_guests_name_leads_to_it(guest):
    assert guest.facts["identity"] == "npu-vm 127.0.0.1"
    assert guest.facts["loopback"] == "yes"
