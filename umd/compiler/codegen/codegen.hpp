// SPDX-License-Identifier: MIT
// Turns each kind of kernel into commands.
#pragma once

#include <vector>

#include "umd/compiler/codegen/emitter.hpp"
#include "umd/compiler/codegen/tiler.hpp"

namespace npu::umd {

// dma.cpp
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Copy& copy);
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Fill& fill);
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Indexed& indexed);

// control.cpp
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Label& label);
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Branch& branch);

// launch.cpp
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Launch& launch);

// convolution.cpp
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Conv& conv);
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Depthwise& depthwise);

// matmul.cpp
void generate(Emitter& emitter, const Kernel& kernel, const kernel::MatMul& matmul);

// block_matmul.cpp
void generate(Emitter& emitter, const Kernel& kernel, const kernel::BlockMatMul& matmul);

// vector.cpp
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Elementwise& elementwise);
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Lookup& lookup);
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Reduce& reduce);

// picture.cpp
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Pool& pool);
void generate(Emitter& emitter, const Kernel& kernel, const kernel::Resize& resize);

// An axis for each dimension. A command spans the last `inner` of them, and tiles loop over the
// rest.
inline std::vector<Axis> axes_of(const Shape& shape, std::size_t inner) {
    std::vector<Axis> axes;
    axes.reserve(shape.size());
    for (std::size_t d = 0; d < shape.size(); ++d) {
        axes.push_back(d + inner < shape.size() ? Axis{shape[d], 1} : Axis{shape[d]});
    }
    return axes;
}

// The price of a vector command that takes this many steps for each element of a tile.
inline Tiler::Measure vector_price(const Emitter& emitter, std::int64_t steps) {
    return [&costs = emitter.costs(), steps](const TileSize& size) {
        return static_cast<std::int64_t>(
            npu_vector_cost(&costs, element_count(size) * steps).cycles);
    };
}

// A tile has at most this many positions of a window along an axis, which window_fields relies on.
inline constexpr std::int64_t kMaxTilePositions = 32767;

// One axis of a struct npu_window.
struct WindowFields {
    __u16 size;
    __u16 stride;
    __u16 dilation;
    __u16 pad;
};

// For a tile of `positions` windows of `taps`, whose first tap is at `first`, over the input's
// `part`.
WindowFields window_fields(const WindowAxis& axis, std::int64_t positions, std::int64_t taps,
                           std::int64_t first, const Range& part);
npu_window device_window(const WindowFields& y, const WindowFields& x);

}  // namespace npu::umd
