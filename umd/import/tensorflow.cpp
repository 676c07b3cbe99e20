// SPDX-License-Identifier: MIT
#include "umd/import/tensorflow.hpp"

#include <filesystem>
#include <optional>
#include <string_view>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

[[noreturn]] void refuse(std::string_view subject, std::string_view format) {
    fail(ErrorKind::Unsupported,
         "{} is a TensorFlow {}; convert it with `python -m npu_stack.convert MODEL -o "
         "model.tflite`",
         subject, format);
}

// Takes a protobuf field of bytes with this number from the front of `message`.
std::optional<std::string_view> take_field(std::string_view& message, int number) {
    if (!message.starts_with(static_cast<char>(number << 3 | 2))) {
        return {};
    }
    std::size_t size = 0;
    for (std::size_t at = 1; at <= 5 && at < message.size(); ++at) {
        size |= static_cast<std::size_t>(message[at] & 0x7f) << 7 * (at - 1);
        if ((message[at] & 0x80) == 0) {
            if (size >= message.size() - at) {
                return {};
            }
            const std::string_view field = message.substr(at + 1, size);
            message.remove_prefix(at + 1 + size);
            return field;
        }
    }
    return {};
}

// A GraphDef starts with a node, and that with its name and its operator.
bool is_graph(std::string_view message) {
    auto node = take_field(message, 1);
    return node && take_field(*node, 1) && take_field(*node, 2);
}

// After its version, a SavedModel has a MetaGraphDef: a description, and then a GraphDef.
bool is_saved_model(std::string_view message) {
    if (message.starts_with("\x08\x01")) {
        message.remove_prefix(2);
    }
    auto meta_graph = take_field(message, 2);
    return meta_graph && take_field(*meta_graph, 1) &&
           is_graph(take_field(*meta_graph, 2).value_or(""));
}

}  // namespace

void refuse_tensorflow(std::span<const std::byte> image) {
    const std::string_view content(reinterpret_cast<const char*>(image.data()), image.size());
    if (is_graph(content) || content.starts_with("node {")) {
        refuse("this", "frozen graph");
    }
    if (is_saved_model(content)) {
        refuse("this", "SavedModel");
    }
}

void refuse_tensorflow_folder(const std::string& path) {
    for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
        std::error_code ignored;
        if (std::filesystem::exists(std::filesystem::path(path) / name, ignored)) {
            refuse(path, "SavedModel");
        }
    }
}

}  // namespace npu::umd
