// SPDX-License-Identifier: MIT
#include "umd/graph/bytes.hpp"

#include <xxhash.h>

#include <mutex>

namespace npu::umd {

struct SharedBytes::Memo {
    std::once_flag once;
    Digest digest;
};

Digest digest_of(std::span<const std::byte> bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return {hash.high64, hash.low64};
}

SharedBytes SharedBytes::own(std::vector<std::byte> bytes) {
    auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
    return {owner, *owner};
}

Digest SharedBytes::digest() const {
    if (!memo) {
        return digest_of(bytes);
    }
    std::call_once(memo->once, [&] { memo->digest = digest_of(bytes); });
    return memo->digest;
}

void SharedBytes::remember_digest() {
    memo = std::make_shared<Memo>();
}

}  // namespace npu::umd
