// SPDX-License-Identifier: MIT
// Compiled programs kept on disk, a file for each.
//
// Processes share the folder without locks: an entry appears whole, by a rename, and two that race
// write the same bytes. The cache only saves time, so nothing that goes wrong with it is an error.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "umd/program/program.hpp"

namespace npu::umd {

struct CacheKey {
    std::string digits;  // a 128-bit hash in hexadecimal
};

class ProgramCache {
public:
    // The folder that NPU_CACHE names, or the user's default one. Nothing if the cache is off.
    static std::optional<ProgramCache> from_environment();

    // Covers these and the compiler itself.
    CacheKey key(std::span<const std::byte> model, std::span<const std::string> options,
                 std::span<const std::byte> target) const;

    // Nothing if the entry is missing or damaged.
    std::optional<Program> find(const CacheKey& key) const;

    // Then removes the entries that have gone unused for longest, if the cache is too large.
    void store(const CacheKey& key, const Program& program) const;

private:
    ProgramCache(std::filesystem::path folder, std::span<const std::byte> compiler)
        : folder_(std::move(folder)), compiler_(compiler) {}

    std::filesystem::path path_of(const CacheKey& key) const;

    std::filesystem::path folder_;
    std::span<const std::byte> compiler_;  // this library's build id
};

}  // namespace npu::umd
