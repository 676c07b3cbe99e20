// SPDX-License-Identifier: MIT
#include <npu/tflite.h>

#include "umd/api/boundary.hpp"
#include "umd/api/model_handles.hpp"
#include "umd/import/tflite/reader.hpp"
#include "umd/import/tflite/translate.hpp"

using namespace npu::umd;

npu_status npu_tflite_check(const void* data, size_t size, npu_placement_fn visit, void* context) {
    return guarded([&] {
        required(visit, "visit");
        const SharedBytes image = copy_of(bytes_of(data, size));
        if (!tflite::is_model(image.bytes)) {
            fail(ErrorKind::InvalidModel, "this is not a TFLite model");
        }
        std::uint32_t index = 0;
        for (const auto& [kind, name, support] : tflite::check(tflite::read_model(image))) {
            const auto placement = to_placement(support.placement, kind, name, support.reason);
            visit(context, index++, &placement);
        }
    });
}
