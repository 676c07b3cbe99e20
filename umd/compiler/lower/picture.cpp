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

// More taps than this would not keep a float mean's error in bounds.
constexpr std::int64_t kMostAveragedFloats = 1024;

// The taps of each window as [N, rows, columns, C, window's rows, window's columns], with `border`
// for those outside the picture.
View windows_of(Lowering& l, View picture, const Window& window, const Term& border) {
    const WindowAxis& y = window.y;
    const WindowAxis& x = window.x;
    Shape shape = picture.shape;
    shape[1] += y.pad_before + y.pad_after;
    shape[2] += x.pad_before + x.pad_after;
    if (shape != picture.shape) {
        const View padded = l.temporary(picture.type, shape);
        VectorMath(l, compute_type_for(picture.type))
            .into(padded, NPU_FN_MOVE, {border}, plain_result(picture.type));
        l.copy(picture, padded.sliced(1, y.pad_before, picture.shape[1])
                            .sliced(2, x.pad_before, picture.shape[2]));
        picture = padded;
    }
    View taps = picture.sliced(1, 0, l.output().shape[1], y.stride)
                    .sliced(2, 0, l.output().shape[2], x.stride)
                    .with_axis(4, y.size)
                    .with_axis(5, x.size);
    taps.strides[4] = picture.strides[1];
    taps.strides[5] = picture.strides[2];
    return taps;
}

View fold_windows(const VectorMath& math, npu_reduction reduction, const View& taps) {
    const std::vector<bool> axes{false, false, false, false, true, true};
    return math.reduce(reduction, taps, axes).indexed(5, 0).indexed(4, 0);
}

// For each position along an axis, the number of taps that lie in the picture.
View taps_inside(Lowering& l, std::size_t axis, const WindowAxis& window) {
    Integers counts;
    for (std::int64_t position = 0; position < l.output().shape[axis]; ++position) {
        const std::int64_t first = position * window.stride - window.pad_before;
        counts.push_back(std::min(first + window.size, l.input().shape[axis]) -
                         std::max<std::int64_t>(first, 0));
    }
    Shape along(4, 1);
    along[axis] = std::ssize(counts);
    return l.reshaped(l.integers(DataType::Int32, counts), along);
}

void lower_average_pool(Lowering& l) {
    const Window window = window_of(l.attributes());
    const bool real = is_float(l.input().type);
    if (window.y.size * window.x.size <= (real ? kMostAveragedFloats : kMaxPoolTaps)) {
        return l.add(kernel::Pool{NPU_POOL_AVERAGE, window, pool_result(l)}, {l.in()}, l.out());
    }
    const VectorMath math(l, real ? DataType::Float32 : DataType::Int64);
    const View count = math(NPU_FN_MUL, {taps_inside(l, 1, window.y), taps_inside(l, 2, window.x)});
    View sum = fold_windows(math, NPU_REDUCE_SUM, windows_of(l, l.in(), window, 0));
    if (!real) {
        const View twice_half =
            math(NPU_FN_SELECT, {math(NPU_FN_LESS, {0, sum}), count, math(NPU_FN_NEG, {count})});
        sum = math(NPU_FN_ADD, {sum, math(NPU_FN_DIV, {twice_half, 2})});
    }
    math.into(l.out(), NPU_FN_DIV, {sum, count}, pool_result(l));
}

void lower_max_pool(Lowering& l) {
    const Window window = window_of(l.attributes());
    const bool small = window.y.size * window.x.size <= kMaxPoolTaps;
    if (small && !(is_float(l.input().type) && l.attributes().text("nan") != "first")) {
        return l.add(kernel::Pool{NPU_POOL_MAX, window, pool_result(l)}, {l.in()}, l.out());
    }
    const VectorMath math(l, compute_type_for(l.input().type));
    const View found = math.minding_nans(true, l.in(), [&](const View& picture, bool) {
        if (!small) {
            const Term lowest =
                is_float(picture.type) ? Term(-HUGE_VALF) : Term(range_of(picture.type).min);
            return fold_windows(math, NPU_REDUCE_MAX, windows_of(l, picture, window, lowest));
        }
        View pooled = l.temporary(picture.type, l.output().shape);
        l.add(kernel::Pool{NPU_POOL_MAX, window, plain_result(picture.type)}, {picture}, pooled);
        return pooled;
    });
    math.into(l.out(), NPU_FN_MOVE, {found}, pool_result(l));
}

// Where the positions along one axis of a resized picture come from.
class Sampler {
public:
    Sampler(const Lowering& l, std::size_t axis)
        : last_(l.input().shape[axis] - 1),
          align_corners_(l.attributes().flag("align_corners")),
          half_pixel_(l.attributes().flag("half_pixel_centers")),
          clamps_(l.attributes().flag("clamp_positions")) {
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
            if (clamps_) {
                return clamped_tap(at);
            }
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
    npu_resize_tap clamped_tap(float at) const {
        const float place = std::clamp(at, 0.0F, static_cast<float>(last_));
        const __u32 first = inside(static_cast<std::int64_t>(place));
        const __u32 second = inside(std::int64_t{first} + 1);
        const float share = first == second ? 0.5F : place - static_cast<float>(first);
        return {{first, second}, {std::bit_cast<__s32>(1 - share), std::bit_cast<__s32>(share)}};
    }

    __u32 inside(std::int64_t index) const {
        return static_cast<__u32>(std::clamp<std::int64_t>(index, 0, last_));
    }

    std::int64_t last_;
    bool align_corners_;
    bool half_pixel_;
    bool clamps_;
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

Lowerers picture_lowerers() {
    return {
        {"average_pool_2d", lower_average_pool},
        {"max_pool_2d", lower_max_pool},
        {"resize_bilinear", lower_resize_bilinear},
        {"resize_nearest", [](Lowering& l) { resize(l, NPU_RESIZE_NEAREST); }},
    };
}

}  // namespace npu::umd
