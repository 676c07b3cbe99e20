/* SPDX-License-Identifier: MIT */
/*
 * libnpu-sim: the NPU, without its bus. The host (a device in QEMU, the vfio-user server or the
 * in-process back end) forwards register accesses, and provides memory and an interrupt line.
 *
 * Each device has one thread of its own, the device thread, and only that thread calls the host's
 * callbacks. A callback may call nothing of the library but npu_sim_write32() on the doorbell, and
 * must not wait for a lock that is held around a call of npu_sim_pause(), npu_sim_reset() or
 * npu_sim_destroy(). Any other thread may call any function at any time before npu_sim_destroy().
 * The library never prints and never exits, and its threads block all asynchronous signals.
 */
#ifndef NPU_SIM_H
#define NPU_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NPU_SIM_API __attribute__((visibility("default")))

typedef struct npu_sim npu_sim;

/* Why a call failed, as a terminated line that can be shown to the user. */
typedef struct npu_sim_error {
    char message[512];
} npu_sim_error;

/* What the device needs from its host. Addresses are bus addresses, and are untrusted. */
typedef struct npu_sim_host {
    size_t size;  /* sizeof(npu_sim_host) */
    void* opaque; /* the first argument of every callback */

    /* Optional: the device thread's first and last calls. */
    void (*thread_start)(void* opaque);
    void (*thread_exit)(void* opaque);

    /*
     * Copy from and to RAM; false if any part of the range is something else. The mailbox and the
     * page tables are shared with running code, so each aligned word of 4 bytes (8 in a page table)
     * should be accessed atomically: acquire for a read, and release for a write.
     */
    bool (*read)(void* opaque, uint64_t address, void* data, size_t size);
    bool (*write)(void* opaque, uint64_t address, const void* data, size_t size);

    /*
     * A pointer to the RAM at `address`, or null if that is not RAM. `*size` is what the device
     * wants, and may be lowered to what the pointer covers. With `writable` the device only writes
     * through the pointer, and otherwise it only reads; its worker threads may do so too.
     *
     * Each mapping is given back to `unmap`, with the size that it got, by the time that its job
     * leaves the engines, an invalidation is answered, or a pause or reset is complete.
     */
    void* (*map)(void* opaque, uint64_t address, size_t* size, bool writable);
    void (*unmap)(void* opaque, void* pointer, size_t size, bool writable);

    /* An edge: send MSI-X vector 0. */
    void (*interrupt)(void* opaque);

    /* Optional: one line, without its newline, of what `trace=` asked for, or about `gdb=`. */
    void (*log)(void* opaque, const char* line);
} npu_sim_host;

/*
 * A device in its reset state, or null and `*error`. `host` is copied.
 *
 * `config` is null, empty, or "key=value,key=value,...". The last value of a key counts.
 *   sram=2M        bytes, from 64K to 64M, a multiple of 4K (K and M are powers of 1024)
 *   macs=N         multiply-adds a cycle, for the cycle model
 *   cores=4        kernel cores, from 1 to 16
 *   clock=1G       hertz, for the cycle model (K, M and G are powers of 1000)
 *   bandwidth=16G  bytes a second, for the cycle model (likewise)
 *   threads=N      host threads; by default the CPUs available, at most 8
 *   simd=on        avx2 keeps the engines from AVX-512, and off forces the scalar ones
 *   check=off      on fails a job whose kernel strays, races or reads what was not written
 *   trace=A+B      any of commands, mailbox and firmware; or all
 *   gdb=PORT       the first job waits for gdb on this port of 127.0.0.1; 0 is any free one
 *   fault=A+B      faults to inject, as for npu_sim_inject(); this key accumulates
 */
NPU_SIM_API npu_sim* npu_sim_create(const char* config, const npu_sim_host* host,
                                    npu_sim_error* error);

/* Whether npu_sim_create() would accept `config`; if not, `*error` says why. It opens no port. */
NPU_SIM_API bool npu_sim_check(const char* config, npu_sim_error* error);

/* Stops whatever runs, paused or not, and joins the threads. Accepts null. */
NPU_SIM_API void npu_sim_destroy(npu_sim* sim);

/* The registers of <hw/registers.h>. These never wait for the device's work. */
NPU_SIM_API uint32_t npu_sim_read32(npu_sim* sim, uint32_t offset);
NPU_SIM_API void npu_sim_write32(npu_sim* sim, uint32_t offset, uint32_t value);

/*
 * npu_sim_pause() returns once the device holds no mapping and is in no callback. It then makes no
 * callback, and its clock stands still, until npu_sim_resume(); a job loses nothing. Registers work
 * meanwhile, and so does a reset, but a boot or a doorbell waits. Pauses nest.
 */
NPU_SIM_API void npu_sim_pause(npu_sim* sim);
NPU_SIM_API void npu_sim_resume(npu_sim* sim);

/*
 * A reset by the bus: as NPU_REG_RESET, but it is complete on return, and it also brings back a
 * device after "surprise-removal". Pauses, and faults that have yet to strike, stay.
 */
NPU_SIM_API void npu_sim_reset(npu_sim* sim);

/*
 * Arms faults: "NAME[@N[xCOUNT]]", several of them joined by '+'. With @N the fault strikes as the
 * Nth job from now starts, and with xCOUNT at every Nth job, COUNT times in all. With no trigger it
 * strikes at once, or at the next job, interrupt or reply if it needs one.
 *   stuck-job           a job makes no progress until its queue is aborted
 *   stuck-engine        likewise, but it takes a reset of the engines
 *   dead-firmware       the core stops without a sign, until the device is reset
 *   firmware-trap       the core takes an illegal-instruction exception
 *   lost-interrupt      one interrupt is not sent
 *   spurious-interrupt  one is sent without a cause
 *   dma-error           a job fails with a bus error
 *   corrupt-message     one reply is damaged on its way to memory
 *   unknown-status      a job ends with a status that the protocol does not have
 *   surprise-removal    registers read all ones, and DMA and interrupts cease
 * "none" disarms those that have yet to strike. On failure nothing is armed.
 */
NPU_SIM_API bool npu_sim_inject(npu_sim* sim, const char* faults, npu_sim_error* error);

#ifdef __cplusplus
}
#endif

#endif /* NPU_SIM_H */
