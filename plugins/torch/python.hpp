// SPDX-License-Identifier: MIT
// C++ and Python call each other as operators of the namespace npu_stack, so this library does not
// depend on the version of Python.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <vector>

namespace npu::pytorch {

using Stack = std::vector<c10::IValue>;

inline Stack call_python(const char* name, Stack arguments) {
    c10::Dispatcher::singleton().findSchemaOrThrow(name, "").callBoxed(&arguments);
    return arguments;
}

inline std::string name_of(const c10::OperatorHandle& op) {
    return c10::toString(op.operator_name());
}

}  // namespace npu::pytorch
