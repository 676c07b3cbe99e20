// SPDX-License-Identifier: MIT
#include "umd/import/import.hpp"

#include "umd/common/error.hpp"
#include "umd/import/tensorflow.hpp"
#include "umd/import/tflite/reader.hpp"
#include "umd/import/tflite/translate.hpp"

namespace npu::umd {

Graph import_model(const SharedBytes& image, const ImportOptions& options) {
    if (image.bytes.empty()) {
        fail(ErrorKind::InvalidModel, "the file is empty");
    }
    if (!tflite::is_model(image.bytes)) {
        refuse_tensorflow(image.bytes);
        fail(ErrorKind::InvalidModel,
             "this is not a TFLite model or a compiled program; convert the model to .tflite");
    }
    return tflite::translate(tflite::read_model(image), options);
}

}  // namespace npu::umd
