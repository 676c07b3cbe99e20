/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_DEBUGFS_H
#define NPU_DEBUGFS_H

struct npu_device;

#ifdef CONFIG_DEBUG_FS
void npu_debugfs_init(struct npu_device *ndev);
#else
static inline void npu_debugfs_init(struct npu_device *ndev)
{
}
#endif

#endif /* NPU_DEBUGFS_H */
