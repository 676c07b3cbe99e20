/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_DEVICE_H
#define NPU_DEVICE_H

#include <linux/hashtable.h>
#include <linux/io.h>
#include <linux/mutex.h>
#include <linux/semaphore.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <drm/drm_device.h>
#include <drm/npu_accel.h>

#include <hw/mailbox.h>
#include <hw/registers.h>

#include "npu_compat.h"

/**
 * DOC: Locking
 *
 * One spinlock, &npu_device.lock, covers all that the interrupt handler touches:
 * the state, the mailbox, the queues' jobs and the counters. Registers are
 * accessed either under it, while the state is BOOTING or RUNNING, or under
 * &npu_device.boot_lock, which also keeps a state of OFF or GONE from changing.
 * Fences wait for whoever holds @boot_lock, so nothing allocates memory under
 * that. From the outside in:
 *
 *	npu_device.files_lock
 *	npu_file.queues_lock
 *	npu_queue.submit_lock, npu_bo.dma_lock
 *	reservations of an address space and a buffer
 *	npu_device.boot_lock
 *	npu_device.lock
 *	a job's fence
 */

struct npu_device;
struct npu_queue;

/**
 * struct npu_bus - All that the core asks of PCI or of the platform bus
 * @attach: sets &npu_device.registers and &npu_device.irq, as managed resources
 * @set_master: allows or ends the device's access to memory, whatever its state
 */
struct npu_bus {
	int (*attach)(struct npu_device *ndev);
	void (*set_master)(struct npu_device *ndev, bool master);
};

/**
 * enum npu_state - What the device is doing
 * @NPU_STATE_OFF: held in reset, or powered down; it does not access memory
 * @NPU_STATE_BOOTING: the firmware has not yet answered the hello
 * @NPU_STATE_RUNNING: it takes jobs
 * @NPU_STATE_STOPPING: no longer listened to, but not yet reset
 * @NPU_STATE_GONE: removed, unbound, or beyond repair short of a reset by its bus
 */
enum npu_state {
	NPU_STATE_OFF,
	NPU_STATE_BOOTING,
	NPU_STATE_RUNNING,
	NPU_STATE_STOPPING,
	NPU_STATE_GONE,
};

/**
 * struct npu_request - A message other than a job, on its way
 * @link: in &npu_mailbox.requests while unanswered
 * @type: an &enum npu_message_type
 * @id: matches the reply to it
 * @ticks: watchdog ticks for which it has gone unanswered
 * @pending: cleared by the reply, or by a reset, which does all that was asked
 */
struct npu_request {
	struct list_head link;
	u16 type;
	u32 id;
	unsigned int ticks;
	bool pending;
};

/**
 * struct npu_mailbox - The host's side of the rings
 * @shared: the buffer that the firmware sees; nothing in it is trusted
 * @dma: its bus address
 * @head: requests pushed since boot
 * @tail: replies popped since boot
 * @next_id: for the next message
 * @requests: unanswered &struct npu_request, oldest first
 * @invalidations: keeps invalidations from filling the ring
 */
struct npu_mailbox {
	struct npu_shared *shared;
	dma_addr_t dma;
	u32 head;
	u32 tail;
	u32 next_id;
	struct list_head requests;
	struct semaphore invalidations;
};

/**
 * struct npu_firmware - The firmware, kept so that booting needs no allocation
 * @image: the file's contents
 * @dma: their bus address
 * @size: their size
 * @hello: what the firmware answered when it last booted
 */
struct npu_firmware {
	struct npu_firmware_header *image;
	dma_addr_t dma;
	size_t size;
	struct npu_msg_hello hello;
};

/**
 * struct npu_recovery - The watchdog and what it sets off
 * @watchdog: ticks while the state is RUNNING
 * @reload: resets the device and boots it again
 * @engine_reset: the one NPU_MSG_RESET_ENGINES that may be under way
 * @cause: why the state is STOPPING, for the jobs that this loses
 * @ping: the last heartbeat sent
 * @progress: NPU_REG_PROGRESS at the last tick
 * @silent_ticks: ticks for which the heartbeat has gone unanswered
 * @stalled_ticks: ticks for which there were jobs but no progress
 * @stall_steps: remedies tried for this stall
 * @tick_time: the monotonic clock at the last tick, in ns; only monitors rely on it
 * @load_time: @tick_time when &npu_stats.busy_percent was last worked out
 * @load_busy_ns: &npu_stats.busy_ns at that time
 */
