// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The gate behind which a job waits for other fences. */

#include <linux/dma-fence-unwrap.h>

#include "npu_device.h"
#include "npu_fence.h"
#include "npu_gate.h"

/**
 * DOC: Gates
 *
 * A fence runs its callbacks with interrupts off, and ours do so under the
 * device's lock. Clients choose how many jobs wait for a fence, so waiting must
 * not take a callback each. Nor would one for each queue be a bound, since a
 * destroyed queue lives on until its waits are over.
 *
 * So the only dependency that a scheduler is given is a gate: a fence that
 * signals when all the real ones have. A gate waits for those one at a time.
 * The first gate to wait for a fence adds a callback, which only queues work,
 * and the others follow that gate. All of this runs on &npu_device.submit_wq,
 * as the schedulers do, and so needs no lock.
 *
 * Nothing opens a gate early, not even cancelling its job. Whoever waits for
 * the job relies on all that the job waited for being over too.
 */

/**
 * struct npu_gate - A fence that stands for several
 * @base: first, since dma_fence_free() frees the whole
 * @lock: for @base
 * @ndev: the device
 * @watched: the fence that has @cb, while the gate is in &npu_device.gates
 * @node: in &npu_device.gates
 * @cb: queues @work
 * @work: moves this gate and its @followers on
 * @followers: the other gates that wait for @watched
 * @link: in another gate's @followers
 * @armed: the waiting has begun
 * @passed: @waits that are known to have signalled
 * @count: @waits in use
 * @waits: the real dependencies; constant once the job is submitted
 */
struct npu_gate {
	struct dma_fence base;
	spinlock_t lock; /* for @base */
	struct npu_device *ndev;
	struct dma_fence *watched;
	struct hlist_node node;
	struct dma_fence_cb cb;
	struct work_struct work;
	struct list_head followers;
	struct list_head link;
	bool armed;
	unsigned int passed;
	unsigned int count;
	struct dma_fence *waits[];
};

static const char *npu_gate_driver_name(struct dma_fence *fence)
{
	return "npu";
}

static const char *npu_gate_timeline_name(struct dma_fence *fence)
{
	return "gate";
}

static void npu_gate_release(struct dma_fence *fence)
{
	struct npu_gate *gate = container_of(fence, struct npu_gate, base);

	while (gate->count)
		dma_fence_put(gate->waits[--gate->count]);
	dma_fence_free(fence);
}

static const struct dma_fence_ops npu_gate_ops = {
	.get_driver_name = npu_gate_driver_name,
	.get_timeline_name = npu_gate_timeline_name,
	.release = npu_gate_release,
};

/*
 * Returns a reference to an unsignalled part of @wait, or NULL. Waiting for a
 * timeline point or a merged fence as such would add callbacks to its parts.
 */
static struct dma_fence *npu_gate_pending_part(struct dma_fence *wait)
{
	struct dma_fence_unwrap cursor;
	struct dma_fence *part;

	if (dma_fence_is_signaled(wait))
		return NULL;

	dma_fence_unwrap_for_each(part, &cursor, wait) {
		if (!dma_fence_is_signaled(part)) {
			dma_fence_get(part);
			dma_fence_put(cursor.chain);
			return part;
		}
	}
	return NULL;
}

static void npu_gate_signalled(struct dma_fence *fence, struct dma_fence_cb *cb)
{
	struct npu_gate *gate = container_of(cb, struct npu_gate, cb);

	queue_work(gate->ndev->submit_wq, &gate->work);
}

/* Returns false if @fence has signalled meanwhile. */
static bool npu_gate_watch(struct npu_gate *gate, struct dma_fence *fence)
{
	struct npu_gate *leader;

	hash_for_each_possible(gate->ndev->gates, leader, node, (unsigned long)fence) {
		if (leader->watched == fence) {
			list_add_tail(&gate->link, &leader->followers);
			return true;
		}
	}

	if (dma_fence_add_callback(fence, &gate->cb, npu_gate_signalled))
		return false;

	gate->watched = dma_fence_get(fence);
	hash_add(gate->ndev->gates, &gate->node, (unsigned long)fence);
	return true;
}

/* Waits for the next fence that has not signalled, or opens the gate. */
static void npu_gate_advance(struct npu_gate *gate)
{
	while (gate->passed < gate->count) {
		struct dma_fence *fence = npu_gate_pending_part(gate->waits[gate->passed]);
		bool waiting;

		if (!fence) {
			gate->passed++;
			continue;
		}

		waiting = npu_gate_watch(gate, fence);
		dma_fence_put(fence);
		if (waiting)
			return;
	}
	dma_fence_signal(&gate->base);
}

static void npu_gate_work(struct work_struct *work)
{
	struct npu_gate *leader = container_of(work, struct npu_gate, work);
	bool cookie = dma_fence_begin_signalling();
	struct npu_gate *gate, *next;
	LIST_HEAD(woken);

	hash_del(&leader->node);
	dma_fence_put(leader->watched);
	list_add(&leader->link, &woken);
	list_splice_tail_init(&leader->followers, &woken);

	list_for_each_entry_safe(gate, next, &woken, link) {
		list_del(&gate->link);
		npu_gate_advance(gate);
		cond_resched();
	}
	dma_fence_end_signalling(cookie);
}

struct npu_gate *npu_gate_create(struct npu_device *ndev, unsigned int capacity)
{
	struct npu_gate *gate;
	size_t size = struct_size(gate, waits, capacity);

	gate = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!gate)
		return NULL;

	gate->ndev = ndev;
	spin_lock_init(&gate->lock);
	INIT_WORK(&gate->work, npu_gate_work);
	INIT_LIST_HEAD(&gate->followers);
	dma_fence_init(&gate->base, &npu_gate_ops, &gate->lock, dma_fence_context_alloc(1), 1);
	return gate;
}

struct npu_gate *npu_gate_get(struct npu_gate *gate)
{
	if (gate)
		dma_fence_get(&gate->base);
	return gate;
}

/* An armed gate has to be kept until it is open. */
void npu_gate_put(struct npu_gate *gate)
{
	if (gate)
		dma_fence_put(&gate->base);
}

/* Takes over the caller's reference to @fence. */
void npu_gate_add(struct npu_gate *gate, struct dma_fence *fence)
{
	gate->waits[gate->count++] = fence;
}

/* For the scheduler: returns a reference to the gate's fence, or NULL once it is open. */
struct dma_fence *npu_gate_arm(struct npu_gate *gate)
{
	if (!gate->armed) {
		gate->armed = true;
		npu_gate_advance(gate);
	}
	return dma_fence_is_signaled(&gate->base) ? NULL : dma_fence_get(&gate->base);
}

/* Whether a real dependency is still pending. Any thread may ask. */
bool npu_gate_is_blocked(const struct npu_gate *gate)
{
	unsigned int i;

	for (i = 0; i < gate->count; i++) {
		struct dma_fence *fence = npu_gate_pending_part(gate->waits[i]);

		if (fence) {
			dma_fence_put(fence);
			return true;
		}
	}
	return false;
}

/* Whether a real dependency has signalled with an error. */
bool npu_gate_has_failed(const struct npu_gate *gate)
{
	unsigned int i;

	for (i = 0; i < gate->count; i++)
		if (npu_fence_has_failed(gate->waits[i]))
			return true;
	return false;
}
