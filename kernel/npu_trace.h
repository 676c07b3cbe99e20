/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM npu

#if !defined(NPU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NPU_TRACE_H

#include <linux/tracepoint.h>

#include "npu_job.h"
#include "npu_queue.h"
#include "npu_recovery.h"
#include "npu_vm.h"

/* In every event, "dev" is the N of /dev/accel/accelN. */

DECLARE_EVENT_CLASS(npu_job,
		    TP_PROTO(const struct npu_job *job),
		    TP_ARGS(job),
		    TP_STRUCT__entry(__field(int, dev)
				     __field(u32, queue)
				     __field(u64, client)
				     __field(u64, seqno)),
		    TP_fast_assign(__entry->dev = job->queue->ndev->drm.accel->index;
				   __entry->queue = job->queue->slot;
				   __entry->client = job->queue->client_id;
				   __entry->seqno = job->seqno;),
		    TP_printk("dev=%d client=%llu queue=%u seqno=%llu", __entry->dev,
			      __entry->client, __entry->queue, __entry->seqno));

DEFINE_EVENT(npu_job, npu_job_submit, TP_PROTO(const struct npu_job *job), TP_ARGS(job));
DEFINE_EVENT(npu_job, npu_job_run, TP_PROTO(const struct npu_job *job), TP_ARGS(job));

TRACE_EVENT(npu_job_done,
	    TP_PROTO(const struct npu_job *job, int error),
	    TP_ARGS(job, error),
	    TP_STRUCT__entry(__field(int, dev)
			     __field(u32, queue)
			     __field(u64, client)
			     __field(u64, seqno)
			     __field(int, error)),
	    TP_fast_assign(__entry->dev = job->queue->ndev->drm.accel->index;
			   __entry->queue = job->queue->slot;
			   __entry->client = job->queue->client_id;
			   __entry->seqno = job->seqno;
			   __entry->error = error;),
	    TP_printk("dev=%d client=%llu queue=%u seqno=%llu error=%d", __entry->dev,
		      __entry->client, __entry->queue, __entry->seqno, __entry->error));

DECLARE_EVENT_CLASS(npu_mapping,
		    TP_PROTO(const struct npu_vm *vm, const struct drm_gpuva *va),
		    TP_ARGS(vm, va),
		    TP_STRUCT__entry(__field(int, dev)
				     __field(u64, space)
				     __field(u64, address)
				     __field(u64, size)),
		    TP_fast_assign(__entry->dev = vm->base.drm->accel->index;
				   __entry->space = vm->space;
				   __entry->address = va->va.addr;
				   __entry->size = va->va.range;),
		    TP_printk("dev=%d space=%llu address=%#llx size=%#llx", __entry->dev,
			      __entry->space, __entry->address, __entry->size));

DEFINE_EVENT(npu_mapping, npu_vm_map,
	     TP_PROTO(const struct npu_vm *vm, const struct drm_gpuva *va), TP_ARGS(vm, va));
DEFINE_EVENT(npu_mapping, npu_vm_unmap,
	     TP_PROTO(const struct npu_vm *vm, const struct drm_gpuva *va), TP_ARGS(vm, va));

TRACE_DEFINE_ENUM(NPU_STATE_OFF);
TRACE_DEFINE_ENUM(NPU_STATE_BOOTING);
TRACE_DEFINE_ENUM(NPU_STATE_RUNNING);
TRACE_DEFINE_ENUM(NPU_STATE_STOPPING);
TRACE_DEFINE_ENUM(NPU_STATE_GONE);

TRACE_EVENT(npu_state,
	    TP_PROTO(const struct npu_device *ndev),
	    TP_ARGS(ndev),
	    TP_STRUCT__entry(__field(int, dev)
			     __field(int, state)),
	    TP_fast_assign(__entry->dev = ndev->drm.accel->index;
			   __entry->state = ndev->state;),
	    TP_printk("dev=%d state=%s", __entry->dev,
		      __print_symbolic(__entry->state,
				       { NPU_STATE_OFF, "off" },
				       { NPU_STATE_BOOTING, "booting" },
				       { NPU_STATE_RUNNING, "running" },
				       { NPU_STATE_STOPPING, "stopping" },
				       { NPU_STATE_GONE, "gone" })));

TRACE_DEFINE_ENUM(NPU_RECOVERY_ABORT_QUEUE);
TRACE_DEFINE_ENUM(NPU_RECOVERY_RESET_ENGINES);
TRACE_DEFINE_ENUM(NPU_RECOVERY_RELOAD_FIRMWARE);

TRACE_EVENT(npu_recovery,
	    TP_PROTO(const struct npu_device *ndev, enum npu_recovery_step step),
	    TP_ARGS(ndev, step),
	    TP_STRUCT__entry(__field(int, dev)
			     __field(int, step)),
	    TP_fast_assign(__entry->dev = ndev->drm.accel->index;
			   __entry->step = step;),
	    TP_printk("dev=%d step=%s", __entry->dev,
		      __print_symbolic(__entry->step,
				       { NPU_RECOVERY_ABORT_QUEUE, "abort-queue" },
				       { NPU_RECOVERY_RESET_ENGINES, "reset-engines" },
				       { NPU_RECOVERY_RELOAD_FIRMWARE, "reload-firmware" })));

#endif /* NPU_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE npu_trace
#include <trace/define_trace.h>
