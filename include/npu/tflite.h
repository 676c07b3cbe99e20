/* SPDX-License-Identifier: MIT */
/* The part of libnpu-umd's interface that knows of TFLite. The rules of npu.h hold here too. */
#ifndef NPU_TFLITE_H
#define NPU_TFLITE_H

#include <npu/source.h>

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

/*
 * Makes subgraph N of a .tflite file body N + 1 of a source that has no such bodies yet. LiteRT
 * does not show a delegate the inputs and outputs of a subgraph. The file is borrowed.
 */
NPU_API npu_status npu_tflite_add_bodies(npu_source* source, const void* data, size_t size);

#ifdef __cplusplus
}
#endif

#endif /* NPU_TFLITE_H */
