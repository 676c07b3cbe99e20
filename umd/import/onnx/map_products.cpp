// SPDX-License-Identifier: MIT
// Products of any number of tensors.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value einsum(Mapping& m) {
    return apply("einsum", m.all_inputs(), {{"equation", m.attribute<std::string>("equation")}});
}

}  // namespace

Mappers product_mappers() {
    return {{"Einsum", einsum, "equation"}};
}

}  // namespace npu::umd::onnx
