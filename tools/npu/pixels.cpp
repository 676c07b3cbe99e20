// SPDX-License-Identifier: MIT
#include "tools/npu/pixels.hpp"

#include <algorithm>
#include <cmath>

#include "tools/npu/error.hpp"

namespace npu::cli {
namespace {

constexpr std::size_t kLevels = 256;

// A pixel p becomes the element that stands for (p - mean) / deviation.
struct Scaling {
    Tensor element;
    std::vector<double> mean;  // one value, or one for each channel, as is the deviation
    std::vector<double> deviation;

    Bytes table(std::size_t channel) const {
        Bytes values(kLevels * traits_of(element.type).size);
        for (std::size_t pixel = 0; pixel < kLevels; ++pixel) {
            set_real(element, values, pixel,
                     (static_cast<double>(pixel) - mean[channel % mean.size()]) /
                         deviation[channel % deviation.size()]);
        }
        return values;
    }
};

Tensor element_of(const Tensor& tensor) {
    Tensor element{.type = tensor.type};
    if (!tensor.scales.empty()) {
        element.scales = {tensor.scales[0]};
        element.zero_points = {tensor.zero_points[0]};
    }
    return element;
}

Scaling usual_scaling(const Tensor& tensor) {
    constexpr double kInt16Max = 32767;
    const TypeTraits& traits = traits_of(tensor.type);
    if (traits.size == 1) {
        // The quantization was chosen to span the pixels' range, whatever that stood for.
        return {{.type = tensor.type}, {tensor.type == NPU_DTYPE_INT8 ? 128.0 : 0.0}, {1}};
    }
    const bool is_small = tensor.scales.empty() ? traits.kind != 'i' && traits.kind != 'u'
                                                : tensor.scales[0] * kInt16Max < 128;
    return {element_of(tensor), {is_small ? 127.5 : 0}, {is_small ? 127.5 : 1}};
}

// uint8 that is plain, or that stands for 0 to 1, -1 to 1 or 0 to 255, can only be the pixels.
bool takes_plain_pixels(const Tensor& tensor) {
    const auto spans = [&](double range) {
        return std::abs(tensor.scales[0] * 255 / range - 1) < 0.01;
    };
    return tensor.type == NPU_DTYPE_UINT8 &&
           (tensor.scales.empty() || spans(1) || spans(2) || spans(255));
}

// Scaling pixels and quantizing them again is often meant to give them back, and would only add a
// rounding error.
bool only_rounds(const Scaling& stated, const Scaling& usual, std::size_t channels) {
    const Bytes plain = usual.table(0);
    for (std::size_t channel = 0; channel < channels; ++channel) {
        const Bytes table = stated.table(channel);
        for (std::size_t pixel = 0; pixel < kLevels; ++pixel) {
            if (std::abs(real_at(usual.element, table, pixel) -
                         real_at(usual.element, plain, pixel)) > 1) {
                return false;
            }
        }
    }
    return true;
}

Scaling choose_scaling(const Tensor& tensor, const PixelScale& flags, const InputMetadata& metadata,
                       std::size_t channels) {
    if (!flags.mean.empty() || !flags.deviation.empty()) {
        return {element_of(tensor), flags.mean.empty() ? std::vector{0.0} : flags.mean,
                flags.deviation.empty() ? std::vector{1.0} : flags.deviation};
    }
    Scaling usual = usual_scaling(tensor);
    if (!metadata.mean.empty()) {
        for (const std::size_t count : {metadata.mean.size(), metadata.deviation.size()}) {
            if (count != 1 && count != channels) {
                fail(
                    "the model's metadata scales {} channels, but its input has {}; give --mean "
                    "and --std",
                    count, channels);
            }
        }
        const Scaling stated{element_of(tensor), metadata.mean, metadata.deviation};
        const bool is_byte = traits_of(tensor.type).size == 1;
        return is_byte && (tensor.scales.empty() || only_rounds(stated, usual, channels)) ? usual
                                                                                          : stated;
    }
    if (!takes_plain_pixels(tensor)) {
        const char* formula = usual.deviation[0] != 1 ? "(p - 127.5) / 127.5"
                              : usual.mean[0] != 0    ? "p - 128"
                                                      : "p itself";
        note_assumption(fmt::format(
            "assuming that input '{}' takes a pixel p as {}; --mean and --std change that",
            printable(tensor.name), formula));
    }
    return usual;
}

}  // namespace

std::optional<PictureLayout> picture_layout(Shape shape) {
    if (shape.size() == 3) {
        shape.insert(shape.begin(), 1);
    }
    if (shape.size() != 4 || element_count(shape) == 0) {
        return std::nullopt;
    }
    const auto extent = [&](std::size_t axis) { return static_cast<std::size_t>(shape[axis]); };
    if (shape[3] == 1 || shape[3] == 3) {
        return PictureLayout{extent(0), extent(1), extent(2), extent(3), false};
    }
    if (shape[1] == 1 || shape[1] == 3) {
        return PictureLayout{extent(0), extent(2), extent(3), extent(1), true};
    }
    return std::nullopt;
}

PictureLayout checked_layout(const Tensor& tensor, const PixelScale& scale) {
    const auto layout = picture_layout(tensor.shape);
    if (!layout) {
        fail("it is a picture, but input {} is not one of 1 or 3 channels; give an .npy file",
             describe(tensor));
    }
    for (const auto* values : {&scale.mean, &scale.deviation}) {
        if (values->size() > 1 && values->size() != layout->channels) {
            fail("--mean and --std need one value, or one for each of the input's {} channels",
                 layout->channels);
        }
    }
    return *layout;
}

Bytes from_pixels(std::span<const std::byte> pixels, const Tensor& tensor, const PixelScale& scale,
                  const InputMetadata& metadata) {
    const PictureLayout layout = checked_layout(tensor, scale);
    const Scaling scaling = choose_scaling(tensor, scale, metadata, layout.channels);
    const std::size_t size = traits_of(tensor.type).size;
    const std::size_t area = layout.width * layout.height;
    const std::size_t elements = area * layout.channels;
    if (layout.batch > 1 && pixels.size() == elements) {
        note_assumption(
            fmt::format("input '{}' is a batch of {}, so each place gets the same picture",
                        printable(tensor.name), layout.batch));
    }
    Bytes values(dense_size(tensor));
    for (std::size_t channel = 0; channel < layout.channels; ++channel) {
        const Bytes table = scaling.table(channel);
        for (std::size_t place = 0; place < layout.batch; ++place) {
            const std::byte* picture = &pixels[place * elements % pixels.size()];
            std::byte* result = &values[place * elements * size];
            for (std::size_t pixel = 0; pixel < area; ++pixel) {
                const std::size_t from = pixel * layout.channels + channel;
                const std::size_t to = layout.planar ? channel * area + pixel : from;
                for (std::size_t byte = 0; byte < size; ++byte) {
                    result[to * size + byte] =
                        table[std::to_integer<std::size_t>(picture[from]) * size + byte];
                }
            }
        }
    }
    return values;
}

}  // namespace npu::cli
