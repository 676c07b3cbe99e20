// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/ort.hpp"

namespace npu::ort {
namespace {

const OrtApi* bound_api = nullptr;

}  // namespace

bool bind_api(const OrtApiBase& base) {
    const OrtApi* found = base.GetApi(ORT_API_VERSION);
    if (found != nullptr && bound_api == nullptr) {
        bound_api = found;
    }
    return found != nullptr;
}

const OrtApi& api() {
    return *bound_api;
}

const OrtEpApi& ep_api() {
    return *api().GetEpApi();
}

void check(OrtStatus* status) {
    if (status != nullptr) {
        const Owned<OrtStatus> owned(status, api().ReleaseStatus);
        throw std::runtime_error(api().GetErrorMessage(status));
    }
}

bool succeeded(OrtStatus* status) {
    return Owned<OrtStatus>(status, api().ReleaseStatus) == nullptr;
}

SourceTensor view_of(const OrtValue* value) {
    const Owned<OrtTensorTypeAndShapeInfo> info(
        get<OrtTensorTypeAndShapeInfo*>(api().GetTensorTypeAndShape, value),
        api().ReleaseTensorTypeAndShapeInfo);
    SourceTensor view{
        .role = NPU_ROLE_CONSTANT,
        .type = get<ONNXTensorElementDataType>(api().GetTensorElementType, info.get()),
        .shape = list<std::int64_t>(api().GetDimensionsCount, api().GetDimensions, info.get())};
    if (view.type != ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
        view.data = {static_cast<const std::byte*>(get<const void*>(api().GetTensorData, value)),
                     get<std::size_t>(api().GetTensorSizeInBytes, value)};
    }
    return view;
}

std::string attribute_bytes(const OrtOpAttr* attribute, OrtOpAttrType type) {
    // A call without room fails, but says how much is needed.
    std::size_t size = 0;
    succeeded(api().ReadOpAttr(attribute, type, nullptr, 0, &size));
    std::string bytes(size, '\0');
    if (size > 0) {
        check(api().ReadOpAttr(attribute, type, bytes.data(), size, &size));
    }
    return bytes;
}

}  // namespace npu::ort
