/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_PLATFORM_H
#define NPU_PLATFORM_H

int npu_platform_register(void);
void npu_platform_unregister(void);

#endif /* NPU_PLATFORM_H */
