# SPDX-License-Identifier: MIT
"""One mount's requests. Each takes its fields, and returns those of its reply or raises OSError."""

import contextlib
import errno
import os
import stat
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from . import wire
from .folder import Folder, Names, failure
from .wire import Fields

_ERROR = 7
_VERSION = "9P2000.L"
_MAX_DATA = wire.MAX_MESSAGE - 24
_MAX_FIDS = 1 << 20
# The protocol's numbers.
_ACCESS, _TRUNCATE, _APPEND, _EXCLUSIVE = 0o3, 0o1000, 0o2000, 0o200
_MODE, _USER, _GROUP, _SIZE, _ATIME, _MTIME = 0x1, 0x2, 0x4, 0x8, 0x10, 0x20
_ATIME_GIVEN, _MTIME_GIVEN = 0x80, 0x100
_REMOVE_FOLDER = 0x200
_UNLOCKED = 2


@dataclass
class _Fid:
    names: Names
    descriptor: int | None = None
    listing: list[bytes] = field(default_factory=list)


def _name(fields: Fields) -> str:
    name = fields.text()
    if name in ("", ".", "..") or "/" in name or "\0" in name:
        raise failure(errno.EINVAL)
    return name


def _harmless(mode: int) -> int:
    """On the host, a device or a set-ID file would lend our rights to whoever finds it."""
    if stat.S_ISCHR(mode) or stat.S_ISBLK(mode) or mode & (stat.S_ISUID | stat.S_ISGID):
        raise failure(errno.EPERM)
    return mode


def _proper(handle: int) -> str:
    """A path to the very file of a handle, unless that is a link."""
    if stat.S_ISLNK(os.fstat(handle).st_mode):
        raise failure(errno.ELOOP)
    return f"/proc/self/fd/{handle}"


def _reopen(handle: int, flags: int) -> int:
    mode = os.fstat(handle).st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
        raise failure(errno.ENXIO)
    return os.open(_proper(handle), flags)


def _open_flags(flags: int) -> int:
    chosen = {_TRUNCATE: os.O_TRUNC, _APPEND: os.O_APPEND}
    return flags & _ACCESS | sum(ours for theirs, ours in chosen.items() if flags & theirs)


