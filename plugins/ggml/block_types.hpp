// SPDX-License-Identifier: MIT
// ggml's quantized types, which the NPU's buffers hold in the device's own block formats. No
// bit is lost, so a tensor reads back as it was written.
#pragma once

#include <hw/block_format.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "plugins/ggml/ggml.hpp"

namespace npu::ggml {

struct BlockType;

// What the codes of IQ4_NL and IQ4_XS stand for. The device holds these values, in 8 bits.
inline constexpr std::array<std::int8_t, 16> kNonLinearValues{
    -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

// A quantized tensor on the device. Each of its matrices is padded to whole panels of rows. A
// tensor that is not contiguous is held as one matrix, with a row for each group of its memory.
class Panels {
public:
    // Nothing for a view, or for a type that the device lacks: those keep ggml's layout.
    static std::optional<Panels> of(const ggml_tensor& tensor);

    npu_block_format format() const;
    std::int64_t matrices() const { return matrices_; }
    std::int64_t height() const { return height_; }
    std::int64_t groups() const { return groups_; }  // in a row
    std::int64_t per_matrix() const;
    std::int64_t panel_bytes() const;
    std::size_t bytes() const;

    // The offsets and the data are in ggml's layout.
    void write(std::size_t offset, std::span<const std::uint8_t> data) const;
    void read(std::size_t offset, std::span<std::uint8_t> data) const;

private:
    Panels(const ggml_tensor& tensor, const BlockType& type);

    template <typename Visit>
    void for_each_panel(std::size_t offset, std::size_t size, Visit visit) const;

    const ggml_tensor& tensor_;
    const BlockType& type_;
    std::int64_t matrices_;
    std::int64_t height_;
    std::int64_t groups_;
};

}  // namespace npu::ggml
