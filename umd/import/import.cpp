// SPDX-License-Identifier: MIT
#include "umd/import/import.hpp"

#include "umd/common/error.hpp"
#include "umd/import/foreign.hpp"
#include "umd/import/onnx/reader.hpp"
#include "umd/import/tflite/reader.hpp"

namespace npu::umd {

Graph import_model(const SharedBytes& image, const ImportOptions& options) {
    if (image.bytes.empty()) {
        fail(ErrorKind::InvalidModel, "the file is empty");
    }
    if (tflite::is_model(image.bytes)) {
        return translate(tflite::read_model(image), options);
    }
    if (onnx::is_model(image.bytes)) {
        return translate(onnx::read_model(image, options), options);
    }
    refuse_foreign(image.bytes);
    fail(ErrorKind::InvalidModel,
         "this is not a TFLite or ONNX model or a compiled program; convert the model to .tflite "
         "or .onnx");
}

}  // namespace npu::umd
