// SPDX-License-Identifier: MIT
#include "tools/npu/shapes.hpp"

#include <algorithm>

#include "tools/npu/error.hpp"
#include "tools/npu/io/arrays.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/sound.hpp"

namespace npu::cli {
namespace {

Shape with_count(const Tensor& input, std::size_t count) {
    Shape shape = input.shape;
    const auto first = std::ranges::mismatch(shape, input.least_shape).in1;
    *first = 1;
    const std::size_t each = element_count(shape);
    if (!std::equal(first + 1, shape.end(),
                    input.least_shape.begin() + (first + 1 - shape.begin())) ||
        each == 0 || count % each != 0) {
        fail("its {} values do not tell a shape for the input {}; give an .npy file", count,
             describe(input));
    }
    *first = static_cast<std::int64_t>(count / each);
    return shape;
}

}  // namespace

Shape shape_in(const std::string& path, const Tensor& input, bool is_stack) {
    if (input.least_shape.empty()) {
        return input.shape;
    }
    const ArraySource source = split_array_path(path);
    const Bytes file = read_file(source.path);
    return about_file(path, [&] {
        if (is_raw_name(source.path)) {
            return is_stack ? input.shape
                            : with_count(input, file.size() / traits_of(input.type).size);
        }
        if (is_sound(file) && !is_stack) {
            const Sound sound = decode_sound(file, element_count(input.shape));
            return with_count(input, sound.samples.size() / sound.channels);
        }
        if (!is_npy(file) && !is_npz(source, file)) {
            return input.shape;
        }
        Shape shape = load_array(source, file, input.name, [](const Array&) {}).shape;
        if (is_stack && !shape.empty()) {
            shape.erase(shape.begin());
        }
        shape.insert(shape.begin(), input.shape.size() - std::min(input.shape.size(), shape.size()),
                     1);
        return shape;
    });
}

}  // namespace npu::cli
