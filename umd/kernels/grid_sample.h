// SPDX-License-Identifier: MIT
// The values of the attributes `outside` and `not_finite` of the kernel grid_sample.
#ifndef NPU_KERNELS_GRID_SAMPLE_H
#define NPU_KERNELS_GRID_SAMPLE_H

enum grid_outside { kGridZeros, kGridBorder, kGridReflection };
enum grid_not_finite { kGridNan, kGridStart, kGridBeyond };

#endif  // NPU_KERNELS_GRID_SAMPLE_H
