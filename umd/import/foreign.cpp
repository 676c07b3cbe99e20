// SPDX-License-Identifier: MIT
#include "umd/import/foreign.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUnpack = "unpack it, and give the model that is inside";
constexpr std::string_view kExport = "export the model to .onnx or .tflite";
constexpr std::string_view kDownload =
    "download the model's own file, from its raw or download link";
constexpr std::string_view kGiveModel = "give a .tflite, .onnx or .npu file";

struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view name;
    std::string_view advice;
};

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the model with `git lfs pull`"},
    {0, "/annex/objects/", "a git-annex pointer", "fetch the model with `git annex get`"},
    {0, "PK\3\4", "a zip archive", kUnpack},
    {0, "PK\5\6", "an empty zip archive", kGiveModel},
    {0, "\0\0PK\3\4"sv, "a MediaPipe task, which is a zip archive", kUnpack},
    {0, "\x1f\x8b", "a gzip archive", kUnpack},
    {0, "BZh", "a bzip2 archive", kUnpack},
    {0, "\3757zXZ", "an xz archive", kUnpack},
    {0, "\x28\xb5\x2f\xfd", "a zstd archive", kUnpack},
    {0, "7z\xbc\xaf", "a 7z archive", kUnpack},
    {0, "Rar!\x1a", "a RAR archive", kUnpack},
    {257, "ustar", "a tar archive", kUnpack},
    {0, "\x89HDF", "an HDF5 file, as Keras saves", kExport},
    {0, "\177ELF", "an ELF file", "give a model, and the kernels that it needs with --kernels"},
    {0, "GGUF", "a GGUF file", "run it with llama.cpp and the NPU's backend"},
    {4, "ET12", "an ExecuTorch program", "run it with npu-executorch-run"},
    {6, "\0\0{\""sv, "a safetensors file, which has only weights", kExport},
    {0, "\x80\x02", "a Python pickle", kExport},
    {0, "\x80\x04", "a Python pickle", kExport},
    {0, "\x93NUMPY", "a NumPy array", kGiveModel},
    {0, "\x89PNG", "a PNG picture", kGiveModel},
    {0, "\xff\xd8\xff", "a JPEG picture", kGiveModel},
    {0, "{\"", "JSON text, such as a server's error message", kDownload},
};

[[noreturn]] void refuse(std::string_view name, std::string_view advice) {
    fail(ErrorKind::InvalidModel, "this is {}, not a model; {}", name, advice);
}

[[noreturn]] void refuse_tensorflow(std::string_view subject, std::string_view format) {
    fail(ErrorKind::Unsupported,
         "{} is a TensorFlow {}; convert it with `python -m npu_stack.convert MODEL -o "
         "model.tflite`",
         subject, format);
}

// Takes a protobuf field of bytes with this number from the front of `message`.
std::optional<protozero::pbf_reader> take_field(protozero::pbf_reader& message, unsigned number) {
    try {
        if (message.next() && message.tag() == number &&
            message.wire_type() == protozero::pbf_wire_type::length_delimited) {
            return message.get_message();
        }
        return {};
    } catch (const protozero::exception&) {
        return {};
    }
}

// A GraphDef starts with a node, and that with its name and its operator.
bool is_graph(std::optional<protozero::pbf_reader> message) {
    auto node = message ? take_field(*message, 1) : std::nullopt;
    return node && take_field(*node, 1) && take_field(*node, 2);
}

// After its version, a SavedModel has a MetaGraphDef: a description, and then a GraphDef.
bool is_saved_model(std::string_view content) {
    content.remove_prefix(content.starts_with("\x08\x01") ? 2 : 0);
    protozero::pbf_reader message(content.data(), content.size());
    auto meta_graph = take_field(message, 2);
    return meta_graph && take_field(*meta_graph, 1) && is_graph(take_field(*meta_graph, 2));
}

}  // namespace

void refuse_foreign(std::span<const std::byte> image) {
    constexpr std::size_t kLookedAt = 1024;
    const std::string_view content(reinterpret_cast<const char*>(image.data()), image.size());
    std::string start(content.substr(0, kLookedAt));
    if (start.starts_with("PK\3\4") && start.find("/data.pkl") != start.npos) {
        refuse("a zip archive that PyTorch saved", kExport);
    }
    for (const auto& [offset, bytes, name, advice] : kSignatures) {
        if (offset < start.size() && start.compare(offset, bytes.size(), bytes) == 0) {
            refuse(name, advice);
        }
    }
    // A byte order mark and blank lines may come first.
    start.erase(0, start.find_first_not_of("\xef\xbb\xbf \t\r\n"));
    std::ranges::transform(start, start.begin(), [](unsigned char c) { return std::tolower(c); });
    for (const char* tag :
         {"<!doctype html", "<html", "<head", "<body", "<script", "<meta", "<a href"}) {
        if (start.starts_with('<') && start.find(tag) != start.npos) {
            refuse("a web page (HTML)", kDownload);
        }
    }
    if (start.starts_with("<?xml")) {
        refuse("XML text, such as a server's error page", kDownload);
    }
    if (is_graph(protozero::pbf_reader(content.data(), content.size())) ||
        content.starts_with("node {")) {
        refuse_tensorflow("this", "frozen graph");
    }
    if (is_saved_model(content)) {
        refuse_tensorflow("this", "SavedModel");
    }
}

void refuse_tensorflow_folder(const std::string& path) {
    for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
        std::error_code ignored;
        if (std::filesystem::exists(std::filesystem::path(path) / name, ignored)) {
            refuse_tensorflow(path, "SavedModel");
        }
    }
}

}  // namespace npu::umd
