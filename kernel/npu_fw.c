// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Loading, booting, halting and reloading the firmware. */

#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/firmware.h>

#include <drm/drm_print.h>

#include "npu_fw.h"
#include "npu_irq.h"
#include "npu_mailbox.h"
#include "npu_probe_error.h"
#include "npu_queue_jobs.h"
#include "npu_recovery.h"
#include "npu_state.h"
#include "npu_trace.h"

#define NPU_BOOT_ATTEMPTS	3
/* Like the watchdog, these count sleeps and not time, which passes in a paused VM. */
#define NPU_RESET_POLL_US	250
#define NPU_RESET_POLLS		40000

static int npu_fw_reset_device(struct npu_device *ndev)
{
	unsigned int polls;

	npu_write(ndev, NPU_REG_RESET, NPU_RESET_DEVICE);
	for (polls = 0; polls < NPU_RESET_POLLS; polls++) {
		u32 value = npu_read(ndev, NPU_REG_RESET);

		if (!value)
			return 0;
		if (value == NPU_REG_GONE)
			return -ENODEV;
		fsleep(NPU_RESET_POLL_US);
	}
	return -ETIMEDOUT;
}

/* The device no longer accesses memory: end all that was waiting for it. */
static void npu_fw_stopped(struct npu_device *ndev, enum npu_state state)
{
	guard(spinlock_irq)(&ndev->lock);

	npu_state_set(ndev, state);
	ndev->stats.busy_percent = 0;
	npu_mailbox_abandon(ndev);
	npu_queue_abandon_all(ndev, state == NPU_STATE_GONE ? DRM_NPU_CAUSE_DEVICE_LOST :
							      ndev->recovery.cause);
}

static void npu_fw_give_up(struct npu_device *ndev)
{
	ndev->bus->set_master(ndev, false);
	npu_fw_stopped(ndev, NPU_STATE_GONE);
}

/* Returns whether the device has been reset, and has not been given up. */
static bool npu_fw_stop(struct npu_device *ndev)
{
	int err;

	lockdep_assert_held(&ndev->boot_lock);

	scoped_guard(spinlock_irq, &ndev->lock) {
		if (ndev->state == NPU_STATE_GONE)
			return false;
		if (ndev->state != NPU_STATE_STOPPING) {
			ndev->recovery.cause = DRM_NPU_CAUSE_RESET;
			npu_state_set(ndev, NPU_STATE_STOPPING);
		}
	}

	err = npu_fw_reset_device(ndev);
	if (err) {
		drm_err(&ndev->drm, "cannot reset the device (%pe); it is lost until its bus resets it\n",
			ERR_PTR(err));
		npu_fw_give_up(ndev);
	}
	return !err;
}

/**
 * npu_fw_halt() - Reset the device, and fail the jobs that the firmware had
 * @ndev: the device, with boot_lock held
 *
 * Jobs that it had not been given wait for npu_fw_start().
 */
void npu_fw_halt(struct npu_device *ndev)
{
	if (npu_fw_stop(ndev))
		npu_fw_stopped(ndev, NPU_STATE_OFF);
}

/* Resets the device for good, and fails every job. */
void npu_fw_shut_down(struct npu_device *ndev)
{
	guard(mutex)(&ndev->boot_lock);
	if (npu_fw_stop(ndev))
		npu_fw_give_up(ndev);
}

/* Takes back a device that was given up, now that the bus has reset it. */
void npu_fw_revive(struct npu_device *ndev)
{
	guard(mutex)(&ndev->boot_lock);

	if (ndev->state != NPU_STATE_GONE)
		return;

	ndev->bus->set_master(ndev, true);
	scoped_guard(spinlock_irq, &ndev->lock)
		npu_state_set(ndev, NPU_STATE_OFF);
}

static void npu_fw_release_core(struct npu_device *ndev, struct npu_request *hello)
{
	struct npu_message message = {
		.type = NPU_MSG_HELLO,
		.hello.major = NPU_PROTOCOL_MAJOR,
		.hello.minor = NPU_PROTOCOL_MINOR,
		.hello.features = NPU_FW_FEATURES,
	};

	npu_mailbox_reset(ndev);
	npu_write(ndev, NPU_REG_BOOT_ADDRESS_LO, lower_32_bits(ndev->fw.dma));
	npu_write(ndev, NPU_REG_BOOT_ADDRESS_HI, upper_32_bits(ndev->fw.dma));
	npu_write(ndev, NPU_REG_BOOT_SIZE, ndev->fw.size);
	npu_write(ndev, NPU_REG_IRQ_ENABLE, NPU_IRQ_ALL);

	guard(spinlock_irq)(&ndev->lock);
	npu_state_set(ndev, NPU_STATE_BOOTING);
	npu_write(ndev, NPU_REG_BOOT, NPU_BOOT_START);
	npu_mailbox_request(ndev, hello, &message);
}

/* Returns 0, -EPROTO if the firmware speaks another protocol, or -EIO. */
static int npu_fw_await_hello(struct npu_device *ndev, struct npu_request *hello)
{
	unsigned int ticks = 0;

	/* The core may be cold, on a host that is busy starting the rest of the VM. */
	while (ticks < 4 * npu_recovery_timeout_ticks()) {
		wait_event_timeout(ndev->wait,
				   !READ_ONCE(hello->pending) ||
				   READ_ONCE(ndev->state) != NPU_STATE_BOOTING,
				   NPU_WATCHDOG_TICK);

		guard(spinlock_irq)(&ndev->lock);
		npu_irq_poll(ndev);
		if (ndev->state != NPU_STATE_BOOTING)
			return -EIO;
		if (hello->pending) {
			if (!npu_recovery_is_debugged(ndev))
				ticks++;
			continue;
		}
		if (ndev->fw.hello.major != NPU_PROTOCOL_MAJOR)
			return -EPROTO;

		npu_state_set(ndev, NPU_STATE_RUNNING);
		npu_recovery_arm(ndev);
		npu_queue_kick_all(ndev);
		return 0;
	}
	return -EIO;
}

