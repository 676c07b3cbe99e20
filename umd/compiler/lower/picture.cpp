// SPDX-License-Identifier: MIT
#include "umd/graph/operators/picture.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "umd/compiler/lower/vector_math.hpp"

namespace npu::umd {
namespace {

// Pooling works on stored values, so the bounds stand but no zero point is added.
npu_result pool_result(const Lowering& l) {
    npu_result result = result_for(l.output(), l.attributes());
    result.zero_point = 0;
    return result;
}

View clipped(const View& view, std::size_t axis, const WindowAxis& window, std::int64_t position) {
    const std::int64_t first = position * window.stride - window.pad_before;
    const std::int64_t begin = std::max<std::int64_t>(first, 0);
    return view.sliced(axis, begin, std::min(first + window.size, view.shape[axis]) - begin);
}

void pool_by_reduction(Lowering& l, npu_pool_kind kind, const View& taps, const View& pixel) {
    const VectorMath math(l, is_float(taps.type) ? DataType::Float32 : DataType::Int64);
    const std::vector<bool> axes{false, true, true, false};
    if (kind == NPU_POOL_MAX) {
        return math.into(pixel, NPU_FN_MOVE, {math.reduce(NPU_REDUCE_MAX, taps, axes)},
                         pool_result(l));
    }
    const std::int64_t count = taps.shape[1] * taps.shape[2];
    View sum = math.reduce(NPU_REDUCE_SUM, taps, axes);
    if (!is_float(taps.type)) {
        const View half =
            math(NPU_FN_SELECT, {math(NPU_FN_LESS, {0, sum}), count / 2, -(count / 2)});
        sum = math(NPU_FN_ADD, {sum, half});
    }
    math.into(pixel, NPU_FN_DIV, {sum, count}, pool_result(l));
}

template <npu_pool_kind kKind>
void lower_pool(Lowering& l) {
    const Window window = window_of(l.attributes());
    const View output = l.out();
    if (window.y.size * window.x.size <= kMaxPoolTaps) {
        return l.add(kernel::Pool{kKind, window, pool_result(l)}, {l.in()}, output);
    }
    for (std::int64_t y = 0; y < output.shape[1]; ++y) {
        for (std::int64_t x = 0; x < output.shape[2]; ++x) {
            pool_by_reduction(l, kKind, clipped(clipped(l.in(), 1, window.y, y), 2, window.x, x),
                              output.sliced(1, y, 1).sliced(2, x, 1));
        }
    }
}

// Where the positions along one axis of a resized picture come from.
class Sampler {
public:
    Sampler(const Lowering& l, std::size_t axis)
        : last_(l.input().shape[axis] - 1),
          align_corners_(l.attributes().flag("align_corners")),
          half_pixel_(l.attributes().flag("half_pixel_centers")) {
        const std::int64_t corner = align_corners_ && l.output().shape[axis] > 1 ? 1 : 0;
        from_ = l.input().shape[axis] - corner;
        to_ = l.output().shape[axis] - corner;
    }

    npu_resize_tap tap(npu_resize_mode mode, std::int64_t position) const {
        const float scale = static_cast<float>(from_) / static_cast<float>(to_);
        const float centre = (static_cast<float>(position) + (half_pixel_ ? 0.5F : 0.0F)) * scale;
        if (mode == NPU_RESIZE_NEAREST) {
            const __u32 index = inside(std::llround(align_corners_ ? centre : std::floor(centre)));
            return {{index, index}, {}};
        }
        if (mode == NPU_RESIZE_FLOAT) {
            const float at = half_pixel_ ? centre - 0.5F : centre;
            const __u32 lower = inside(std::llround(std::floor(at)));
            const float past = at - static_cast<float>(lower);
            return {{lower, inside(std::llround(std::ceil(at)))},
                    {std::bit_cast<__s32>(1 - past), std::bit_cast<__s32>(past)}};
        }
        constexpr std::int64_t kOne = 1 << 10;
        const std::int64_t step = (kOne * from_ + to_ / 2) / to_;
        const std::int64_t at = position * step + (half_pixel_ ? step / 2 - kOne / 2 : 0);
        const __u32 lower = inside(at / kOne);
        const auto past = static_cast<__s32>(at - lower * kOne);
        return {{lower, inside(divide_up(at, kOne))}, {static_cast<__s32>(kOne - past), past}};
    }

private:
    __u32 inside(std::int64_t index) const {
        return static_cast<__u32>(std::clamp<std::int64_t>(index, 0, last_));
    }

    std::int64_t last_;
    bool align_corners_;
    bool half_pixel_;
    std::int64_t from_;
    std::int64_t to_;
};

void resize(Lowering& l, npu_resize_mode mode) {
    const auto taps = [&](std::size_t axis) {
        const Sampler sampler(l, axis);
        const std::int64_t count = l.output().shape[axis];
        std::vector<std::byte> bytes;
        for (std::int64_t position = 0; position < count; ++position) {
            const npu_resize_tap tap = sampler.tap(mode, position);
            const auto entry = std::as_bytes(std::span(&tap, 1));
            bytes.insert(bytes.end(), entry.begin(), entry.end());
        }
        return l.constant(DataType::UInt8, {count, sizeof(npu_resize_tap)},
                          SharedBytes::own(std::move(bytes)));
    };
    std::vector<View> inputs{l.in(), taps(1), taps(2)};
    l.add(kernel::Resize{mode}, std::move(inputs), l.out());
}

void lower_resize_bilinear(Lowering& l) {
    const DataType type = l.input().type;
    resize(l,
           type == DataType::Int8 || type == DataType::Int16 ? NPU_RESIZE_FIXED : NPU_RESIZE_FLOAT);
}

}  // namespace

Rules picture_rules() {
    return {
        {"average_pool_2d", lower_pool<NPU_POOL_AVERAGE>},
        {"max_pool_2d", lower_pool<NPU_POOL_MAX>},
        {"resize_bilinear", lower_resize_bilinear},
        {"resize_nearest", [](Lowering& l) { resize(l, NPU_RESIZE_NEAREST); }},
    };
}

}  // namespace npu::umd
