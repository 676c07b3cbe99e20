// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The interrupt: hands each of the firmware's replies to whoever waits for it. */

#include <linux/interrupt.h>

#include "npu_irq.h"
#include "npu_mailbox.h"
#include "npu_queue_jobs.h"
#include "npu_state.h"

/* Fails the device if it has left the bus or its core has stopped. */
static void npu_irq_check_core(struct npu_device *ndev)
{
	if (!npu_is_listening(ndev))
		return;

	switch (npu_read(ndev, NPU_REG_CORE_STATE)) {
	case NPU_REG_GONE:
		npu_state_fail(ndev, DRM_NPU_CAUSE_DEVICE_LOST, "the registers read all ones");
		break;
	case NPU_CORE_HALTED:
		npu_state_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
			       "firmware trap: %s at pc %#010x, value %#x",
			       npu_trap_cause_name(npu_read(ndev, NPU_REG_TRAP_CAUSE)),
			       npu_read(ndev, NPU_REG_TRAP_PC), npu_read(ndev, NPU_REG_TRAP_VALUE));
		break;
	case NPU_CORE_BOOT_FAILED:
		npu_state_fail(ndev, DRM_NPU_CAUSE_FIRMWARE, "the device refused the firmware");
		break;
	}
}

/* Handles the waiting replies, and returns whether there were any. */
static bool npu_irq_drain(struct npu_device *ndev)
{
	struct npu_message reply;
	bool any = false;

	/* This ends, as each turn either settles something that was sent or fails the device. */
	while (npu_mailbox_receive(ndev, &reply)) {
		any = true;
		if (reply.type == NPU_MSG_SUBMIT ? !npu_queue_answer_job(ndev, &reply) :
						   !npu_mailbox_answer_request(ndev, &reply))
			npu_state_fail(ndev, DRM_NPU_CAUSE_FIRMWARE,
				       "unexpected reply: type %u, queue %u, id %u, status %u",
				       reply.type, reply.queue, reply.id, reply.status);
	}
	return any;
}

/* Does what an interrupt would have, in case that one was lost. */
void npu_irq_poll(struct npu_device *ndev)
{
	npu_irq_drain(ndev);
	npu_irq_check_core(ndev);
}

/*
 * The device sends its message whether or not NPU_REG_IRQ_STATUS was cleared,
 * so finishing a job takes no register access, each of which traps in a VM. A
 * halt that hides behind a reply is left to the watchdog's next tick.
 */
static irqreturn_t npu_irq_handler(int irq, void *data)
{
	struct npu_device *ndev = data;

	guard(spinlock)(&ndev->lock);
	if (!npu_irq_drain(ndev))
		npu_irq_check_core(ndev);
	return IRQ_HANDLED;
}

int npu_irq_init(struct npu_device *ndev)
{
	return devm_request_irq(ndev->drm.dev, ndev->irq, npu_irq_handler, 0, KBUILD_MODNAME, ndev);
}
