// SPDX-License-Identifier: MIT
#include "umd/import/onnx/constants.hpp"

#include <charconv>

#include "umd/common/error.hpp"
#include "umd/graph/elements.hpp"

namespace npu::umd::onnx {
namespace {

std::uint64_t number(const StoredTensor& stored, const std::string& key, std::uint64_t fallback) {
    const auto found = stored.external.find(key);
    if (found == stored.external.end()) {
        return fallback;
    }
    const std::string& text = found->second;
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) {
        fail(ErrorKind::InvalidModel, "the external data of tensor '{}' has the {} '{}'",
             stored.name, key, text);
    }
    return value;
}

}  // namespace

DataType data_type(ElementType type) {
    const auto refuse = [](std::string_view name) -> DataType {
        fail(ErrorKind::Unsupported, "the device has no {} type", name);
    };
    switch (const auto code = static_cast<std::int64_t>(type)) {
    case 0: fail(ErrorKind::Unsupported, "only tensors of a known type are supported");
    case 1: return DataType::Float32;
    case 2: return DataType::UInt8;
    case 3: return DataType::Int8;
    case 4: return DataType::UInt16;
    case 5: return DataType::Int16;
    case 6: return DataType::Int32;
    case 7: return DataType::Int64;
    case 8: return refuse("string");
    case 9: return DataType::Bool;
    case 10: return DataType::Float16;
    case 11: return refuse("float64");
    case 12: return DataType::UInt32;
    case 13: return refuse("uint64");
    case 14:
    case 15: return refuse("complex");
    case 16: return DataType::BFloat16;
    case 17:
    case 18:
    case 19:
    case 20: return refuse("float8");
    case 21:
    case 22: fail(ErrorKind::Unsupported, "ONNX's 4-bit types are not supported");
    default: fail(ErrorKind::Unsupported, "ONNX's element type {} is not supported", code);
    }
}

Tensor ConstantDecoder::decode(const StoredTensor& stored) {
    Tensor tensor{{stored.name, TensorRole::Constant, data_type(stored.type), stored.shape}};
    tensor.validate();
    if (stored.is_external) {
        tensor.data = external_bytes(stored, tensor.byte_size());
    } else if (!stored.raw.bytes.empty()) {
        tensor.data = stored.raw;
    } else if (tensor.type == DataType::Float32) {
        tensor.data = pack_reals(tensor.type, stored.reals);
    } else {
        tensor.data =
            pack_integers(is_float(tensor.type) ? DataType::UInt16 : tensor.type, stored.integers);
    }
    return tensor;
}

SharedBytes ConstantDecoder::external_bytes(const StoredTensor& stored, std::uint64_t size) {
    const auto location = stored.external.find("location");
    if (location == stored.external.end()) {
        fail(ErrorKind::InvalidModel, "the external data of tensor '{}' has no location",
             stored.name);
    }
    const std::string& name = location->second;
    if (!options_.read_beside) {
        fail(ErrorKind::Unsupported,
             "tensor '{}' is in the file '{}', so the model must be loaded by its path",
             stored.name, name);
    }
    if (!files_.contains(name)) {
        files_.emplace(name, options_.read_beside(name));
    }
    const SharedBytes& file = files_.at(name);
    const std::uint64_t offset = number(stored, "offset", 0);
    const std::uint64_t length = number(stored, "length", size);
    if (offset > file.bytes.size() || length > file.bytes.size() - offset) {
        fail(ErrorKind::InvalidModel,
             "tensor '{}' is {} bytes from offset {} of '{}', which has only {}", stored.name,
             length, offset, name, file.bytes.size());
    }
    return {file.owner, file.bytes.subspan(offset, length)};
}

}  // namespace npu::umd::onnx
