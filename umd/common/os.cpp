// SPDX-License-Identifier: MIT
#include "umd/common/os.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "umd/common/error.hpp"
#include "umd/common/unique_fd.hpp"

namespace npu::umd {
namespace {

// Stops an endless source, such as /dev/zero given by mistake, from taking all memory.
constexpr std::size_t kMaxStreamBytes = std::size_t{2} << 30;

ErrorKind kind_of(int error) {
    switch (error) {
    case EACCES:
    case EPERM: return ErrorKind::PermissionDenied;
    case ENOMEM:
    case ENOSPC:
    case EMFILE:
    case ENFILE: return ErrorKind::OutOfMemory;
    case EBADF:
    case EINVAL: return ErrorKind::InvalidArgument;
    default: return ErrorKind::Io;
    }
}

[[noreturn]] void fail_to_read(const std::string& path) {
    fail(ErrorKind::Io, "cannot read {}: {}", path, std::generic_category().message(errno));
}

}  // namespace

void fail_with_errno(int error, std::string_view action) {
    if (error == ENODEV) {
        fail(ErrorKind::DeviceLost, "{}: the device is gone; open it again when it is back",
             action);
    }
    fail(kind_of(error), "{}: {}", action, std::generic_category().message(error));
}

std::vector<std::byte> read_file(const std::string& path) {
    const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0) {
        fail_to_read(path);
    }
    // The spare byte lets the read that finds the end of the file happen without growing.
    std::vector<std::byte> bytes(std::max<std::size_t>(status.st_size + 1, 4096));
    std::size_t used = 0;
    for (;;) {
        if (used == bytes.size()) {
            if (used >= kMaxStreamBytes) {
                fail(ErrorKind::Io, "cannot read {}: it has not ended after 2 GiB", path);
            }
            bytes.resize(2 * used);
        }
        const ssize_t count = ::read(file.get(), bytes.data() + used, bytes.size() - used);
        if (count == 0) {
            bytes.resize(used);
            return bytes;
        }
        if (count > 0) {
            used += count;
        } else if (errno != EINTR) {
            fail_to_read(path);
        }
    }
}

Mapping::Mapping(std::size_t size, int protection, int flags, int fd, std::size_t offset) {
    void* data = ::mmap(nullptr, size, protection, flags, fd, static_cast<off_t>(offset));
    if (data == MAP_FAILED) {
        const int error = errno;
        fail_with_errno(error, fmt::format("cannot map {} bytes", size));
    }
    bytes_ = {static_cast<std::byte*>(data), size};
}

Mapping::~Mapping() {
    if (!bytes_.empty()) {
        ::munmap(bytes_.data(), bytes_.size());
    }
}

}  // namespace npu::umd