class Server:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._fids: dict[int, _Fid] = {}
        self._qids = wire.Qids()
        self._requests: dict[int, Callable[[Fields], bytes]] = {
            8: self._statfs,
            12: self._open,
            22: self._readlink,
            24: self._getattr,
            40: self._readdir,
            50: self._fsync,
            # The guest keeps its own locks, and they do not reach the host.
            52: lambda _: b"\0",
            54: lambda _: struct.pack("<BQQI", _UNLOCKED, 0, 0, 0) + wire.text(""),
            100: self._version,
            104: self._attach,
            # Requests are answered in order, so there is never one to cancel.
            108: lambda _: b"",
            110: self._walk,
            116: self._read,
            120: self._clunk,
        }
        self._changes: dict[int, Callable[[Fields], bytes]] = {
            14: self._create,
            16: self._symlink,
            18: self._mknod,
            26: self._setattr,
            70: self._link,
            72: self._mkdir,
            74: self._rename,
            76: self._unlink,
            118: self._write,
        }

    def answer(self, message: bytes) -> bytes:
        _, kind, tag = wire.HEADER.unpack_from(message)
        try:
            if kind in self._changes and not self._folder.writable:
                raise failure(errno.EROFS)
            if not (request := self._requests.get(kind) or self._changes.get(kind)):
                raise failure(errno.EOPNOTSUPP)
            kind, reply = kind + 1, request(Fields(message[wire.HEADER.size :]))
        except OSError as error:
            kind, reply = _ERROR, struct.pack("<I", error.errno or errno.EIO)
        except (struct.error, ValueError, OverflowError):
            kind, reply = _ERROR, struct.pack("<I", errno.EINVAL)
        return wire.HEADER.pack(wire.HEADER.size + len(reply), kind, tag) + reply

    def _fid(self, fields: Fields) -> _Fid:
        if (fid := self._fids.get(fields.number())) is None:
            raise failure(errno.EBADF)
        return fid

    def _opened(self, fid: _Fid) -> int:
        if fid.descriptor is None:
            raise failure(errno.EBADF)
        return fid.descriptor

    def _bind(self, number: int, fid: _Fid) -> None:
        if len(self._fids) == _MAX_FIDS:
            raise failure(errno.ENFILE)
        self._release(number)
        self._fids[number] = fid

    def _release(self, number: int) -> None:
        if (fid := self._fids.pop(number, None)) and fid.descriptor is not None:
            os.close(fid.descriptor)

    @contextlib.contextmanager
    def _handle(self, fid: _Fid) -> Iterator[int]:
        """An open file may have lost its name."""
        if fid.descriptor is not None:
            yield fid.descriptor
        else:
            with self._folder.handle(fid.names) as handle:
                yield handle

    def _qid(self, names: Names) -> bytes:
        return self._qids.of(self._folder.status(names))

    def _version(self, fields: Fields) -> bytes:
        size = min(fields.number(), wire.MAX_MESSAGE)
        for number in list(self._fids):
            self._release(number)
        agreed = _VERSION if fields.text() == _VERSION else "unknown"
        return struct.pack("<I", size) + wire.text(agreed)

    def _attach(self, fields: Fields) -> bytes:
        self._bind(fields.number(), _Fid(()))
        return self._qid(())

    def _walk(self, fields: Fields) -> bytes:
        names = self._fid(fields).names
        number, count = fields.numbers("IH")
        qids = b""
        for _ in range(count):
            names += (_name(fields),)
            qids += self._qid(names)
        self._bind(number, _Fid(names))
        return struct.pack("<H", count) + qids

    def _clunk(self, fields: Fields) -> bytes:
        self._release(fields.number())
        return b""

    def _statfs(self, fields: Fields) -> bytes:
        with self._handle(self._fid(fields)) as handle:
            room = os.fstatvfs(handle)
        sizes = (room.f_blocks, room.f_bfree, room.f_bavail, room.f_files, room.f_ffree)
        return struct.pack("<II6QI", 0x01021997, room.f_frsize, *sizes, 0, room.f_namemax)

    def _getattr(self, fields: Fields) -> bytes:
        with self._handle(self._fid(fields)) as handle:
            status = os.fstat(handle)
        return wire.attributes(self._qids.of(status), status)

    def _readlink(self, fields: Fields) -> bytes:
        with self._handle(self._fid(fields)) as handle:
            return wire.text(os.readlink("", dir_fd=handle))

    def _adopt(self, fid: _Fid, descriptor: int) -> bytes:
        if fid.descriptor is not None:
            os.close(fid.descriptor)
        fid.descriptor = descriptor
        return self._qids.of(os.fstat(descriptor)) + struct.pack("<I", 0)

    def _open(self, fields: Fields) -> bytes:
        fid, flags = self._fid(fields), _open_flags(fields.number())
        if flags != os.O_RDONLY and not self._folder.writable:
            raise failure(errno.EROFS)
        with self._folder.handle(fid.names) as handle:
            return self._adopt(fid, _reopen(handle, flags))

    def _read(self, fields: Fields) -> bytes:
        descriptor = self._opened(self._fid(fields))
        offset, size = fields.numbers("QI")
        return wire.counted(os.pread(descriptor, min(size, _MAX_DATA), offset))

    def _readdir(self, fields: Fields) -> bytes:
        fid = self._fid(fields)
        offset, size = fields.numbers("QI")
        if offset == 0:
            fid.listing = list(self._entries(fid))
        data = bytearray()
        for entry in fid.listing[offset:]:
            if len(data) + len(entry) > min(size, _MAX_DATA):
                break
            data += entry
        return wire.counted(bytes(data))

    def _entries(self, fid: _Fid) -> Iterator[bytes]:
        descriptor = self._opened(fid)
        found = [(name, os.fstat(descriptor)) for name in (".", "..")]
        for name in os.listdir(descriptor):
            if self._folder.shows((*fid.names, name)):
                with contextlib.suppress(OSError):
                    found.append((name, os.lstat(name, dir_fd=descriptor)))
        for following, (name, status) in enumerate(found, 1):
            place = struct.pack("<QB", following, status.st_mode >> 12)
            yield self._qids.of(status) + place + wire.text(name)

    def _fsync(self, fields: Fields) -> bytes:
        os.fsync(self._opened(self._fid(fields)))
        return b""

    def _write(self, fields: Fields) -> bytes:
        descriptor = self._opened(self._fid(fields))
        offset, size = fields.numbers("QI")
        return struct.pack("<I", os.pwrite(descriptor, fields.data(size), offset))

    def _set_mode(self, names: Names, mode: int) -> None:
        """The guest has applied its umask, and ours must not count as well."""
        with contextlib.suppress(PermissionError), self._folder.handle(names) as handle:
            inherited = os.fstat(handle).st_mode & stat.S_ISGID
            os.chmod(_proper(handle), mode & 0o1777 | inherited)

    def _create(self, fields: Fields) -> bytes:
        fid, name = self._fid(fields), _name(fields)
        flags, mode = fields.numbers("II")
        permissions = _harmless(mode) & 0o777
        with self._folder.handle(fid.names) as parent:
            try:
                new = _open_flags(flags) | os.O_CREAT | os.O_EXCL
                descriptor = os.open(name, new, permissions, dir_fd=parent)
                with contextlib.suppress(PermissionError):
                    os.chmod(descriptor, permissions)
            except FileExistsError:
                if flags & _EXCLUSIVE:
                    raise
                with self._folder.handle((*fid.names, name)) as handle:
                    descriptor = _reopen(handle, _open_flags(flags))
        fid.names += (name,)
        return self._adopt(fid, descriptor)

    def _mkdir(self, fields: Fields) -> bytes:
        fid, name, mode = self._fid(fields), _name(fields), fields.number()
        with self._folder.handle(fid.names) as parent:
            os.mkdir(name, mode & 0o1777, dir_fd=parent)
        self._set_mode((*fid.names, name), mode)
        return self._qid((*fid.names, name))

    def _mknod(self, fields: Fields) -> bytes:
        fid, name, mode = self._fid(fields), _name(fields), _harmless(fields.number())
        with self._folder.handle(fid.names) as parent:
            os.mknod(name, mode & 0o177777, dir_fd=parent)
        self._set_mode((*fid.names, name), mode)
        return self._qid((*fid.names, name))

    def _symlink(self, fields: Fields) -> bytes:
        fid, name, target = self._fid(fields), _name(fields), fields.text()
        with self._folder.handle(fid.names) as parent:
            os.symlink(target, name, dir_fd=parent)
        return self._qid((*fid.names, name))

    def _link(self, fields: Fields) -> bytes:
        fid, source, name = self._fid(fields), self._fid(fields).names, _name(fields)
        with self._folder.handle(source[:-1]) as old, self._folder.handle(fid.names) as new:
            last = source[-1] if source else "."
            os.link(last, name, src_dir_fd=old, dst_dir_fd=new, follow_symlinks=False)
        return b""

    def _rename(self, fields: Fields) -> bytes:
        source = (*self._fid(fields).names, _name(fields))
        target = (*self._fid(fields).names, _name(fields))
        with self._folder.handle(source[:-1]) as old, self._folder.handle(target[:-1]) as new:
            os.rename(source[-1], target[-1], src_dir_fd=old, dst_dir_fd=new)
        for fid in self._fids.values():
            if fid.names[: len(source)] == source:
                fid.names = target + fid.names[len(source) :]
        return b""

    def _unlink(self, fields: Fields) -> bytes:
        fid, name, flags = self._fid(fields), _name(fields), fields.number()
        with self._folder.handle(fid.names) as parent:
            (os.rmdir if flags & _REMOVE_FOLDER else os.unlink)(name, dir_fd=parent)
        return b""

    def _setattr(self, fields: Fields) -> bytes:
        fid = self._fid(fields)
        valid, mode, user, group, size, *given = fields.numbers("IIIIQqQqQ")
        with self._handle(fid) as handle:
            status = os.fstat(handle)
            # This path stands for the file itself, even if that is a link.
            path = f"/proc/self/fd/{handle}"
            if valid & _MODE:
                is_folder = stat.S_ISDIR(status.st_mode)
                os.chmod(_proper(handle), (mode if is_folder else _harmless(mode)) & 0o7777)
            if valid & (_USER | _GROUP):
                with contextlib.suppress(PermissionError):
                    os.chown(path, user if valid & _USER else -1, group if valid & _GROUP else -1)
            if valid & _SIZE:
                # A file may be open for writing although its mode forbids that.
                os.truncate(_proper(handle) if fid.descriptor is None else handle, size)
            if valid & (_ATIME | _MTIME):

                def chosen(changed: int, is_given: int, old: int, parts: list[int]) -> int:
                    new = parts[0] * 10**9 + parts[1] if valid & is_given else time.time_ns()
                    return new if valid & changed else old

                status = os.fstat(handle)
                accessed = chosen(_ATIME, _ATIME_GIVEN, status.st_atime_ns, given[:2])
                modified = chosen(_MTIME, _MTIME_GIVEN, status.st_mtime_ns, given[2:])
                if valid & (_ATIME_GIVEN | _MTIME_GIVEN):
                    os.utime(path, ns=(accessed, modified))
                else:
                    # Only the owner may give times, but any writer may touch.
                    os.utime(path)
        return b""
