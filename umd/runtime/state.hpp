// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "umd/program/generators.hpp"
#include "umd/runtime/buffer.hpp"

namespace npu::umd {

// The memory of the state tensors that runs do not bind themselves. Any thread may use it.
class State {
public:
    // A buffer for each tensor. One that is new has the tensor's initial value. Noise gets a new
    // one each time, since an earlier run may still be reading the last.
    std::vector<std::shared_ptr<Buffer>> buffers_for(const std::shared_ptr<Device>& device,
                                                     std::span<const TensorInfo> tensors);
    // Runs in flight keep the memory that they were given. Noise starts again from its seed.
    void reset();

private:
    // The name, the size, and how many earlier tensors of the program have that name too.
    using Key = std::tuple<std::string, std::int64_t, int>;

    std::mutex mutex_;
    std::map<Key, std::shared_ptr<Buffer>> buffers_;
    Generators generators_;
};

}  // namespace npu::umd
