// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tools/npu/tensors.hpp"

namespace npu::cli {

// A zip archive in memory, which may have other bytes in front. `file` must outlive it.
class Zip {
public:
    explicit Zip(std::span<const std::byte> file);

    std::vector<std::string> names() const;
    // Throws if there is no such member, or if its checksum is wrong.
    Bytes read(const std::string& name) const;

private:
    std::unique_ptr<void, int (*)(void*)> archive_;
};

}  // namespace npu::cli
