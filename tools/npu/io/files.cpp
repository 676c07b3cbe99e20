// SPDX-License-Identifier: MIT
#include "tools/npu/io/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <memory>

#include "tools/npu/error.hpp"

namespace npu::cli {
namespace {

namespace fs = std::filesystem;

struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

// No tensor is larger, and an endless source such as /dev/zero must not take all memory.
constexpr std::size_t kMaxFileBytes = (std::size_t{4} << 30) + 4096;

bool write_all(const fs::path& path, const char* mode, std::string_view content) {
    File file(std::fopen(path.c_str(), mode));
    return file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
           std::fclose(file.release()) == 0;
}

}  // namespace

std::vector<std::byte> read_file(const fs::path& path) {
    constexpr std::size_t kPiece = 1 << 16;
    const File file(std::fopen(path.c_str(), "rb"));
    std::vector<std::byte> bytes;
    while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
        const std::size_t used = bytes.size();
        if (used > kMaxFileBytes) {
            fail("cannot read {}: it is larger than 4 GiB", path.string());
        }
        bytes.resize(used + kPiece);
        bytes.resize(used + std::fread(&bytes[used], 1, kPiece, file.get()));
    }
    if (!file || std::ferror(file.get()) != 0) {
        fail("cannot read {}: {}", path.string(), std::strerror(errno));
    }
    return bytes;
}

void write_file(const fs::path& path, std::string_view content) {
    std::error_code ignored;
    int error = 0;
    if (fs::is_other(path, ignored)) {
        // A device or a pipe must be written to, not replaced.
        error = write_all(path, "wb", content) ? 0 : errno;
    } else {
        const fs::path target = fs::exists(path, ignored) ? fs::canonical(path) : path;
        const fs::path temporary = target.parent_path() / fmt::format(".npu-{}.tmp", ::getpid());
        if (!write_all(temporary, "wbx", content) ||
            ::rename(temporary.c_str(), target.c_str()) != 0) {
            error = errno;
            ::unlink(temporary.c_str());
        }
    }
    if (error != 0) {
        fail("cannot write {}: {}", path.string(), std::strerror(error));
    }
}

void create_folder(const fs::path& path) {
    std::error_code error;
    fs::create_directories(path, error);
    if (error) {
        fail("cannot create the folder {}: {}", path.string(), error.message());
    }
}

bool is_same_file(const fs::path& one, const fs::path& other) {
    // fs::equivalent() refuses to compare pipes.
    struct stat first {};
    struct stat second {};
    return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

std::string lower_case_extension(const fs::path& path) {
    std::string extension = path.extension();
    std::ranges::transform(extension, extension.begin(),
                           [](unsigned char c) { return std::tolower(c); });
    return extension;
}

bool is_raw_name(const fs::path& path) {
    const std::string extension = lower_case_extension(path);
    return extension == ".bin" || extension == ".raw";
}

}  // namespace npu::cli
