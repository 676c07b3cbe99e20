/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_FW_H
#define NPU_FW_H

#include "npu_device.h"

int npu_fw_init(struct npu_device *ndev);
void npu_fw_start(struct npu_device *ndev);
void npu_fw_halt(struct npu_device *ndev);
void npu_fw_shut_down(struct npu_device *ndev);
void npu_fw_revive(struct npu_device *ndev);
void npu_fw_reload_work(struct work_struct *work);

#endif /* NPU_FW_H */
