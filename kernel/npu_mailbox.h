/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_MAILBOX_H
#define NPU_MAILBOX_H

#include "npu_device.h"

int npu_mailbox_init(struct npu_device *ndev);
void npu_mailbox_reset(struct npu_device *ndev);
void npu_mailbox_invalidate(struct npu_device *ndev, u64 space);

/* These need &npu_device.lock. */
u32 npu_mailbox_send(struct npu_device *ndev, struct npu_message *message);
void npu_mailbox_request(struct npu_device *ndev, struct npu_request *request,
			 struct npu_message *message);
bool npu_mailbox_receive(struct npu_device *ndev, struct npu_message *reply);
bool npu_mailbox_answer_request(struct npu_device *ndev, const struct npu_message *reply);
void npu_mailbox_abandon(struct npu_device *ndev);

#endif /* NPU_MAILBOX_H */
