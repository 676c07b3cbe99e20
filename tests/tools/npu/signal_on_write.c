// SPDX-License-Identifier: MIT
// For LD_PRELOAD: the signal TEST_SIGNAL arrives in the middle of a write to a file. With
// TEST_NO_TMPFILE, the file system has no unnamed files.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char* path, int flags, int mode) {
    if ((flags & O_TMPFILE) == O_TMPFILE && getenv("TEST_NO_TMPFILE") != NULL) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t write(int file, const void* data, size_t size) {
    if (file <= STDERR_FILENO || size < 64) {
        return syscall(SYS_write, file, data, size);
    }
    const ssize_t written = syscall(SYS_write, file, data, size / 2);
    kill(getpid(), (int)strtol(getenv("TEST_SIGNAL"), NULL, 10));
    return written;
}
