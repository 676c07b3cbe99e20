/* SPDX-License-Identifier: MIT */
/*
 * libnpu-executorch registers the backend "NpuBackend" with ExecuTorch when it is loaded. A program
 * that is content with the default device needs nothing from this header.
 */
#ifndef NPU_EXECUTORCH_H
#define NPU_EXECUTORCH_H

#include <npu/npu.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Methods that are loaded from now on run on `device`, which must not be released before the next
 * call. NULL, as at the start, means a device that the backend opens as NPU_DEVICE says.
 */
NPU_API void npu_executorch_use_device(npu_device* device);

/* The release of ExecuTorch that the backend was built for, such as "1.6.0". */
NPU_API const char* npu_executorch_built_for(void);

#ifdef __cplusplus
}
#endif

#endif /* NPU_EXECUTORCH_H */
