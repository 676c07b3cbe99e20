// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The fence that a job signals. */

#include <linux/dma-fence-array.h>
#include <linux/dma-fence-chain.h>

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

/*
 * Containers do not reliably carry the errors of their parts. Of a timeline point
 * only its own fence counts, as the core drops earlier ones whenever it likes.
 */
bool npu_fence_has_failed(struct dma_fence *fence)
{
	struct dma_fence *own = dma_fence_chain_contained(fence);
	struct dma_fence *part;
	unsigned int i;

	dma_fence_array_for_each(part, i, own)
		if (dma_fence_is_signaled(part) && dma_fence_get_status(part) < 0)
			return true;
	return false;
}
