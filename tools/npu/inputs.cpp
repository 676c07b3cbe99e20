// SPDX-License-Identifier: MIT
#include "tools/npu/inputs.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "tools/npu/error.hpp"
#include "tools/npu/io/arrays.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/picture.hpp"
#include "tools/npu/io/sound.hpp"
#include "tools/npu/pixels.hpp"
#include "tools/npu/waveform.hpp"

namespace npu::cli {
namespace {

Bytes from_picture(const Bytes& file, const Tensor& tensor, const PixelScale& scale,
                   const InputMetadata& metadata) {
    const PictureLayout layout = checked_layout(tensor, scale);
    const Picture picture =
        resize(decode_picture(file, layout.channels), layout.width, layout.height);
    return from_pixels(std::as_bytes(std::span(picture.pixels)), tensor, scale, metadata);
}

// From a picture or from sound.
Bytes from_recording(const Bytes& file, const Tensor& tensor, const PixelScale& scale,
                     const InputMetadata& metadata) {
    if (is_picture(file)) {
        return from_picture(file, tensor, scale, metadata);
    }
    if (!is_sound(file)) {
        fail(
            "it is not a {} picture, nor a WAV, FLAC, .npy or .npz file; raw bytes need the "
            "name *.bin",
            kPictureFormats);
    }
    return from_sound(file, tensor, metadata);
}

// What a raw file or an array holds for one sample.
Tensor stored_form(const Tensor& tensor, const PixelScale& scale) {
    if (!scale.raw_pixels) {
        return tensor;
    }
    const PictureLayout layout = checked_layout(tensor, scale);
    Tensor pixels{.type = NPU_DTYPE_UINT8, .name = tensor.name + " as pixels"};
    for (const std::size_t extent : {layout.batch, layout.height, layout.width, layout.channels}) {
        pixels.shape.push_back(static_cast<std::int64_t>(extent));
    }
    return pixels;
}

// The same, but for one picture in place of a batch if the file has only so many elements.
Tensor stored_form(const Tensor& tensor, const PixelScale& scale, std::size_t elements) {
    Tensor stored = stored_form(tensor, scale);
    if (scale.raw_pixels && elements * stored.shape[0] == element_count(stored.shape)) {
        stored.shape[0] = 1;
    }
    return stored;
}

Bytes from_stored(std::span<const std::byte> sample, const Tensor& tensor, const PixelScale& scale,
                  const InputMetadata& metadata) {
    return scale.raw_pixels ? from_pixels(sample, tensor, scale, metadata)
                            : Bytes(sample.begin(), sample.end());
}

Shape without_ones(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

bool has_shape_of(const Shape& shape, const Tensor& tensor) {
    // An array of the same size but another shape is usually in another order.
    const bool flat = shape.size() == 1 && element_count(shape) == element_count(tensor.shape);
    return flat || without_ones(shape) == without_ones(tensor.shape);
}

void check_shape(const Shape& shape, const Tensor& tensor) {
    if (!has_shape_of(shape, tensor)) {
        fail("it has the shape {}, but the model's input is {}", describe(shape), describe(tensor));
    }
}

// How many samples an array has: one, or so many along its first axis.
std::size_t samples_in(const Array& array, const Tensor& tensor) {
    if (array.shape.empty() || has_shape_of(array.shape, tensor)) {
        check_shape(array.shape, tensor);
        return 1;
    }
    about_file("each sample", [&] {
        check_shape({array.shape.begin() + 1, array.shape.end()}, tensor);
    });
    return array.shape[0];
}

Bytes values_of(Array array, const Tensor& tensor) {
    if (array.type == "uint8" && tensor.type != NPU_DTYPE_UINT8 && tensor.shape.size() == 4 &&
        picture_layout(tensor.shape)) {
        fail(
            "it holds uint8, but the model's input is {}; give --pixels to scale it as a picture, "
            "or convert it with astype()",
            describe(tensor));
    }
    return convert(std::move(array), tensor);
}

bool is_array(const ArraySource& source, const Bytes& file) {
    // Raw bytes can begin like anything, so only the name can tell.
    return !is_raw_name(source.path) && (is_npy(file) || is_npz(source, file));
}

Array load_samples(const ArraySource& source, const Bytes& file, const Tensor& tensor,
                   const Tensor& stored) {
    return load_array(source, file, tensor.name,
                      [&](const Array& array) { samples_in(array, stored); });
}

}  // namespace

Bytes read_input(const std::string& path, const Tensor& tensor, const PixelScale& scale,
                 const InputMetadata& metadata) {
    const ArraySource source = split_array_path(path);
    const Bytes file = read_file(source.path);
    return about_file(path, [&] {
        if (is_raw_name(source.path)) {
            const Tensor stored = stored_form(tensor, scale, file.size());
            if (file.size() != dense_size(stored)) {
                fail("it has {} bytes, but the model's input {} needs {}{}", file.size(),
                     describe(stored), dense_size(stored),
                     file.size() > dense_size(stored)
                         ? "; for many samples, give --samples or --truth"
                         : "");
            }
            return from_stored(file, tensor, scale, metadata);
        }
        if (is_array(source, file)) {
            const auto form_of = [&](const Array& array) {
                Tensor stored = stored_form(tensor, scale, element_count(array.shape));
                check_shape(array.shape, stored);
                return stored;
            };
            Array array = load_array(source, file, tensor.name, form_of);
            const Tensor stored = form_of(array);
            return from_stored(values_of(std::move(array), stored), tensor, scale, metadata);
        }
        return from_recording(file, tensor, scale, metadata);
    });
}

std::size_t count_samples(const std::string& path, const Tensor& tensor, const PixelScale& scale) {
    const ArraySource source = split_array_path(path);
    const Bytes file = read_file(source.path);
    return about_file(path, [&]() -> std::size_t {
        const Tensor stored = stored_form(tensor, scale);
        if (dense_size(stored) == 0) {
            return 1;
        }
        if (is_raw_name(source.path)) {
            return (file.size() + dense_size(stored) - 1) / dense_size(stored);
        }
        return is_array(source, file)
                   ? element_count(load_samples(source, file, tensor, stored).shape) /
                         element_count(stored.shape)
                   : 1;
    });
}

DataSet::DataSet(const std::string& path, std::optional<std::size_t> count, Tensor tensor,
                 PixelScale scale, InputMetadata metadata)
    : tensor_(std::move(tensor)), scale_(std::move(scale)), metadata_(std::move(metadata)) {
    const ArraySource source = split_array_path(path);
    if (about_file(path, [&] { return leave_on_disk(source.path, count); })) {
        return;
    }
    values_ = read_file(source.path);
    about_file(path, [&] {
        const Tensor stored = stored_form(tensor_, scale_);
        const std::size_t size = dense_size(stored);
        if (is_raw_name(source.path)) {
            count_ = count.value_or(
                std::max<std::size_t>(values_.size() / std::max<std::size_t>(size, 1), 1));
        } else if (is_array(source, values_)) {
            Array array = load_samples(source, values_, tensor_, stored);
            count_ = samples_in(array, stored);
            if (count_ == 0 || count_ != count.value_or(count_)) {
                fail("it has the shape {}, but there are to be {} samples", describe(array.shape),
                     count.value_or(1));
            }
            values_ = values_of(std::move(array), stored);
        } else if (count.value_or(1) > 1) {
            fail("{} samples need a folder, or a .bin, .npy or .npz file", *count);
        } else {
            count_ = 1;
            values_ = from_recording(values_, tensor_, scale_, metadata_);
            scale_.raw_pixels = false;
            return;
        }
        if (values_.size() != count_ * size) {
            fail("it has {} bytes, but {} samples of {} need {}", values_.size(), count_,
                 describe(stored), count_ * size);
        }
    });
}

// What does not fit is left for the reading of the whole file to explain.
bool DataSet::leave_on_disk(const std::string& path, std::optional<std::size_t> count) {
    constexpr std::size_t kLarge = 1 << 20;
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error || size < kLarge) {
        return false;
    }
    const Tensor stored = stored_form(tensor_, scale_);
    const TypeTraits& traits = traits_of(stored.type);
    std::optional found(StoredArray{{std::string(traits.name), traits.kind}, 0});
    std::size_t samples = size / std::max<std::size_t>(dense_size(stored), 1);
    if (!is_raw_name(path)) {
        const Bytes start = read_part(path, 0, kLarge);
        found = is_npy(start) ? find_npy_values(start, size) : std::nullopt;
        if (!found || (found->array.type != traits.name &&
                       (found->array.kind != 'f' || traits.kind != 'f'))) {
            return false;
        }
        samples = samples_in(found->array, stored);
    } else if (samples * dense_size(stored) != size) {
        return false;
    }
    if (samples < 2 || samples != count.value_or(samples)) {
        return false;
    }
    count_ = samples;
    found->array.shape = stored.shape;
    on_disk_ = {path, *found, (size - found->offset) / samples};
    return true;
}

DataSet DataSet::of_steps(const std::string& path, const Tensor& tensor, const PixelScale& scale,
                          const InputMetadata& metadata) {
    if (!is_sound_name(path)) {
        return {path, std::nullopt, tensor, scale, metadata};
    }
    const Bytes file = read_file(path);
    return {tensor,
            about_file(path, [&] { return from_sound(file, tensor, metadata, Length::Any); })};
}

Bytes DataSet::sample(std::size_t index) const {
    if (on_disk_) {
        const auto& [path, first, each] = *on_disk_;
        Array array = first.array;
        array.values = read_part(path, first.offset + index * each, each);
        const Bytes values =
            about_file(path, [&] { return convert(array, stored_form(tensor_, scale_)); });
        return from_stored(values, tensor_, scale_, metadata_);
    }
    const std::size_t size = values_.size() / count_;
    return from_stored(std::span(values_).subspan(index * size, size), tensor_, scale_, metadata_);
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