static int npu_fw_boot(struct npu_device *ndev)
{
	struct npu_request hello;
	int err;

	npu_fw_release_core(ndev, &hello);
	err = npu_fw_await_hello(ndev, &hello);
	if (err)
		npu_fw_halt(ndev);
	return err;
}

/**
 * npu_fw_start() - Boot a halted device, or give it up
 * @ndev: the device, with boot_lock held
 */
void npu_fw_start(struct npu_device *ndev)
{
	unsigned int attempts = 0;

	lockdep_assert_held(&ndev->boot_lock);

	while (ndev->state == NPU_STATE_OFF) {
		if (attempts++ == NPU_BOOT_ATTEMPTS) {
			drm_err(&ndev->drm, "the firmware no longer boots; the device is lost until its bus resets it\n");
			npu_fw_give_up(ndev);
		} else if (!npu_fw_boot(ndev)) {
			return;
		}
	}
}

/*
 * Suspend or removal may have reset the device since it failed. The lock also
 * waits for npu_state_fail(), which may not have set the state yet.
 */
static bool npu_fw_begin_reload(struct npu_device *ndev)
{
	guard(spinlock_irq)(&ndev->lock);

	if (ndev->state != NPU_STATE_STOPPING)
		return false;

	trace_npu_recovery(ndev, NPU_RECOVERY_RELOAD_FIRMWARE);
	ndev->stats.firmware_reloads++;
	return true;
}

/* The last remedy, which npu_state_fail() sets off. */
void npu_fw_reload_work(struct work_struct *work)
{
	struct npu_device *ndev = container_of(work, struct npu_device, recovery.reload);
	bool cookie = dma_fence_begin_signalling();

	mutex_lock(&ndev->boot_lock);
	if (npu_fw_begin_reload(ndev)) {
		npu_fw_halt(ndev);
		npu_fw_start(ndev);
	}
	mutex_unlock(&ndev->boot_lock);

	dma_fence_end_signalling(cookie);
}

static int npu_fw_refuse_version(struct npu_device *ndev, u16 major, u16 minor)
{
	return npu_probe_error(ndev->drm.dev, -EPROTO, NPU_PROBE_FIRMWARE_VERSION,
			       "%s speaks protocol %u.%u, but this driver speaks %u.%u; install the firmware that came with the driver",
			       NPU_FIRMWARE_NAME, major, minor, NPU_PROTOCOL_MAJOR,
			       NPU_PROTOCOL_MINOR);
}

static int npu_fw_keep(struct npu_device *ndev, const struct firmware *file)
{
	const struct npu_firmware_header *header = (const void *)file->data;
	struct npu_firmware *fw = &ndev->fw;
	const char *problem;

	/* Another major version may lay out the rest of the header differently. */
	if (file->size >= offsetofend(typeof(*header), protocol_minor) &&
	    header->magic == NPU_FIRMWARE_MAGIC && header->protocol_major != NPU_PROTOCOL_MAJOR)
		return npu_fw_refuse_version(ndev, header->protocol_major, header->protocol_minor);

	problem = npu_firmware_check(header, file->size);
	if (problem)
		return npu_probe_error(ndev->drm.dev, -ENOEXEC, NPU_PROBE_BAD_FIRMWARE,
				       "%s: %s; install the firmware again", NPU_FIRMWARE_NAME,
				       problem);

	fw->image = dmam_alloc_coherent(ndev->drm.dev, file->size, &fw->dma, GFP_KERNEL);
	if (!fw->image)
		return -ENOMEM;

	memcpy(fw->image, file->data, file->size);
	fw->size = file->size;
	return 0;
}

static int npu_fw_load(struct npu_device *ndev)
{
	const struct firmware *file;
	int err;

	err = firmware_request_nowarn(&file, NPU_FIRMWARE_NAME, ndev->drm.dev);
	if (err)
		return npu_probe_error(ndev->drm.dev, err,
				       err == -ENOENT ? NPU_PROBE_NO_FIRMWARE :
							NPU_PROBE_BAD_FIRMWARE,
				       "cannot load firmware %s (error %d); install it in /lib/firmware",
				       NPU_FIRMWARE_NAME, err);

	err = npu_fw_keep(ndev, file);
	release_firmware(file);
	return err;
}

/* Loads the firmware and boots it for the first time. */
int npu_fw_init(struct npu_device *ndev)
{
	const struct npu_firmware *fw = &ndev->fw;
	int err;

	err = npu_fw_load(ndev);
	if (err)
		return err;

	scoped_guard(mutex, &ndev->boot_lock) {
		npu_fw_halt(ndev);
		err = ndev->state == NPU_STATE_OFF ? npu_fw_boot(ndev) : -ENODEV;
	}

	if (err == -EPROTO)
		return npu_fw_refuse_version(ndev, fw->hello.major, fw->hello.minor);
	if (err == -EIO)
		return npu_probe_error(ndev->drm.dev, err, NPU_PROBE_BAD_FIRMWARE,
				       "%s did not boot; install the firmware again",
				       NPU_FIRMWARE_NAME);
	if (err)
		return err;

	drm_info(&ndev->drm, "firmware %.*s, protocol %u.%u, %u KiB of SRAM\n",
		 (int)sizeof(fw->image->version), fw->image->version, fw->hello.major,
		 fw->hello.minor, ndev->info.sram_size / SZ_1K);
	return 0;
}
