// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace npu::umd {

// A 128-bit hash.
using Digest = std::array<std::uint64_t, 2>;
Digest digest_of(std::span<const std::byte> bytes);

// Read-only bytes that keep their owner alive, so that constants can stay in the model's image.
struct SharedBytes {
    static SharedBytes own(std::vector<std::byte> bytes);

    Digest digest() const;
    // From now on, the digest is worked out once for this and all of its copies.
    void remember_digest();

    std::shared_ptr<const void> owner;
    std::span<const std::byte> bytes;
    struct Memo;
    std::shared_ptr<Memo> memo = {};
};

}  // namespace npu::umd
