// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The fence that a job signals, and the gate behind which it waits for others. */

#include "npu_compat.h"
#include "npu_fence.h"

static const char *npu_fence_driver_name(struct dma_fence *fence)
{
	return "npu";
}

static const char *npu_fence_timeline_name(struct dma_fence *fence)
{
	return "queue";
}

static const struct dma_fence_ops npu_fence_ops = {
	.get_driver_name = npu_fence_driver_name,
	.get_timeline_name = npu_fence_timeline_name,
};

/*
 * A job's fence is an allocation of its own that points to nothing, so that a
 * sync_file can outlive the queue, the device and the module. drm_sched's fences
 * point to their scheduler, and are never shown to anyone.
 *
 * Until npu_fence_init(), free it with kfree().
 */
struct dma_fence *npu_fence_alloc(void)
{
	return npu_compat_fence_alloc(GFP_KERNEL_ACCOUNT);
}

void npu_fence_init(struct dma_fence *fence, u64 context, u64 seqno)
{
	dma_fence_init(fence, &npu_fence_ops, npu_compat_fence_lock(fence), context, seqno);
}

void npu_fence_signal(struct dma_fence *fence, int error)
{
	if (error)
		dma_fence_set_error(fence, error);
	dma_fence_signal(fence);
	npu_compat_fence_detach(fence);
}

/**
 * DOC: Gates
 *
 * drm_sched cannot be told to stop waiting for a dependency: even a killed job
 * lingers until all of them have signalled, and then calls into its scheduler.
 * Another driver's fence could thus hold up closing a file, or unbinding.
 *
 * So the only dependency that a scheduler is given is a gate: a fence that
 * signals when all the real ones have, or when the job is cancelled. Every job
 * then leaves its scheduler by the ordinary route, and schedulers are torn down
 * only when they are empty.
 */

struct npu_gate_wait {
	struct dma_fence_cb cb;
	struct dma_fence *fence;
	struct npu_gate *gate;
};

/**
 * struct npu_gate - A fence that stands for several, and can be forced
 * @base: first, since dma_fence_free() frees the whole
 * @lock: for @base
 * @pending: unsignalled @waits, plus one until the gate is armed
 * @count: @waits in use
 * @waits: the real dependencies
 */
struct npu_gate {
	struct dma_fence base;
	spinlock_t lock; /* nests inside the locks of the @waits */
	atomic_t pending;
	unsigned int count;
	struct npu_gate_wait waits[];
};

struct npu_gate *npu_gate_create(unsigned int capacity)
{
	struct npu_gate *gate;
	size_t size = struct_size(gate, waits, capacity);

	gate = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!gate)
		return NULL;

	spin_lock_init(&gate->lock);
	atomic_set(&gate->pending, 1);
	dma_fence_init(&gate->base, &npu_fence_ops, &gate->lock, dma_fence_context_alloc(1), 1);
	return gate;
}

static void npu_gate_count_down(struct npu_gate *gate)
{
	if (atomic_dec_and_test(&gate->pending))
		dma_fence_signal(&gate->base);
}

static void npu_gate_signalled(struct dma_fence *fence, struct dma_fence_cb *cb)
{
	npu_gate_count_down(container_of(cb, struct npu_gate_wait, cb)->gate);
}

/* Takes over the caller's reference to @fence. */
void npu_gate_add(struct npu_gate *gate, struct dma_fence *fence)
{
	struct npu_gate_wait *wait = &gate->waits[gate->count++];

	wait->fence = fence;
	wait->gate = gate;
	atomic_inc(&gate->pending);
	if (dma_fence_add_callback(fence, &wait->cb, npu_gate_signalled))
		npu_gate_count_down(gate);
}

/* Ends the adding, and returns a new reference to the gate's fence. */
struct dma_fence *npu_gate_arm(struct npu_gate *gate)
{
	npu_gate_count_down(gate);
	return dma_fence_get(&gate->base);
}

void npu_gate_force(struct npu_gate *gate)
{
	dma_fence_signal(&gate->base);
}

/* No callback of the gate is running when this returns. */
void npu_gate_destroy(struct npu_gate *gate)
{
	unsigned int i;

	for (i = 0; i < gate->count; i++) {
		dma_fence_remove_callback(gate->waits[i].fence, &gate->waits[i].cb);
		dma_fence_put(gate->waits[i].fence);
	}
	dma_fence_put(&gate->base);
}
