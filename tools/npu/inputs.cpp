// SPDX-License-Identifier: MIT
#include "tools/npu/inputs.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <random>
#include <utility>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/npy.hpp"
#include "tools/npu/io/picture.hpp"

namespace npu::cli {
namespace {

struct PictureLayout {
    std::size_t height;
    std::size_t width;
    std::size_t channels;
    bool planar;
};

std::optional<PictureLayout> layout_of(Shape shape) {
    if (shape.size() == 4 && shape[0] == 1) {
        shape.erase(shape.begin());
    }
    if (shape.size() != 3 || element_count(shape) == 0) {
        return std::nullopt;
    }
    const auto extent = [&](std::size_t axis) { return static_cast<std::size_t>(shape[axis]); };
    if (shape[2] == 1 || shape[2] == 3) {
        return PictureLayout{extent(0), extent(1), extent(2), false};
    }
    if (shape[0] == 1 || shape[0] == 3) {
        return PictureLayout{extent(1), extent(2), extent(0), true};
    }
    return std::nullopt;
}

double for_channel(const std::vector<double>& values, std::size_t channel, double fallback) {
    return values.empty() ? fallback : values[values.size() > 1 ? channel : 0];
}

// What a pixel becomes, for each of its values in one channel.
Bytes pixel_table(const Tensor& tensor, const PixelScale& scale, std::size_t channel) {
    Tensor element{.type = tensor.type};
    if (!tensor.scales.empty()) {
        element.scales = {tensor.scales[0]};
        element.zero_points = {tensor.zero_points[0]};
    }
    double mean = for_channel(scale.mean, channel, 0);
    double deviation = for_channel(scale.deviation, channel, 1);
    if (scale.mean.empty() && scale.deviation.empty()) {
        const TypeTraits& traits = traits_of(tensor.type);
        constexpr double kInt16Max = 32767;
        if (traits.size == 1) {
            // The quantization was chosen to span the pixels' range, whatever that stood for.
            element = {.type = tensor.type};
            mean = tensor.type == NPU_DTYPE_INT8 ? 128 : 0;
        } else if (element.scales.empty() ? traits.kind != 'i' && traits.kind != 'u'
                                          : element.scales[0] * kInt16Max < 128) {
            mean = deviation = 127.5;
        }
    }
    Bytes table(256 * traits_of(tensor.type).size);
    for (std::size_t pixel = 0; pixel < 256; ++pixel) {
        set_real(element, table, pixel, (static_cast<double>(pixel) - mean) / deviation);
    }
    return table;
}

PictureLayout checked_layout(const Tensor& tensor, const PixelScale& scale) {
    const auto layout = layout_of(tensor.shape);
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

// `picture` has the input's size, with the channels of each pixel together.
Bytes from_pixels(const std::uint8_t* picture, const Tensor& tensor, const PixelScale& scale) {
    const PictureLayout layout = checked_layout(tensor, scale);
    const std::size_t size = traits_of(tensor.type).size;
    const std::size_t pixels = layout.width * layout.height;
    Bytes values(dense_size(tensor));
    for (std::size_t channel = 0; channel < layout.channels; ++channel) {
        const Bytes table = pixel_table(tensor, scale, channel);
        for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
            const std::size_t from = pixel * layout.channels + channel;
            const std::size_t to = layout.planar ? channel * pixels + pixel : from;
            for (std::size_t byte = 0; byte < size; ++byte) {
                values[to * size + byte] = table[picture[from] * size + byte];
            }
        }
    }
    return values;
}

Bytes from_picture(const Bytes& file, const Tensor& tensor, const PixelScale& scale) {
    const PictureLayout layout = checked_layout(tensor, scale);
    const Picture picture =
        resize(decode_picture(file, layout.channels), layout.width, layout.height);
    return from_pixels(picture.pixels.data(), tensor, scale);
}

// What a raw file or an array holds for one sample.
Tensor stored_form(const Tensor& tensor, const PixelScale& scale) {
    if (!scale.raw_pixels) {
        return tensor;
    }
    const PictureLayout layout = checked_layout(tensor, scale);
    Tensor pixels{.type = NPU_DTYPE_UINT8, .name = tensor.name + " as pixels"};
    for (const std::size_t extent : {layout.height, layout.width, layout.channels}) {
        pixels.shape.push_back(static_cast<std::int64_t>(extent));
    }
    return pixels;
}

Bytes from_stored(std::span<const std::byte> sample, const Tensor& tensor,
                  const PixelScale& scale) {
    return scale.raw_pixels
               ? from_pixels(reinterpret_cast<const std::uint8_t*>(sample.data()), tensor, scale)
               : Bytes(sample.begin(), sample.end());
}

Shape without_ones(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

void check_array(const Array& array, const Tensor& tensor) {
    // An array of the same size but another shape is usually in another order.
    const bool flat =
        array.shape.size() == 1 && element_count(array.shape) == element_count(tensor.shape);
    if (!flat && without_ones(array.shape) != without_ones(tensor.shape)) {
        fail("it has the shape {}, but the model's input is {}", describe(array.shape),
             describe(tensor));
    }
    if (array.type != traits_of(tensor.type).name) {
        fail("it holds {}, but the model's input is {}; convert it with astype()", array.type,
             describe(tensor));
    }
}

}  // namespace

Bytes read_input(const std::string& path, const Tensor& tensor, const PixelScale& scale) {
    const Bytes file = read_file(path);
    return about_file(path, [&] {
        // Raw bytes can begin like anything, so only the name can tell.
        const bool named_raw = is_raw_name(path);
        if (!named_raw && is_npy(file)) {
            const Array array = parse_npy(file);
            check_array(array, stored_form(tensor, scale));
            return from_stored(array.values, tensor, scale);
        }
        if (!named_raw && is_picture(file)) {
            return from_picture(file, tensor, scale);
        }
        if (!named_raw) {
            fail("it is not a BMP, PNG, JPEG or .npy file; raw bytes need the name *.bin");
        }
        const Tensor stored = stored_form(tensor, scale);
        if (file.size() != dense_size(stored)) {
            fail("it has {} bytes, but the model's input {} needs {}{}", file.size(),
                 describe(stored), dense_size(stored),
                 file.size() > dense_size(stored) ? "; for many samples, give --samples or --truth"
                                                  : "");
        }
        return from_stored(file, tensor, scale);
    });
}

std::size_t count_samples(const std::string& path, const Tensor& tensor, const PixelScale& scale) {
    const Bytes file = read_file(path);
    return about_file(path, [&]() -> std::size_t {
        const Tensor stored = stored_form(tensor, scale);
        if (dense_size(stored) == 0) {
            return 1;
        }
        if (is_raw_name(path)) {
            return (file.size() + dense_size(stored) - 1) / dense_size(stored);
        }
        return is_npy(file) ? element_count(parse_npy(file).shape) / element_count(stored.shape)
                            : 1;
    });
}

DataSet::DataSet(const std::string& path, std::size_t count, Tensor tensor, PixelScale scale)
    : tensor_(std::move(tensor)), scale_(std::move(scale)), values_(read_file(path)) {
    about_file(path, [&] {
        const Tensor stored = stored_form(tensor_, scale_);
        sample_size_ = dense_size(stored);
        if (!is_raw_name(path)) {
            if (!is_npy(values_)) {
                fail("{} samples need a folder, a .bin file or an .npy file", count);
            }
            Array array = parse_npy(values_);
            if (array.shape.empty() || std::cmp_not_equal(array.shape[0], count)) {
                fail("it has the shape {}, but there are to be {} samples", describe(array.shape),
                     count);
            }
            array.shape.erase(array.shape.begin());
            about_file("each sample", [&] { check_array(array, stored); });
            values_ = std::move(array.values);
        }
        if (values_.size() != count * sample_size_) {
            fail("it has {} bytes, but {} samples of {} need {}", values_.size(), count,
                 describe(stored), count * sample_size_);
        }
    });
}

Bytes DataSet::sample(std::size_t index) const {
    return from_stored(std::span(values_).subspan(index * sample_size_, sample_size_), tensor_,
                       scale_);
}

std::vector<Bytes> random_inputs(const std::vector<Tensor>& tensors, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<Bytes> inputs;
    for (const Tensor& tensor : tensors) {
        Bytes& values = inputs.emplace_back(dense_size(tensor));
        const TypeTraits& traits = traits_of(tensor.type);
        if (traits.kind == 'f' || traits.kind == 'V') {
            for (std::size_t i = 0; i < values.size() / traits.size; ++i) {
                set_real(tensor, values, i, static_cast<std::int32_t>(random()) * 0x1p-31);
            }
        } else if (traits.size <= 2) {
            const unsigned mask = tensor.type == NPU_DTYPE_BOOL ? 1 : 0xff;
            std::ranges::generate(values, [&] { return static_cast<std::byte>(random() & mask); });
        }
    }
    return inputs;
}

}  // namespace npu::cli
