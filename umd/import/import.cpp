// SPDX-License-Identifier: MIT
#include "umd/import/import.hpp"

#include "umd/common/error.hpp"
#include "umd/import/foreign.hpp"
#include "umd/import/onnx/reader.hpp"
#include "umd/import/onnx/translate.hpp"
#include "umd/import/tensorflow.hpp"
#include "umd/import/tflite/reader.hpp"
#include "umd/import/tflite/translate.hpp"

namespace npu::umd {

Graph import_model(const SharedBytes& image, const ImportOptions& options) {
    if (image.bytes.empty()) {
        fail(ErrorKind::InvalidModel, "the file is empty");
    }
    if (tflite::is_model(image.bytes)) {
        return tflite::translate(tflite::read_model(image), options);
    }
    if (onnx::is_model(image.bytes)) {
        return onnx::translate(onnx::read_model(image), options);
    }
    refuse_foreign(image.bytes);
    refuse_tensorflow(image.bytes);
    fail(ErrorKind::InvalidModel,
         "this is not a TFLite or ONNX model or a compiled program; convert the model to .tflite "
         "or .onnx");
}

}  // namespace npu::umd
