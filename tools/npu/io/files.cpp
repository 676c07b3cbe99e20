// SPDX-License-Identifier: MIT
#include "tools/npu/io/files.hpp"

#include <sys/stat.h>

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

std::vector<std::byte> read_part(const fs::path& path, std::size_t offset, std::size_t size) {
    const File file(std::fopen(path.c_str(), "rb"));
    std::vector<std::byte> bytes(size);
    if (!file || ::fseeko(file.get(), static_cast<off_t>(offset), SEEK_SET) != 0 ||
        std::fread(bytes.data(), 1, size, file.get()) != size) {
        fail("cannot read {}: {}", path.string(),
             file && std::feof(file.get()) != 0 ? "it has become shorter" : std::strerror(errno));
    }
    return bytes;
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
