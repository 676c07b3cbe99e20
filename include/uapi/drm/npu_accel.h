/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
#ifndef _UAPI_NPU_ACCEL_H_
#define _UAPI_NPU_ACCEL_H_

#include "drm.h"

#if defined(__cplusplus)
extern "C" {
#endif

/**
 * DOC: ABI rules
 *
 * - Nothing here is ever removed, renumbered or given another meaning. New
 *   ioctls, enumerators and fields go at the end, and each addition raises the
 *   driver's minor version (DRM_IOCTL_VERSION).
 * - Zero in a new field selects the behaviour that preceded it.
 * - Structures have the same layout for 32- and 64-bit callers: fields are
 *   naturally aligned, sizes are multiples of 8, pointers travel as __u64.
 * - Padding and unknown flags must be zero, or the call fails with EINVAL.
 * - A structure passed by pointer comes with its size. The kernel treats what
 *   the caller lacks as zero, and refuses with E2BIG input that it does not know.
 * - A call that fails has no effect. After EINTR it can be repeated as it is.
 * - A job's fence never signals before the fences that the job waits for, nor
 *   before those of its queue's earlier jobs, even if the job is cancelled.
 * - Once the device has been unbound or removed, it accesses no memory, every job
 *   is cancelled and every ioctl fails with ENODEV. CPU mappings stay valid.
 *
 * Cycles and the other counters are modelled by the device, not measured.
 */

#define DRM_NPU_QUERY			0x00
#define DRM_NPU_BO_CREATE		0x01
#define DRM_NPU_BO_MMAP_OFFSET		0x02
#define DRM_NPU_VM_BIND			0x03
#define DRM_NPU_QUEUE_CREATE		0x04
#define DRM_NPU_QUEUE_DESTROY		0x05
#define DRM_NPU_QUEUE_GET_STATE		0x06
#define DRM_NPU_SUBMIT			0x07

#define DRM_IOCTL_NPU_QUERY \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_NPU_QUERY, struct drm_npu_query)
#define DRM_IOCTL_NPU_BO_CREATE \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_NPU_BO_CREATE, struct drm_npu_bo_create)
#define DRM_IOCTL_NPU_BO_MMAP_OFFSET \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_NPU_BO_MMAP_OFFSET, struct drm_npu_bo_mmap_offset)
#define DRM_IOCTL_NPU_VM_BIND \
	DRM_IOW(DRM_COMMAND_BASE + DRM_NPU_VM_BIND, struct drm_npu_vm_bind)
#define DRM_IOCTL_NPU_QUEUE_CREATE \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_NPU_QUEUE_CREATE, struct drm_npu_queue_create)
#define DRM_IOCTL_NPU_QUEUE_DESTROY \
	DRM_IOW(DRM_COMMAND_BASE + DRM_NPU_QUEUE_DESTROY, struct drm_npu_queue_destroy)
#define DRM_IOCTL_NPU_QUEUE_GET_STATE \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_NPU_QUEUE_GET_STATE, struct drm_npu_queue_get_state)
#define DRM_IOCTL_NPU_SUBMIT \
	DRM_IOWR(DRM_COMMAND_BASE + DRM_NPU_SUBMIT, struct drm_npu_submit)

/**
 * enum drm_npu_query_type - What &struct drm_npu_query asks for
 * @DRM_NPU_QUERY_DEVICE: a &struct drm_npu_device_info
 * @DRM_NPU_QUERY_FIRMWARE: a &struct drm_npu_firmware_info
 * @DRM_NPU_QUERY_LIMITS: a &struct drm_npu_limits
 */
enum drm_npu_query_type {
	DRM_NPU_QUERY_DEVICE = 0,
	DRM_NPU_QUERY_FIRMWARE = 1,
	DRM_NPU_QUERY_LIMITS = 2,
};

/**
 * struct drm_npu_query - Argument of DRM_IOCTL_NPU_QUERY
 * @type: an &enum drm_npu_query_type
 * @size: in, the bytes at @pointer; out, the size of the kernel's structure.
 *	The kernel copies the smaller of the two and clears the rest.
 * @pointer: where to store the answer, or 0 to learn only its size
 *
 * A query never wakes the device.
 */
struct drm_npu_query {
	__u32 type;
	__u32 size;
	__u64 pointer;
};

/**
 * struct drm_npu_device_info - The device's configuration
 * @sram_size: bytes of SRAM
 * @macs: multiply-accumulates per cycle
 * @clock_hz: modelled cycles per second
 * @bandwidth: modelled memory bandwidth, in bytes per second
 * @threads: host threads behind the emulated engines
 * @command_set: version of the command set
 * @features: optional parts of the command set, as the device reports them
 * @cores: kernel cores; since version 1.2
 * @pad: zero
 */
struct drm_npu_device_info {
	__u32 sram_size;
	__u32 macs;
	__u64 clock_hz;
	__u64 bandwidth;
	__u32 threads;
	__u32 command_set;
	__u64 features;
	__u32 cores;
	__u32 pad;
};

/**
 * struct drm_npu_firmware_info - The running firmware
 * @major: major version of its protocol
 * @minor: minor version of its protocol
 * @features: protocol features that both it and the driver have
 */
struct drm_npu_firmware_info {
	__u32 major;
	__u32 minor;
	__u64 features;
};

/**
 * struct drm_npu_limits - What a client may ask for
 * @va_start: lowest device address that can be mapped
 * @va_end: end, exclusive, of the addresses that can be mapped
 * @max_bo_size: largest buffer, in bytes
 * @default_cycle_budget: budget of a job that gives none
 * @max_cycle_budget: largest budget of a job
 * @page_size: alignment of the addresses, offsets and sizes of a mapping
 * @max_mappings: mappings per open file
 * @max_queues: queues per open file
 * @max_device_queues: queues on the device, of all clients together
 * @max_queued_jobs: unfinished jobs per queue
 * @max_syncs: waits per job, and likewise signals
 * @max_regions: entries in a job's region table
 * @pad: zero
 * @max_total_bo_size: bytes of all the buffers that an open file has handles of;
 *	since version 1.1
 * @max_bos: how many such handles; since version 1.1
 * @pad2: zero
 */
struct drm_npu_limits {
	__u64 va_start;
	__u64 va_end;
	__u64 max_bo_size;
	__u64 default_cycle_budget;
	__u64 max_cycle_budget;
	__u32 page_size;
	__u32 max_mappings;
	__u32 max_queues;
	__u32 max_device_queues;
	__u32 max_queued_jobs;
	__u32 max_syncs;
	__u32 max_regions;
	__u32 pad;
	__u64 max_total_bo_size;
	__u32 max_bos;
	__u32 pad2;
};

/**
 * struct drm_npu_bo_create - Argument of DRM_IOCTL_NPU_BO_CREATE
 * @size: in, the bytes wanted; out, that rounded up to whole pages
 * @flags: none are defined
 * @handle: out, the GEM handle
 *
 * The buffer reads as zeros, and its CPU mappings are coherent with the device.
 *
 * This call, and importing a dma-buf, fail with ENOSPC at &drm_npu_limits.max_bos
 * or &drm_npu_limits.max_total_bo_size.
 */
struct drm_npu_bo_create {
	__u64 size;
	__u32 flags;
	__u32 handle;
};

/**
 * struct drm_npu_bo_mmap_offset - Argument of DRM_IOCTL_NPU_BO_MMAP_OFFSET
 * @handle: the buffer. An imported one is mapped through its dma-buf instead.
 * @pad: zero
 * @offset: out, the offset for a MAP_SHARED mmap() of the device's file
 */
struct drm_npu_bo_mmap_offset {
	__u32 handle;
	__u32 pad;
	__u64 offset;
};

/**
 * enum drm_npu_vm_op - What &struct drm_npu_vm_bind does
 * @DRM_NPU_VM_OP_MAP: map part of a buffer. Fails with EEXIST if any of the
 *	addresses is in use, and with ENOSPC at &drm_npu_limits.max_mappings or
 *	if the imported buffers with a mapping would together be larger than
 *	&drm_npu_limits.max_bo_size.
 * @DRM_NPU_VM_OP_UNMAP: remove the mapping that has exactly this address and
 *	size, or fail with ENOENT. The flags, handle and offset must be zero.
 */
enum drm_npu_vm_op {
	DRM_NPU_VM_OP_MAP = 0,
	DRM_NPU_VM_OP_UNMAP = 1,
};

/* Jobs may read the mapping but not write it. */
#define DRM_NPU_VM_BIND_READ_ONLY	(1U << 0)

/**
 * struct drm_npu_vm_bind - Argument of DRM_IOCTL_NPU_VM_BIND
 * @op: an &enum drm_npu_vm_op
 * @flags: DRM_NPU_VM_BIND_* flags
 * @handle: the buffer
 * @pad: zero
 * @offset: first byte of the buffer to map
 * @address: device address of the mapping
 * @size: bytes in the mapping
 *
 * Each open file has one address space. The change is complete when the call
 * returns, and does not wait for jobs: one that touches an address after it
 * was unmapped faults. A mapping keeps its buffer alive and pinned.
 */
struct drm_npu_vm_bind {
	__u32 op;
	__u32 flags;
	__u32 handle;
	__u32 pad;
	__u64 offset;
	__u64 address;
	__u64 size;
};

/**
 * enum drm_npu_priority - A queue's claim on the device
 * @DRM_NPU_PRIORITY_LOW: background work, which still never starves
 * @DRM_NPU_PRIORITY_NORMAL: ordinary work
 * @DRM_NPU_PRIORITY_HIGH: needs CAP_SYS_NICE, or the call fails with EACCES
 */
enum drm_npu_priority {
	DRM_NPU_PRIORITY_LOW = 0,
	DRM_NPU_PRIORITY_NORMAL = 1,
	DRM_NPU_PRIORITY_HIGH = 2,
};

/**
 * struct drm_npu_queue_create - Argument of DRM_IOCTL_NPU_QUEUE_CREATE
 * @priority: an &enum drm_npu_priority
 * @flags: none are defined
 * @queue: out, the queue's handle, which is never 0
 * @pad: zero
 *
 * Fails with ENOSPC at the file's limit of queues, and EBUSY at the device's. The
 * device's last few are kept for users who have hardly any, and for callers with
 * CAP_SYS_RESOURCE.
 */
struct drm_npu_queue_create {
	__u32 priority;
	__u32 flags;
	__u32 queue;
	__u32 pad;
};

/**
 * struct drm_npu_queue_destroy - Argument of DRM_IOCTL_NPU_QUEUE_DESTROY
 * @queue: the queue
 * @pad: zero
 *
 * Unfinished jobs are cancelled. When the call returns, the device no longer works
 * for the queue, and the jobs' fences have signalled, up to the first job that
 * still waits for another fence. The rest signal as their waits end.
 */
struct drm_npu_queue_destroy {
	__u32 queue;
	__u32 pad;
};

/**
 * enum drm_npu_queue_status - Whether a queue has failed, and whose fault it was
 * @DRM_NPU_QUEUE_OK: no job has failed
 * @DRM_NPU_QUEUE_GUILTY: one of its jobs faulted, overran or hung
 * @DRM_NPU_QUEUE_INNOCENT: it lost a job to a failure of the device, or of a
 *	job that it waited for
 *
 * The first job that fails ends its queue: the jobs behind it are cancelled,
 * and submissions fail with ECANCELED. Buffers, mappings and the file's other
 * queues are unaffected, so a new queue can carry on.
 */
enum drm_npu_queue_status {
	DRM_NPU_QUEUE_OK = 0,
	DRM_NPU_QUEUE_GUILTY = 1,
	DRM_NPU_QUEUE_INNOCENT = 2,
};

/**
 * enum drm_npu_cause - Why a queue failed, with the error of the job's fence
 * @DRM_NPU_CAUSE_NONE: it has not
 * @DRM_NPU_CAUSE_FAULT: the device refused a command or an access (EFAULT)
 * @DRM_NPU_CAUSE_BUDGET: the job used up its cycle budget (ETIME)
 * @DRM_NPU_CAUSE_HANG: the job made no progress on the engines (ETIMEDOUT)
 * @DRM_NPU_CAUSE_BUS_ERROR: the device's DMA failed (EIO)
 * @DRM_NPU_CAUSE_FIRMWARE: the firmware died or broke its protocol (EIO)
 * @DRM_NPU_CAUSE_RESET: the device was reset for another reason (ECANCELED)
 * @DRM_NPU_CAUSE_DEVICE_LOST: the device no longer answers (ENODEV)
 * @DRM_NPU_CAUSE_TIMEOUT: the job was on the engines for longer, in real time,
 *	than the module parameter job_timeout_ms allows (ETIMEDOUT); since version 1.1
 * @DRM_NPU_CAUSE_DEPENDENCY: the job did not run, because of
 *	DRM_NPU_SUBMIT_INHERIT_ERRORS (ECANCELED); since version 1.1
 */
enum drm_npu_cause {
	DRM_NPU_CAUSE_NONE = 0,
	DRM_NPU_CAUSE_FAULT = 1,
	DRM_NPU_CAUSE_BUDGET = 2,
	DRM_NPU_CAUSE_HANG = 3,
	DRM_NPU_CAUSE_BUS_ERROR = 4,
	DRM_NPU_CAUSE_FIRMWARE = 5,
	DRM_NPU_CAUSE_RESET = 6,
	DRM_NPU_CAUSE_DEVICE_LOST = 7,
	DRM_NPU_CAUSE_TIMEOUT = 8,
	DRM_NPU_CAUSE_DEPENDENCY = 9,
};

/**
 * struct drm_npu_queue_get_state - Argument of DRM_IOCTL_NPU_QUEUE_GET_STATE
 * @queue: the queue; all that follows @pad is output
 * @pad: zero
 * @completed: jobs that have succeeded. Jobs finish in order and none succeeds
 *	after a failure, so a job has succeeded if and only if its
 *	&drm_npu_submit.seqno is at most this. It is updated before the job's
 *	fence signals, which makes up for a syncobj wait not reporting errors.
 * @cycles: modelled cycles of the jobs that have succeeded
 * @macs: their multiply-accumulates
 * @bytes_read: the bytes that they read from memory
 * @bytes_written: the bytes that they wrote to memory
 * @status: an &enum drm_npu_queue_status
 * @cause: an &enum drm_npu_cause
 * @fault_address: the address that faulted, where the fault has one
 * @fault_code: the device's fault code (enum npu_fault), or 0
 * @fault_offset: offset in the stream of the command that faulted
 * @fault_tag: that command's tag
 * @pad2: zero
 */
struct drm_npu_queue_get_state {
	__u32 queue;
	__u32 pad;
	__u64 completed;
	__u64 cycles;
	__u64 macs;
	__u64 bytes_read;
	__u64 bytes_written;
	__u32 status;
	__u32 cause;
	__u64 fault_address;
	__u32 fault_code;
	__u32 fault_offset;
	__u32 fault_tag;
	__u32 pad2;
};

/**
 * struct drm_npu_sync - A syncobj that a job waits for or signals
 * @handle: the syncobj
 * @flags: none are defined
 * @point: a point of a timeline, or 0 for a binary syncobj
 */
struct drm_npu_sync {
	__u32 handle;
	__u32 flags;
	__u64 point;
};

/*
 * If a fence that the job waits for has an error, the job does not run. In its
 * turn it ends its queue, with DRM_NPU_CAUSE_DEPENDENCY. Since version 1.1.
 */
#define DRM_NPU_SUBMIT_INHERIT_ERRORS	(1U << 0)

/**
 * struct drm_npu_submit - Argument of DRM_IOCTL_NPU_SUBMIT
 * @queue: the queue
 * @flags: DRM_NPU_SUBMIT_* flags
 * @stream_address: device address of the command stream
 * @regions_address: device address of the region table
 * @stream_size: bytes in the stream; 0 makes a job that only synchronises
 * @region_count: entries in the region table
 * @sram_size: bytes of SRAM that the job uses, from address 0
 * @sync_stride: sizeof(struct drm_npu_sync), if there are waits or signals
 * @cycle_budget: modelled cycles after which the job fails, or 0 for
 *	&drm_npu_limits.default_cycle_budget
 * @waits: pointer to @wait_count &struct drm_npu_sync. Each must already have
 *	a fence. Without DRM_NPU_SUBMIT_INHERIT_ERRORS a wait only orders: the job
 *	runs even if that fence has an error.
 * @signals: pointer to @signal_count &struct drm_npu_sync, which receive the
 *	job's fence
 * @wait_count: entries at @waits
 * @signal_count: entries at @signals
 * @seqno: out, the job's number in its queue: 1 for the first, 2 for the next
 *
 * A queue runs its jobs one after another. The device, not the kernel, reads
 * and checks the stream and the table, so a bad one fails the job and not this
 * call. There is no implicit synchronisation on buffers.
 *
 * Fails with EBUSY while the queue has &drm_npu_limits.max_queued_jobs
 * unfinished jobs, and with ECANCELED if it has failed.
 */
struct drm_npu_submit {
	__u32 queue;
	__u32 flags;
	__u64 stream_address;
	__u64 regions_address;
	__u32 stream_size;
	__u32 region_count;
	__u32 sram_size;
	__u32 sync_stride;
	__u64 cycle_budget;
	__u64 waits;
	__u64 signals;
	__u32 wait_count;
	__u32 signal_count;
	__u64 seqno;
};

#if defined(__cplusplus)
}
#endif

#endif /* _UAPI_NPU_ACCEL_H_ */
