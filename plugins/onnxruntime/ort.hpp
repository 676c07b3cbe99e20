// SPDX-License-Identifier: MIT
// ONNX Runtime's C API, with exceptions in place of its statuses.
#pragma once

#include <onnxruntime_c_api.h>

#include <cstdint>
#include <memory>
#include <npu/source.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace npu::ort {

inline constexpr const char* kProviderName = "NpuExecutionProvider";

// Returns false if the runtime is older than the headers.
bool bind_api(const OrtApiBase& base);
const OrtApi& api();
const OrtEpApi& ep_api();

// Each releases the status.
void check(OrtStatus* status);
bool succeeded(OrtStatus* status);

// Runs a callback's body. The code is not ORT_EP_FAIL, to which Python's session would respond by
// moving the model to the CPU for good.
template <typename Body>
OrtStatus* guarded(Body body) noexcept {
    try {
        body();
        return nullptr;
    } catch (const std::exception& error) {
        return api().CreateStatus(ORT_FAIL, error.what());
    }
}

// Calls a function whose last argument receives its result.
template <typename Result, typename Function, typename... Arguments>
Result get(Function function, Arguments... arguments) {
    Result result{};
    check(function(arguments..., &result));
    return result;
}

// Calls a pair of functions that count and then fill a list.
template <typename Item, typename Count, typename Fill, typename Owner>
std::vector<Item> list(Count count, Fill fill, const Owner* owner) {
    std::vector<Item> items(get<std::size_t>(count, owner));
    if (!items.empty()) {
        check(fill(owner, items.data(), items.size()));
    }
    return items;
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

using Shape = std::vector<std::int64_t>;

// The tensor as a constant, whose data lasts as long as the value.
SourceTensor view_of(const OrtValue* value);

// As ReadOpAttr gives it: the bytes of its numbers, or of its string.
std::string attribute_bytes(const OrtOpAttr* attribute, OrtOpAttrType type);

}  // namespace npu::ort
