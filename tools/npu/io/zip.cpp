// SPDX-License-Identifier: MIT
#include "tools/npu/io/zip.hpp"

#include <minizip/unzip.h>

#include <array>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

unzFile open_in_memory(std::span<const std::byte> file) {
    zlib_filefunc64_def functions{};
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = [](void* /*context*/, const void* path, int /*mode*/) -> void* {
        const auto& bytes = *static_cast<const std::span<const std::byte>*>(path);
        return ::fmemopen(const_cast<std::byte*>(bytes.data()), bytes.size(), "rb");
    };
    return unzOpen2_64(&file, &functions);
}

void require(bool good) {
    if (!good) {
        fail("the zip archive is truncated or damaged");
    }
}

}  // namespace

Zip::Zip(std::span<const std::byte> file) : archive_(open_in_memory(file), unzClose) {
    require(archive_ != nullptr);
}

std::vector<std::string> Zip::names() const {
    std::vector<std::string> names;
    int status = unzGoToFirstFile(archive_.get());
    for (; status == UNZ_OK; status = unzGoToNextFile(archive_.get())) {
        std::array<char, 256> name{};
        require(unzGetCurrentFileInfo64(archive_.get(), nullptr, name.data(), name.size() - 1,
                                        nullptr, 0, nullptr, 0) == UNZ_OK);
        names.emplace_back(name.data());
    }
    require(status == UNZ_END_OF_LIST_OF_FILE);
    return names;
}

Bytes Zip::read(const std::string& name) const {
    constexpr int kCaseSensitive = 1;
    constexpr unsigned kPiece = 1 << 16;
    if (unzLocateFile(archive_.get(), name.c_str(), kCaseSensitive) != UNZ_OK) {
        fail("the zip archive has no '{}'", printable(name));
    }
    unz_file_info64 member{};
    require(unzGetCurrentFileInfo64(archive_.get(), &member, nullptr, 0, nullptr, 0, nullptr, 0) ==
            UNZ_OK);
    if (member.uncompressed_size > kMaxFileBytes) {
        fail("'{}' is larger than 4 GiB", printable(name));
    }
    require(unzOpenCurrentFile(archive_.get()) == UNZ_OK);
    // Memory is taken as the bytes come, since a small archive can claim any size.
    Bytes bytes;
    for (int count = 1; count > 0;) {
        const std::size_t used = bytes.size();
        bytes.resize(used + kPiece);
        count = unzReadCurrentFile(archive_.get(), &bytes[used], kPiece);
        require(count >= 0);
        bytes.resize(used + count);
    }
    require(unzCloseCurrentFile(archive_.get()) == UNZ_OK &&
            bytes.size() == member.uncompressed_size);
    return bytes;
}

}  // namespace npu::cli
