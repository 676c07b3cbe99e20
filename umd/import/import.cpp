// SPDX-License-Identifier: MIT
#include "umd/import/import.hpp"

#include <algorithm>

#include <fmt/ranges.h>
#include "umd/common/error.hpp"
#include "umd/import/foreign.hpp"
#include "umd/import/onnx/reader.hpp"
#include "umd/import/tflite/reader.hpp"

namespace npu::umd {

Source read_model(const SharedBytes& image, const ImportOptions& options) {
    if (image.bytes.empty()) {
        fail(ErrorKind::InvalidModel, "the file is empty");
    }
    if (tflite::is_model(image.bytes)) {
        return tflite::read_model(image);
    }
    if (onnx::is_model(image.bytes)) {
        return onnx::read_model(image, options);
    }
    refuse_foreign(image.bytes);
    fail(ErrorKind::InvalidModel,
         "this is not a TFLite or ONNX model or a compiled program; convert the model to .tflite "
         "or .onnx");
}

Graph import_model(const SharedBytes& image, const ImportOptions& options) {
    return translate(read_model(image, options), options);
}

std::vector<std::string> signatures_of(const Source& source) {
    std::vector<std::string> names;
    for (const Body& body : source.bodies) {
        if (!body.signature.empty()) {
            names.push_back(body.signature);
        }
    }
    return names;
}

const Body& entry_of(const Source& source, const std::string& signature) {
    if (signature.empty()) {
        return source.bodies[0];
    }
    const auto found = std::ranges::find(source.bodies, signature, &Body::signature);
    const std::vector<std::string> all = signatures_of(source);
    expect(found != source.bodies.end(), "the model has no signature '{}'; it has {}", signature,
           all.empty() ? "none" : fmt::format("'{}'", fmt::join(all, "', '")));
    return *found;
}

std::size_t find_input(const std::vector<std::string_view>& names, const std::string& key) {
    std::size_t index = std::ranges::find(names, key) - names.begin();
    for (std::size_t i = 0; index == names.size() && i < names.size(); ++i) {
        index = std::to_string(i) == key ? i : index;
    }
    expect(index < names.size(), "the model has no input '{}'; its inputs are '{}'", key,
           fmt::join(names, "', '"));
    return index;
}

}  // namespace npu::umd
