# SPDX-License-Identifier: MIT
"""Requests that Linux's 9p client would never send, to npu-vm's file server."""

import errno
import os
import random
import stat
import struct
import sys

import pytest
from places import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "tools"))
from vm.file_server.folder import ViewedFolder, WritableFolder
from vm.file_server.server import Server
from vm.view import View

# The numbers of 9P2000.L.
ERROR, OPEN, CREATE, SYMLINK, MKNOD, SETATTR, LINK, RENAME = 7, 12, 14, 16, 18, 26, 70, 74
ATTACH, WALK, READ = 104, 110, 116


def field(value):
    if isinstance(value, str):
        return struct.pack("<H", len(value)) + value.encode()
    return value if isinstance(value, bytes) else struct.pack("<I", value)


class Client:
    def __init__(self, folder):
        self.server = Server(folder)
        assert self.ask(ATTACH, 0, 0, "", "", 0) == 0

    def ask(self, kind, *fields):
        """The errno value, or 0."""
        body = b"".join(map(field, fields))
        self.reply = self.server.answer(struct.pack("<IBH", 7 + len(body), kind, 1) + body)
        return struct.unpack_from("<I", self.reply, 7)[0] if self.reply[4] == ERROR else 0

    def walk(self, *names, to=1):
        return self.ask(WALK, 0, to, struct.pack("<H", len(names)), *names)

    def set_attributes(self, valid, mode=0):
        return self.ask(SETATTR, 1, valid, mode, 0, 0, bytes(40))


@pytest.fixture
def top(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/file").write_text("shown")
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "shared/link").symlink_to(tmp_path / "secret")
    (tmp_path / "shared/up").symlink_to(tmp_path)
    before = (tmp_path / "secret").stat()
    yield tmp_path.resolve()
    assert sorted(os.listdir(tmp_path)) == ["secret", "shared"]
    assert (tmp_path / "secret").stat().st_ctime_ns == before.st_ctime_ns


@pytest.fixture
def client(top):
    return Client(WritableFolder(top / "shared"))


@pytest.mark.parametrize("names", [("..", "secret"), ("../secret",), ("up", "secret"), ("",)])
def test_no_walk_leaves_the_folder(client, names):
    assert client.walk(*names) in (errno.EINVAL, errno.ENOTDIR)


def test_a_link_is_never_followed(client):
    assert client.walk("link") == 0
    assert client.ask(OPEN, 1, os.O_RDONLY) != 0
    assert client.set_attributes(0x1, 0o777) == client.set_attributes(0x8) == errno.ELOOP
    client.set_attributes(0x2 | 0x20)
    assert client.ask(LINK, 0, 1, "hard") == 0
    assert client.walk() == 0
    assert client.ask(CREATE, 1, "link", os.O_WRONLY | os.O_TRUNC, 0o644, 0) != 0
    assert client.walk("up") == 0
    assert client.ask(CREATE, 1, "new", os.O_WRONLY, 0o644, 0) == errno.ENOTDIR
    assert client.ask(RENAME, 0, "file", 1, "new") == errno.ENOTDIR


def test_a_folder_that_becomes_a_link_leads_nowhere(client, top):
    (top / "shared/inner").mkdir()
    (top / "shared/inner/secret").touch()
    assert client.walk("inner", "secret") == 0
    (top / "shared/inner").rename(top / "shared/away")
    assert client.ask(SYMLINK, 0, "inner", str(top), 0) == 0
    assert client.ask(OPEN, 1, os.O_RDONLY) == errno.ENOTDIR


def test_no_device_or_set_id_file_is_made(client):
    assert client.ask(MKNOD, 0, "null", stat.S_IFCHR | 0o666, 1, 3, 0) == errno.EPERM
    assert client.ask(CREATE, 0, "program", os.O_WRONLY, 0o4755, 0) == errno.EPERM


def test_a_view_shows_its_files_alone_and_takes_no_change(top):
    view = View(with_system=False)
    view.show(top / "shared")
    client = Client(ViewedFolder(view))
    assert client.walk(*(top / "secret").parts[1:]) == errno.ENOENT
    assert client.walk(*(top / "shared/file").parts[1:]) == 0
    assert client.ask(OPEN, 1, os.O_RDONLY | os.O_TRUNC) == errno.EROFS
    assert client.set_attributes(0x8) == errno.EROFS
    assert client.ask(OPEN, 1, os.O_RDONLY) == client.ask(READ, 1, bytes(8), 100) == 0
    assert client.reply[11:] == b"shown"


def test_random_requests_are_all_answered_and_change_nothing_outside(client):
    draw = random.Random(1)
    names = ["file", "link", "up", "secret", "new", "..", "a/b"]
    values = [0, 0, 1, 1, 2, 0o777, 0xFFFFFFFF, b"\1\0", bytes(40), b"\xff" * 8, *names]
    for _ in range(20000):
        if draw.random() < 0.2:
            client.ask(ATTACH, 0, 0, "", "", 0)
            client.walk(draw.choice(names), to=draw.choice([1, 2]))
        client.ask(draw.randrange(8, 124, 2), *draw.choices(values, k=draw.randrange(7)))
        assert struct.unpack_from("<I", client.reply)[0] == len(client.reply)
        assert b"secret" not in client.reply or client.reply[4] != READ + 1
