// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Core dumps, in the format of <drm/npu_coredump.h>. One is taken at the moment
 * of the failure into memory set aside for it, since fences are waiting.
 */

#include <linux/devcoredump.h>
#include <linux/vmalloc.h>

#include <drm/npu_coredump.h>

#include "npu_coredump.h"
#include "npu_job.h"
#include "npu_queue.h"

#define NPU_DUMPED(name) { #name, NPU_REG_##name }

static const struct {
	const char *name;
	u32 offset;
} npu_dumped_registers[] = {
	NPU_DUMPED(ID),
	NPU_DUMPED(REVISION),
	NPU_DUMPED(SRAM_SIZE),
	NPU_DUMPED(IRQ_STATUS),
	NPU_DUMPED(IRQ_ENABLE),
	NPU_DUMPED(PROGRESS),
	NPU_DUMPED(ACTIVE_QUEUE),
	NPU_DUMPED(ACTIVE_JOB),
	NPU_DUMPED(CORE_STATE),
	NPU_DUMPED(CORE_PC),
	NPU_DUMPED(TRAP_PC),
	NPU_DUMPED(TRAP_CAUSE),
	NPU_DUMPED(TRAP_VALUE),
};

#define NPU_DUMP_MAX_SIZE \
	(sizeof(struct npu_dump_header) + 3 * sizeof(struct npu_dump_section) + \
	 ARRAY_SIZE(npu_dumped_registers) * sizeof(struct npu_dump_register) + \
	 NPU_MAX_JOBS * sizeof(struct npu_dump_job) + NPU_LOG_SIZE)

static size_t npu_coredump_registers(struct npu_device *ndev, void *payload)
{
	struct npu_dump_register *out = payload;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(npu_dumped_registers); i++) {
		strscpy(out[i].name, npu_dumped_registers[i].name);
		out[i].offset = cpu_to_le32(npu_dumped_registers[i].offset);
		out[i].value = cpu_to_le32(npu_read(ndev, npu_dumped_registers[i].offset));
	}
	return i * sizeof(*out);
}

static void npu_coredump_job(struct npu_dump_job *out, const struct npu_job *job, bool running)
{
	const struct npu_queue *queue = job->queue;

	out->client_id = cpu_to_le64(queue->client_id);
	out->seqno = cpu_to_le64(job->seqno);
	out->stream_address = cpu_to_le64(job->descriptor.stream_address);
	out->regions_address = cpu_to_le64(job->descriptor.regions_address);
	out->cycle_budget = cpu_to_le64(job->descriptor.cycle_budget);
	out->stream_size = cpu_to_le32(job->descriptor.stream_size);
	out->region_count = cpu_to_le32(job->descriptor.region_count);
	out->sram_size = cpu_to_le32(job->descriptor.sram_size);
	out->queue = cpu_to_le32(queue->slot);
	out->priority = cpu_to_le32(queue->priority);
	out->flags = cpu_to_le32(running ? NPU_DUMP_JOB_RUNNING : 0);
	out->pid = cpu_to_le32(queue->pid);
	strscpy(out->comm, queue->comm);
}

static size_t npu_coredump_jobs(struct npu_device *ndev, void *payload)
{
	u32 active_queue = npu_read(ndev, NPU_REG_ACTIVE_QUEUE);
	u32 active_job = npu_read(ndev, NPU_REG_ACTIVE_JOB);
	struct npu_dump_job *out = payload;
	unsigned int slot, count = 0;
	struct npu_job *job;

	for (slot = 0; slot < NPU_MAX_QUEUES; slot++) {
		if (!ndev->queues[slot])
			continue;

		list_for_each_entry(job, &ndev->queues[slot]->jobs, link) {
			if (job->stage != NPU_JOB_SENT)
				break;
			npu_coredump_job(&out[count++], job,
					 active_queue == (NPU_ACTIVE_VALID | slot) &&
					 active_job == job->id);
		}
	}
	return count * sizeof(*out);
}

static size_t npu_coredump_log(struct npu_device *ndev, void *payload)
{
	return npu_log_copy(ndev->mailbox.shared, payload);
}

static void npu_coredump_add(struct npu_device *ndev, enum npu_dump_section_type type,
			     size_t (*fill)(struct npu_device *ndev, void *payload))
{
	struct npu_coredump *dump = &ndev->coredump;
	struct npu_dump_section *section = dump->data + dump->size;
	size_t size = fill(ndev, section + 1);

	section->type = cpu_to_le32(type);
	section->size = cpu_to_le32(size);
	dump->size += sizeof(*section) + ALIGN(size, 8);
}

/* Of failures in quick succession the first is kept, as the likely cause of the rest. */
void npu_coredump_capture(struct npu_device *ndev, enum drm_npu_cause cause, const char *reason)
{
	struct npu_coredump *dump = &ndev->coredump;
	struct npu_dump_header *header = dump->data;

	lockdep_assert_held(&ndev->lock);

	if (dump->size)
		return;

	header->magic = cpu_to_le64(NPU_DUMP_MAGIC);
	header->version = cpu_to_le32(NPU_DUMP_VERSION);
	header->cause = cpu_to_le32(cause);
	header->time_ns = cpu_to_le64(ktime_get_real_ns());
	header->firmware_major = cpu_to_le32(ndev->fw.hello.major);
	header->firmware_minor = cpu_to_le32(ndev->fw.hello.minor);
	strscpy(header->device, dev_name(ndev->drm.dev));
	strscpy(header->reason, reason);
	dump->size = sizeof(*header);

	npu_coredump_add(ndev, NPU_DUMP_REGISTERS, npu_coredump_registers);
	npu_coredump_add(ndev, NPU_DUMP_JOBS, npu_coredump_jobs);
	npu_coredump_add(ndev, NPU_DUMP_FIRMWARE_LOG, npu_coredump_log);
	schedule_work(&dump->publish);
}

static void npu_coredump_publish(struct work_struct *work)
{
	struct npu_device *ndev = container_of(work, struct npu_device, coredump.publish);
	struct npu_coredump *dump = &ndev->coredump;
	size_t size;
	void *copy;

	scoped_guard(spinlock_irq, &ndev->lock)
		size = dump->size;

	copy = vmalloc(size);
	if (copy) {
		memcpy(copy, dump->data, size);
		dev_coredumpv(ndev->drm.dev, copy, size, GFP_KERNEL);
	}

	/* The next dump counts on zeros for its padding. */
	memset(dump->data, 0, size);
	scoped_guard(spinlock_irq, &ndev->lock)
		dump->size = 0;
}

int npu_coredump_init(struct npu_device *ndev)
{
	INIT_WORK(&ndev->coredump.publish, npu_coredump_publish);
	ndev->coredump.data = devm_kzalloc(ndev->drm.dev, NPU_DUMP_MAX_SIZE, GFP_KERNEL);
	return ndev->coredump.data ? 0 : -ENOMEM;
}

/* A published dump needs nothing of the driver, and stays readable. */
void npu_coredump_fini(struct npu_device *ndev)
{
	flush_work(&ndev->coredump.publish);
}
