// SPDX-License-Identifier: MIT
// One partition of a method, loaded on a device. Failures throw npu::Error.
#pragma once

#include <executorch/runtime/core/evalue.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plugins/executorch/extents.hpp"
#include "plugins/kit/client.hpp"

namespace npu::et {

class Delegate {
public:
    // `blob` is what python/npu_stack/executorch/_backend.py wrote.
    Delegate(npu_device* device, std::shared_ptr<kit::SharedQueue> queue,
             std::span<const std::byte> blob);

    // `arguments` are the inputs and then the outputs.
    void run(std::span<executorch::runtime::EValue* const> given);

private:
    using Arguments = std::span<executorch::runtime::EValue* const>;

    // Sets the outputs' sizes and the program's numbers. Gives an argument for each of the
    // program's tensors, or null.
    std::vector<executorch::runtime::EValue*> fit(Arguments arguments) const;

    std::shared_ptr<kit::SharedQueue> queue_;
    std::optional<Extents> extents_;
    kit::Loaded program_;
    std::vector<std::vector<std::size_t>> axes_;  // of each argument, as they lie in its buffer
};

}  // namespace npu::et
