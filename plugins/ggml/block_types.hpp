// SPDX-License-Identifier: MIT
// ggml's quantized types, which the NPU's buffers hold in the device's own block formats. The
// conversion only moves bits, so a tensor reads back as it was written.
#pragma once

#include <hw/block_format.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "plugins/ggml/ggml.hpp"

namespace npu::ggml {

struct BlockType;

// A quantized tensor on the device. Each of its matrices is padded to whole panels of rows.
class Panels {
public:
    // Nothing for a view, or for a type that the device lacks: those keep ggml's layout.
    static std::optional<Panels> of(const ggml_tensor& tensor);

    npu_block_format format() const;
    std::int64_t per_matrix() const;
    std::int64_t panel_bytes() const;
    std::size_t bytes() const;

    // The offsets and the data are in ggml's layout.
    void write(std::size_t offset, std::span<const std::uint8_t> data) const;
    void read(std::size_t offset, std::span<std::uint8_t> data) const;

private:
    Panels(const ggml_tensor& tensor, const BlockType& type) : tensor_(tensor), type_(type) {}

    template <typename Visit>
    void for_each_panel(std::size_t offset, std::size_t size, Visit visit) const;

    const ggml_tensor& tensor_;
    const BlockType& type_;
};

}  // namespace npu::ggml
