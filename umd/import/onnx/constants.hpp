// SPDX-License-Identifier: MIT
// From the tensors that a model stores to the graph's constants.
#pragma once

#include <map>
#include <string>

#include "umd/import/import.hpp"
#include "umd/import/onnx/model.hpp"

namespace npu::umd::onnx {

// Throws Unsupported, naming the type, if the device has no such one.
DataType data_type(ElementType type);

class ConstantDecoder {
public:
    explicit ConstantDecoder(const ImportOptions& options) : options_(options) {}

    Tensor decode(const StoredTensor& stored);

private:
    SharedBytes external_bytes(const StoredTensor& stored, std::uint64_t size);

    const ImportOptions& options_;
    std::map<std::string, SharedBytes> files_;  // each is read once
};

}  // namespace npu::umd::onnx
