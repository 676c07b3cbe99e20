/* SPDX-License-Identifier: MIT */
/* The device's cycle model, apart from any device. */
#ifndef NPU_SIM_TIMING_H
#define NPU_SIM_TIMING_H

#include <hw/command_cost.h>
#include <npu_sim.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A job whose memory has sizes but no contents. */
typedef struct npu_sim_dry_job {
    const void* stream;
    const uint64_t* region_sizes;
    uint32_t stream_size;
    uint32_t region_count;
    uint32_t sram_size;
} npu_sim_dry_job;

/* A command holds its engine from `start` for `cost.cycles`. */
typedef struct npu_sim_timing {
    uint32_t tag;
    uint32_t engine; /* 0 for none, then DMA, MAC, vector and the kernel cores */
    uint64_t start;
    struct npu_cost cost;
} npu_sim_timing;

typedef struct npu_sim_dry_outcome {
    uint64_t cycles; /* of the commands that pass */
    uint32_t fault;  /* enum npu_fault */
    uint32_t stream_offset;
    uint32_t tag;
    uint64_t address;
    uint32_t has_open_loop; /* one that may take more passes than were timed */
} npu_sim_dry_outcome;

/* After this many commands, no loop is repeated. */
#define NPU_SIM_TIMED_COMMANDS (1u << 20)

/*
 * Checks each command as the device does, up to the first fault, and gives the number that pass.
 * The first `capacity` of those are described in `timings`. It skips no command, repeats a loop
 * that has a counter up to its limit, and passes once through any other. It runs nothing,
 * so a launch takes only as long as fetching its image.
 */
NPU_SIM_API size_t npu_sim_time_job(const struct npu_cost_config* config,
                                    const npu_sim_dry_job* job, npu_sim_timing* timings,
                                    size_t capacity, npu_sim_dry_outcome* outcome);

/* What npu_sim_observe_job() needs besides the job. */
typedef struct npu_sim_observer {
    void* const* regions; /* the contents of each */
    uint64_t cycle_budget;
    uint32_t cores;
    void* opaque; /* the first argument of the callbacks */
    /* For each command, those that kernels issue too. Each engine's come in order. */
    void (*timed)(void* opaque, const npu_sim_timing* timing);
    /* For each address that a launch has run. A library's instructions count for their call. */
    void (*spent)(void* opaque, uint32_t tag, uint32_t pc, uint64_t cycles);
} npu_sim_observer;

/* Runs a job on the calling thread, since only that tells what its kernels take. */
NPU_SIM_API void npu_sim_observe_job(const struct npu_cost_config* config,
                                     const npu_sim_dry_job* job, const npu_sim_observer* observer,
                                     npu_sim_dry_outcome* outcome);

#ifdef __cplusplus
}
#endif

#endif /* NPU_SIM_TIMING_H */
