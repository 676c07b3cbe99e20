// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The rings to and from the firmware, and the requests that await a reply. */

#include <linux/dma-mapping.h>

#include "npu_mailbox.h"
#include "npu_state.h"

/* What the ring has left after every job, an abort for each queue and an engine reset. */
#define NPU_MAX_INVALIDATIONS	(NPU_RING_SLOTS - NPU_MAX_JOBS - NPU_MAX_QUEUES - 1)

/**
 * npu_mailbox_send() - Give a message to the firmware
 * @ndev: the device
 * @message: the message, less its id
 *
 * This cannot fail. If the message does not get through, a reset is on its way,
 * and that ends whatever waits for the reply.
 *
 * Return: the id that the reply will carry.
 */
u32 npu_mailbox_send(struct npu_device *ndev, struct npu_message *message)
{
	struct npu_mailbox *mailbox = &ndev->mailbox;

	message->id = mailbox->next_id++;
	if (!npu_is_listening(ndev))
		return message->id;

	if (npu_ring_push(&mailbox->shared->requests, &mailbox->head, message) == NPU_RING_OK)
		npu_write(ndev, NPU_REG_DOORBELL, 1);
	else
		npu_state_fail(ndev, DRM_NPU_CAUSE_FIRMWARE, "the request ring is corrupt");
	return message->id;
}

/* Sends @message, and tracks it in @request. The state is neither OFF nor GONE. */
void npu_mailbox_request(struct npu_device *ndev, struct npu_request *request,
			 struct npu_message *message)
{
	request->type = message->type;
	request->ticks = 0;
	request->pending = true;
	list_add_tail(&request->link, &ndev->mailbox.requests);
	request->id = npu_mailbox_send(ndev, message);
}

static void npu_mailbox_end_request(struct npu_device *ndev, struct npu_request *request)
{
	list_del(&request->link);
	/* The owner may free the request as soon as it sees this. */
	smp_store_release(&request->pending, false);
	wake_up_all(&ndev->wait);
}

/* Ends every request, once the device has been reset. */
void npu_mailbox_abandon(struct npu_device *ndev)
{
	struct npu_request *request, *next;

	lockdep_assert_held(&ndev->lock);
	list_for_each_entry_safe(request, next, &ndev->mailbox.requests, link)
		npu_mailbox_end_request(ndev, request);
}

/* Returns once the device uses no entry that was cleared from @space before the call. */
void npu_mailbox_invalidate(struct npu_device *ndev, u64 space)
{
	struct npu_message message = { .type = NPU_MSG_INVALIDATE, .invalidate.space = space };
	struct npu_request request = {};

	down(&ndev->mailbox.invalidations);

	/* In the other states no job has run since the last reset. */
	scoped_guard(spinlock_irq, &ndev->lock)
		if (ndev->state == NPU_STATE_RUNNING || ndev->state == NPU_STATE_STOPPING)
			npu_mailbox_request(ndev, &request, &message);

	/* Pairs with npu_mailbox_end_request(). The watchdog bounds the wait. */
	wait_event(ndev->wait, !smp_load_acquire(&request.pending));
	up(&ndev->mailbox.invalidations);
}

/* Takes the next reply. Returns false if there is none that can be trusted. */
bool npu_mailbox_receive(struct npu_device *ndev, struct npu_message *reply)
{
	struct npu_mailbox *mailbox = &ndev->mailbox;
	enum npu_ring_result result;

	if (!npu_is_listening(ndev))
		return false;

	result = npu_ring_pop(&mailbox->shared->replies, &mailbox->tail, reply);
	if (result == NPU_RING_CORRUPT)
		npu_state_fail(ndev, DRM_NPU_CAUSE_FIRMWARE, "corrupt message in the mailbox");
	return result == NPU_RING_OK;
}

/* Returns false if @reply is not the expected answer to a request. */
bool npu_mailbox_answer_request(struct npu_device *ndev, const struct npu_message *reply)
{
	struct npu_request *request;

	list_for_each_entry(request, &ndev->mailbox.requests, link) {
		if (request->id != reply->id || request->type != reply->type)
			continue;

		if (reply->type == NPU_MSG_HELLO &&
		    (reply->status == NPU_REPLY_OK || reply->hello.major != NPU_PROTOCOL_MAJOR))
			ndev->fw.hello = reply->hello;
		else if (reply->status != NPU_REPLY_OK)
			return false;

		npu_mailbox_end_request(ndev, request);
		return true;
	}
	return false;
}

/* Empties the rings and shows them to the device, which is in reset. */
void npu_mailbox_reset(struct npu_device *ndev)
{
	struct npu_mailbox *mailbox = &ndev->mailbox;

	lockdep_assert_held(&ndev->boot_lock);

	memset(mailbox->shared, 0, sizeof(*mailbox->shared));
	mailbox->head = 0;
	mailbox->tail = 0;
	npu_write(ndev, NPU_REG_WINDOW_ADDRESS_LO, lower_32_bits(mailbox->dma));
	npu_write(ndev, NPU_REG_WINDOW_ADDRESS_HI, upper_32_bits(mailbox->dma));
	npu_write(ndev, NPU_REG_WINDOW_SIZE, sizeof(*mailbox->shared));
}

int npu_mailbox_init(struct npu_device *ndev)
{
	struct npu_mailbox *mailbox = &ndev->mailbox;

	INIT_LIST_HEAD(&mailbox->requests);
	sema_init(&mailbox->invalidations, NPU_MAX_INVALIDATIONS);

	mailbox->shared = dmam_alloc_coherent(ndev->drm.dev, sizeof(*mailbox->shared),
					      &mailbox->dma, GFP_KERNEL);
	return mailbox->shared ? 0 : -ENOMEM;
}
