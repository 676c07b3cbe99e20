// SPDX-License-Identifier: MIT
// Writing a file so that neither a failure nor a signal leaves a part of it behind.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/signal_hold.hpp"

namespace npu::cli {
namespace {

namespace fs = std::filesystem;

// These return 0 or an errno.

int write_all(int file, std::string_view content) {
    constexpr std::size_t kPiece = 1 << 20;
    while (!content.empty() && !SignalHold::has_signal()) {
        const ssize_t written = ::write(file, content.data(), std::min(content.size(), kPiece));
        if (written < 0) {
            return errno;
        }
        content.remove_prefix(written);
    }
    return SignalHold::has_signal() ? EINTR : 0;
}

int write_to(const fs::path& path, int flags, std::string_view content) {
    const int file = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
    if (file < 0) {
        return errno;
    }
    const int error = write_all(file, content);
    return ::close(file) != 0 && error == 0 ? errno : error;
}

// The file gets its name only when it is whole, so not even SIGKILL leaves a part.
int write_then_name(const fs::path& path, std::string_view content) {
    const int file = ::open(path.parent_path().c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, 0666);
    if (file < 0) {
        return EOPNOTSUPP;
    }
    int error = write_all(file, content);
    const std::string link = fmt::format("/proc/self/fd/{}", file);
    if (error == 0 &&
        ::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0) {
        error = EOPNOTSUPP;
    }
    return ::close(file) != 0 && error == 0 ? errno : error;
}

int replace(const fs::path& target, std::string_view content) {
    const fs::path temporary = target.parent_path() / fmt::format(".npu-{}-{:08x}.tmp", ::getpid(),
                                                                  std::random_device()());
    const SignalHold hold;
    int error = write_then_name(temporary, content);
    if (error == EOPNOTSUPP) {
        error = write_to(temporary, O_CREAT | O_EXCL, content);
    }
    if (error == 0 && ::rename(temporary.c_str(), target.c_str()) != 0) {
        error = errno;
    }
    if (error != 0) {
        ::unlink(temporary.c_str());
    }
    return error;
}

}  // namespace

void write_file(const fs::path& path, std::string_view content) {
    std::error_code ignored;
    // A device or a pipe must be written to, not replaced.
    const int error =
        fs::is_other(path, ignored)
            ? write_to(path, 0, content)
            : replace(fs::exists(path, ignored) ? fs::canonical(path) : "." / path, content);
    if (error != 0) {
        fail<WriteError>("cannot write {}: {}", path.string(), std::strerror(error));
    }
}

void create_folder(const fs::path& path) {
    std::error_code error;
    fs::create_directories(path, error);
    if (error) {
        fail<WriteError>("cannot create the folder {}: {}", path.string(), error.message());
    }
}

}  // namespace npu::cli