struct npu_recovery {
	struct delayed_work watchdog;
	struct work_struct reload;
	struct npu_request engine_reset;
	enum drm_npu_cause cause;
	u32 ping;
	u32 progress;
	unsigned int silent_ticks;
	unsigned int stalled_ticks;
	unsigned int stall_steps;
	u64 tick_time;
	u64 load_time;
	u64 load_busy_ns;
};

/**
 * struct npu_coredump - A dump between the failure and its publication
 * @data: room for the largest dump
 * @size: bytes in use; while this is not zero, @data belongs to @publish
 * @publish: hands the dump to devcoredump, which allocates
 */
struct npu_coredump {
	void *data;
	size_t size;
	struct work_struct publish;
};

/**
 * struct npu_stats - Counts since the driver was bound, for sysfs
 * @jobs_completed: jobs that succeeded
 * @jobs_failed: jobs that faulted, overran or were lost to a failure of the device
 * @jobs_cancelled: jobs that depended on those, and jobs of a queue that was destroyed
 * @busy_ns: time that jobs have spent on the engines
 * @busy_percent: how fast @busy_ns has lately grown
 * @queues: queues that exist now
 * @queue_aborts: queues aborted because a job hung or ran for too long
 * @engine_resets: times that the engines were reset
 * @firmware_reloads: times that the firmware was reloaded after a failure
 */
struct npu_stats {
	u64 jobs_completed;
	u64 jobs_failed;
	u64 jobs_cancelled;
	u64 busy_ns;
	u64 busy_percent;
	u64 queues;
	u64 queue_aborts;
	u64 engine_resets;
	u64 firmware_reloads;
};

/**
 * struct npu_device - One NPU; it outlives unbinding while files are open
 * @drm: the DRM device
 * @bus: the one that it is on
 * @registers: those of <hw/registers.h>
 * @irq: its one interrupt
 * @info: the configuration, which is constant
 * @boot_lock: serialises booting and halting
 * @lock: protects @state to @stats
 * @state: what the device is doing
 * @draining: jobs are held back, because the device is about to be stopped
 * @jobs_in_flight: jobs that the firmware has and has not answered
 * @queues: by the firmware's number for them
 * @mailbox: the rings
 * @fw: the firmware
 * @recovery: the watchdog
 * @coredump: the last failure
 * @stats: counters
 * @wait: woken when a request ends, jobs run out or @state changes
 * @memory_bytes: size of all buffers, imported ones apart
 * @pinned_bytes: the part of @memory_bytes that address spaces map
 * @last_space: the last name given to an address space
 * @submit_wq: ordered; runs the queues' schedulers and gates, which never block
 * @gates: those that have a callback on a fence, by that fence; only for @submit_wq
 * @recovery_wq: runs @recovery
 * @files_lock: protects @files
 * @files: every open &struct npu_file
 */
struct npu_device {
	struct drm_device drm;
	const struct npu_bus *bus;
	void __iomem *registers;
	unsigned int irq;
	struct drm_npu_device_info info;

	struct mutex boot_lock; /* see "Locking" */
	spinlock_t lock; /* see "Locking" */
	enum npu_state state;
	bool draining;
	unsigned int jobs_in_flight;
	struct npu_queue *queues[NPU_MAX_QUEUES];
	struct npu_mailbox mailbox;
	struct npu_firmware fw;
	struct npu_recovery recovery;
	struct npu_coredump coredump;
	struct npu_stats stats;

	wait_queue_head_t wait;
	atomic64_t memory_bytes;
	atomic64_t pinned_bytes;
	atomic64_t last_space;
	struct workqueue_struct *submit_wq;
	DECLARE_HASHTABLE(gates, 7);
	struct workqueue_struct *recovery_wq;
	struct mutex files_lock; /* see "Locking" */
	struct list_head files;
};

static inline struct npu_device *to_npu_device(struct drm_device *drm)
{
	return container_of(drm, struct npu_device, drm);
}

static inline u32 npu_read(struct npu_device *ndev, u32 offset)
{
	return readl(ndev->registers + offset);
}

static inline void npu_write(struct npu_device *ndev, u32 offset, u32 value)
{
	writel(value, ndev->registers + offset);
}

static inline bool npu_is_present(struct npu_device *ndev)
{
	return npu_read(ndev, NPU_REG_ID) == NPU_ID;
}

/* Whether the mailbox is in use. */
static inline bool npu_is_listening(struct npu_device *ndev)
{
	lockdep_assert_held(&ndev->lock);
	return ndev->state == NPU_STATE_BOOTING || ndev->state == NPU_STATE_RUNNING;
}

#endif /* NPU_DEVICE_H */
