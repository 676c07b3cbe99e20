/* SPDX-License-Identifier: MIT */
/* The part of libnpu-umd's interface that knows of TFLite. The rules of npu.h hold here too. */
#ifndef NPU_TFLITE_H
#define NPU_TFLITE_H

#include <npu/npu.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The support check for a .tflite file, for those who partition one. Calls `visit` for each
 * operator, with the file's number for it and TFLite's name as its kind. The outputs of an operator
 * that cannot even be read are taken to have the shapes that the file gives them.
 */
NPU_API npu_status npu_tflite_check(const void* data, size_t size, npu_placement_fn visit,
                                    void* context);

#ifdef __cplusplus
}
#endif

#endif /* NPU_TFLITE_H */
