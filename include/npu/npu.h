/* SPDX-License-Identifier: MIT */
/*
 * The public interface of libnpu-umd, whose guide is docs/reference/api.md. Throughout it:
 *
 * - A function that can fail returns an npu_status, and on failure leaves its results untouched.
 * - A struct that starts with `struct_size` may grow. Zero it and set that field to its sizeof.
 * - Each handle is released once, and releasing NULL does nothing. Handles may be released in any
 *   order, even while jobs use them: what a handle or a job needs stays alive.
 * - Pointers that the library returns live as long as the handle that they came from. Whatever the
 *   caller passes in is copied, file descriptors included.
 * - Any thread may use any handle at any time, except that a graph must not be used while it is
 *   being changed.
 * - A device, and all that is made from it, does not survive fork(). In the child each call on such
 *   a handle fails, and releasing it does nothing.
 */
#ifndef NPU_NPU_H
#define NPU_NPU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NPU_API __attribute__((visibility("default")))

/* Enumerations gain values over time, so C++ must allow those that it does not know. */
#ifdef __cplusplus
#define NPU_ENUM(name) \
    name:              \
    uint32_t
#else
#define NPU_ENUM(name) name
#endif

typedef struct npu_device npu_device;
typedef struct npu_buffer npu_buffer;
typedef struct npu_queue npu_queue;
typedef struct npu_fence npu_fence;
typedef struct npu_graph npu_graph;
typedef struct npu_kernels npu_kernels;
typedef struct npu_program npu_program;
typedef struct npu_executable npu_executable;

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum NPU_ENUM(npu_status) {
    NPU_OK = 0,
    NPU_ERROR_INVALID_ARGUMENT = 1,
    NPU_ERROR_INVALID_MODEL = 2, /* damaged, or of another format */
    NPU_ERROR_UNSUPPORTED = 3,   /* well formed, but beyond the compiler or the device */
    NPU_ERROR_IO = 4,
    NPU_ERROR_NO_DEVICE = 5,
    NPU_ERROR_PERMISSION_DENIED = 6,
    NPU_ERROR_OUT_OF_MEMORY = 7,
    NPU_ERROR_TIMEOUT = 8,
    NPU_ERROR_JOB_FAILED = 9,   /* every handle is still good, and the next job may work */
    NPU_ERROR_DEVICE_LOST = 10, /* release everything, and open the device when it is back */
    NPU_ERROR_INTERNAL = 11
} npu_status;

/* Explains this thread's latest failure. The text lasts until its next one. */
NPU_API const char* npu_last_error(void);

/* The library's release, such as "0.1.0". */
NPU_API const char* npu_version(void);

/*
 * Reads a switch as every part of the stack does: 1, on, true or yes, and 0, off, false or no, in
 * either case. Anything else is an error that quotes `name`.
 */
NPU_API npu_status npu_parse_switch(const char* name, const char* text, int* on);

/* Whether NPU_STRICT forbids leaving work to the CPU. It is off if it is unset or empty. */
NPU_API npu_status npu_get_strict(int* on);

/* Receives a result of unknown length, in one piece or several. */
typedef void (*npu_write_fn)(void* context, const void* data, size_t size);

/* ---- Devices --------------------------------------------------------------------------------- */

typedef enum NPU_ENUM(npu_device_state) {
    NPU_DEVICE_READY = 0,
    NPU_DEVICE_NO_MODULE = 1,
    NPU_DEVICE_NO_FIRMWARE = 2,
    NPU_DEVICE_WRONG_FIRMWARE = 3,
    NPU_DEVICE_NOT_BOUND = 4, /* the module and firmware look right, yet there is no node */
    NPU_DEVICE_NO_PERMISSION = 5
} npu_device_state;

/* An NPU in this machine, usable or not. Its strings last until the callback returns. */
typedef struct npu_device_entry {
    uint32_t struct_size;
    npu_device_state state;
    const char* bus_id;     /* such as "0000:01:00.0" */
    const char* sysfs_path; /* of the bus device */
    const char* node;       /* such as "/dev/accel/accel0"; empty without a driver */
    const char* problem;    /* empty when ready */
    const char* fix;        /* empty when ready */
} npu_device_entry;

typedef void (*npu_device_fn)(void* context, const npu_device_entry* entry);

/* Calls `visit` for each NPU. The in-process device is always there, and is not listed. */
NPU_API npu_status npu_list_devices(npu_device_fn visit, void* context);

#define NPU_CAPABILITY_DMA_BUF 0x1u /* buffers can be imported and exported */
#define NPU_CAPABILITY_SYNC 0x2u    /* fences convert to and from sync_files and syncobjs */

typedef struct npu_device_info {
    uint32_t struct_size;
    uint32_t capabilities; /* NPU_CAPABILITY_* */
    const char* name;      /* "sim" or the node's path */
    const char* firmware_version;
    uint32_t command_set_version;
    uint32_t macs_per_cycle;
    uint64_t sram_bytes;
    uint64_t clock_hz;
    uint64_t bandwidth_bytes_per_second;
    uint32_t kernel_cores;
    uint32_t reserved;
} npu_device_info;

/* Totals since the device was opened, for this handle's work alone. */
typedef struct npu_counters {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t jobs;
    uint64_t modelled_cycles;
    uint64_t macs;
    uint64_t bytes_read;
    uint64_t bytes_written;
    uint64_t memory_used;     /* bytes in live buffers and executables, now */
    uint64_t memory_reserved; /* bytes taken from the system to hold them, now */
} npu_counters;

/*
 * `spec` is "sim" (the in-process device), "sim:KEY=VALUE,..." (the same, with settings on top of
 * NPU_SIM's), a node's path, or "auto": the first node, or "sim" if there is none. NULL or ""
 * means the value of NPU_DEVICE, or "auto" without one. Each handle has its own address space.
 */
NPU_API npu_status npu_device_open(const char* spec, npu_device** device);
NPU_API void npu_device_release(npu_device* device);
NPU_API npu_status npu_device_get_info(const npu_device* device, npu_device_info* info);
NPU_API npu_status npu_device_get_counters(const npu_device* device, npu_counters* counters);

/* Fails if the handle came through fork(). Ask before writing to memory that was mapped earlier. */
NPU_API npu_status npu_device_check(const npu_device* device);

/*
 * Gives a `spec` with which npu_device_open(), in this process, makes another handle to the same
 * address space. A plug-in that is given it shares the buffers, the weights and the counters.
 */
NPU_API npu_status npu_device_share(npu_device* device, const char** spec);

/* Explains, as text, a crash dump that the kernel driver left in /sys/class/devcoredump. */
NPU_API npu_status npu_describe_crash_dump(const void* data, size_t size, npu_write_fn write,
                                           void* context);

/* ---- Buffers --------------------------------------------------------------------------------- */

#define NPU_BUFFER_EXPORTABLE 0x1u       /* shares no page with another buffer */
#define NPU_BUFFER_DEVICE_READ_ONLY 0x2u /* a job that writes to it fails */
#define NPU_BUFFER_FINDABLE 0x4u         /* npu_device_find_buffer() knows its memory */

/* The contents start undefined. A buffer is aligned to 64 bytes, and may be empty. */
NPU_API npu_status npu_buffer_create(npu_device* device, uint64_t size, uint32_t flags,
                                     npu_buffer** buffer);
NPU_API npu_status npu_buffer_import(npu_device* device, int dma_buf_fd, uint32_t flags,
                                     npu_buffer** buffer);
NPU_API void npu_buffer_release(npu_buffer* buffer);
NPU_API uint64_t npu_buffer_size(const npu_buffer* buffer);

/* The same coherent memory that the device sees. There is nothing to flush or unmap. */
NPU_API npu_status npu_buffer_map(npu_buffer* buffer, void** data);

/* Needs NPU_BUFFER_EXPORTABLE or an imported buffer. The caller closes the descriptor. */
NPU_API npu_status npu_buffer_export(npu_buffer* buffer, int* dma_buf_fd);

/* ---- Fences ---------------------------------------------------------------------------------- */

#define NPU_WAIT_FOREVER UINT64_MAX

/*
 * Returns NPU_ERROR_TIMEOUT while the work is unfinished, and after that always its outcome. A
 * timeout of 0 asks without blocking.
 */
NPU_API npu_status npu_fence_wait(npu_fence* fence, uint64_t timeout_ns);
NPU_API void npu_fence_release(npu_fence* fence);

/*
 * A new descriptor that polls as readable once the work has ended, well or not. With
 * NPU_CAPABILITY_SYNC it is a sync_file. The caller closes it.
 */
NPU_API npu_status npu_fence_export(npu_fence* fence, int* fd);
NPU_API npu_status npu_fence_import(npu_device* device, int sync_file_fd, npu_fence** fence);

/*
 * The same for a point of a DRM timeline syncobj, or point 0 of a binary one. A point can be
 * imported once work that signals it has been submitted.
 */
NPU_API npu_status npu_fence_export_to_syncobj(npu_fence* fence, int syncobj_fd, uint64_t point);
NPU_API npu_status npu_fence_import_from_syncobj(npu_device* device, int syncobj_fd, uint64_t point,
                                                 npu_fence** fence);

/* ---- Queues ---------------------------------------------------------------------------------- */

typedef enum NPU_ENUM(npu_priority) {
    NPU_PRIORITY_NORMAL = 0,
    NPU_PRIORITY_LOW = 1,
    NPU_PRIORITY_HIGH = 2 /* on a node, needs CAP_SYS_NICE */
} npu_priority;

/*
 * A queue runs its jobs in order. When one fails, so do those already behind it, and the queue
 * takes no more until a wait, a finish or a refused submission has reported the failure.
 */
NPU_API npu_status npu_queue_create(npu_device* device, npu_priority priority, npu_queue** queue);

/* Whichever goes last, the queue or a fence from it, waits for the queue's jobs to end. */
NPU_API void npu_queue_release(npu_queue* queue);

/* Waits for every job submitted so far. Fails if one did and that has not been reported yet. */
NPU_API npu_status npu_queue_finish(npu_queue* queue);

/* Stops the jobs that have not ended, which then count as failed, and returns when they have. */
NPU_API npu_status npu_queue_cancel(npu_queue* queue);

/* A buffer from `offset` on. */
typedef struct npu_binding {
    npu_buffer* buffer;
    uint64_t offset;
} npu_binding;

/*
 * Where these bytes are, if they lie in a buffer with NPU_BUFFER_FINDABLE, and otherwise a binding
 * of NULL. The caller releases the buffer's handle.
 */
NPU_API npu_status npu_device_find_buffer(npu_device* device, const void* data, uint64_t size,
                                          npu_binding* binding);

/* The memory that a job works on, and the fences that it waits for and fails with. */
typedef struct npu_job {
    uint32_t struct_size;
    uint32_t binding_count;
    const npu_binding* bindings;
    npu_fence* const* wait_fences;
    size_t wait_count;
} npu_job;

/* Commands as <hw/commands.h> defines them. */
typedef struct npu_stream {
    uint32_t struct_size;
    uint32_t sram_bytes; /* how much SRAM the commands may address */
    npu_binding commands;
    uint64_t size; /* of the commands, in bytes */
} npu_stream;

/* Starts a command stream whose region N is the job's binding N. `fence` may be NULL. */
NPU_API npu_status npu_queue_submit(npu_queue* queue, const npu_stream* stream, const npu_job* job,
                                    npu_fence** fence);

/* ---- Graphs ---------------------------------------------------------------------------------- */

typedef enum NPU_ENUM(npu_dtype) {
    NPU_DTYPE_BOOL = 1,
    NPU_DTYPE_UINT8 = 2,
    NPU_DTYPE_INT8 = 3,
    NPU_DTYPE_UINT16 = 4,
    NPU_DTYPE_INT16 = 5,
    NPU_DTYPE_UINT32 = 6,
    NPU_DTYPE_INT32 = 7,
    NPU_DTYPE_INT64 = 8,
    NPU_DTYPE_FLOAT16 = 10,
    NPU_DTYPE_BFLOAT16 = 11,
    NPU_DTYPE_FLOAT32 = 12
} npu_dtype;

typedef enum NPU_ENUM(npu_role) {
    NPU_ROLE_INTERMEDIATE = 0,
    NPU_ROLE_CONSTANT = 1,
    NPU_ROLE_INPUT = 2,
    NPU_ROLE_OUTPUT = 3,
    NPU_ROLE_STATE = 4, /* keeps its value from one run to the next */
    NPU_ROLE_VARIABLE =
        5 /* starts each run as zeros, and carries values out of blocks and around loops */
} npu_role;

/* real = scale * (stored - zero_point), with one pair in all or one for each index of an axis. */
typedef struct npu_tensor {
    uint32_t struct_size;
    npu_role role;
    const char* name; /* may be NULL */
    npu_dtype type;
    uint32_t rank;
    const int64_t* shape;
    const int64_t* strides; /* in elements; NULL when dense and row-major */
    uint32_t scale_count;   /* 0 when not quantized */
    uint32_t scale_axis;
    const float* scales;
    const int32_t* zero_points; /* NULL means zeros */
    const void* data;           /* a constant's value */
    uint64_t size;              /* bytes of `data`; from a program, bytes that a binding needs */
} npu_tensor;

typedef enum NPU_ENUM(npu_attribute_type) {
    NPU_ATTRIBUTE_INT = 0,    /* one int64_t */
    NPU_ATTRIBUTE_FLOAT = 1,  /* one double */
    NPU_ATTRIBUTE_STRING = 2, /* `count` chars */
    NPU_ATTRIBUTE_INTS = 3,   /* `count` int64_ts */
    NPU_ATTRIBUTE_FLOATS = 4, /* `count` floats; only in a source (<npu/source.h>) */
    NPU_ATTRIBUTE_TENSOR = 5, /* one npu_source_tensor, whose data is copied; likewise */
    NPU_ATTRIBUTE_BODY = 6    /* one int64_t, the number of one of the source's bodies; likewise */
} npu_attribute_type;

typedef struct npu_attribute {
    const char* name;
    npu_attribute_type type;
    uint32_t count;
    const void* value;
} npu_attribute;

#define NPU_NO_TENSOR UINT32_MAX /* an optional input that is left out */

typedef struct npu_node {
    uint32_t struct_size;
    uint32_t attribute_count;
    const char* kind; /* such as "conv_2d" */
    const char* name; /* may be NULL */
    const npu_attribute* attributes;
    const uint32_t* inputs;
    const uint32_t* outputs;
    uint32_t input_count;
    uint32_t output_count;
} npu_node;

typedef enum NPU_ENUM(npu_location) {
    NPU_LOCATION_UNSUPPORTED = 0,
    NPU_LOCATION_DEVICE = 1,
    NPU_LOCATION_HOST = 2 /* detection post-processing, in an older stored program */
} npu_location;

/* What a node costs once it is compiled. */
typedef struct npu_footprint {
    uint64_t sram_bytes;          /* in use while it runs */
    uint64_t streamed_bytes;      /* constants that it reads from memory on each run */
    uint64_t scratch_bytes;       /* memory for intermediates, in use while it runs */
    uint64_t model_weight_bytes;  /* its weights in the model */
    uint64_t stored_weight_bytes; /* and in the program */
    double weight_error;          /* of lossy storage: its root mean square over the weights' */
} npu_footprint;

/* Where a node runs, or would run. */
typedef struct npu_placement {
    uint32_t struct_size;
    npu_location location;
    const char* kind;
    const char* name;
    const char* reason;      /* why not on the device; otherwise empty */
    npu_footprint footprint; /* zeros for a graph's node */
} npu_placement;

/* Its strings last until the callback returns. */
typedef void (*npu_placement_fn)(void* context, uint32_t node, const npu_placement* placement);

/* A kind of node that can run. Its strings last until the callback returns. */
typedef struct npu_operator {
    uint32_t struct_size;
    npu_location location;
    const char* kind;
    const char* description; /* with its inputs and attributes */
    const char* constraints; /* a line for each */
} npu_operator;

typedef void (*npu_operator_fn)(void* context, const npu_operator* entry);

NPU_API npu_status npu_list_operators(npu_operator_fn visit, void* context);

/*
 * Fails for an unknown key or a malformed value. Here and below, `options` is NULL or a list of
 * "KEY=VALUE" strings that ends with NULL; docs/reference/api.md has the keys.
 */
NPU_API npu_status npu_check_options(const char* const* options);

NPU_API npu_status npu_graph_create(npu_graph** graph);

/* Reads a model, whose format is told by its content. */
NPU_API npu_status npu_graph_load(const void* data, size_t size, const char* const* options,
                                  npu_graph** graph);
NPU_API npu_status npu_graph_load_file(const char* path, const char* const* options,
                                       npu_graph** graph);
NPU_API void npu_graph_release(npu_graph* graph);

/* Inputs, outputs and state are each bound in the order in which they were added. */
NPU_API npu_status npu_graph_add_tensor(npu_graph* graph, const npu_tensor* tensor, uint32_t* id);

/* Nodes are numbered from 0 as they are added, and come after the nodes that they read from. */
NPU_API npu_status npu_graph_add_node(npu_graph* graph, const npu_node* node);

#define NPU_MAX_RESULTS 4

/* The tensors that npu_graph_apply() made. */
typedef struct npu_results {
    uint32_t struct_size;
    uint32_t count;
    uint32_t ids[NPU_MAX_RESULTS];
} npu_results;

/*
 * Adds a node that lists no outputs, and makes those, with the shapes that follow from its inputs.
 * The first has the type and the quantization of `like`, or if that is NULL, those that follow too.
 * Wrong shapes or attributes are an error at once. A node that has nothing to do may be left out.
 */
NPU_API npu_status npu_graph_apply(npu_graph* graph, const npu_node* node, const npu_tensor* like,
                                   npu_results* results);
/* Makes tensor `id` the next output, by a copy if it must. `name` and `strides` may be NULL. */
NPU_API npu_status npu_graph_add_output(npu_graph* graph, uint32_t id, const char* name,
                                        const int64_t* strides);
/* The description lasts until the graph is next changed. */
NPU_API npu_status npu_graph_get_tensor(const npu_graph* graph, uint32_t id, npu_tensor* tensor);
/* Whether some values of the inputs fail a run, as an index out of range or a divisor of 0 does. */
NPU_API npu_status npu_graph_may_fail(const npu_graph* graph, int* may_fail);

/* Calls `visit` for each node. A graph with no unsupported node compiles. */
NPU_API npu_status npu_graph_check(const npu_graph* graph, npu_placement_fn visit, void* context);

/* ---- Kernels --------------------------------------------------------------------------------- */

/* Reads the ELF file that `npu cc` made of one or more kernels; see <npu/kernel.h>. */
NPU_API npu_status npu_kernels_load(const void* data, size_t size, npu_kernels** kernels);
NPU_API npu_status npu_kernels_load_file(const char* path, npu_kernels** kernels);
NPU_API void npu_kernels_release(npu_kernels* kernels);

/* An input or an output of a kernel. */
typedef struct npu_kernel_tensor {
    const char* name;
    npu_dtype type; /* 0 for any, or for an output that of the first input */
    uint32_t rank;
    const char* const* dimensions; /* as they were declared, such as "n..." or "2 * k" */
} npu_kernel_tensor;

typedef struct npu_kernel_info {
    uint32_t struct_size;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t attribute_count;
    const char* name;
    const char* kind; /* of its nodes: "kernel." and the name */
    const char* declaration;
    const npu_kernel_tensor* inputs;
    const npu_kernel_tensor* outputs;
    const npu_attribute* attributes; /* INT or FLOAT; each value is its default, or NULL */
} npu_kernel_info;

NPU_API uint32_t npu_kernels_count(const npu_kernels* kernels);
NPU_API npu_status npu_kernels_get(const npu_kernels* kernels, uint32_t index,
                                   npu_kernel_info* info);

/* From now on the graph's nodes may have their kinds. A program keeps the kernels that it uses. */
NPU_API npu_status npu_graph_add_kernels(npu_graph* graph, const npu_kernels* kernels);

/* ---- Programs -------------------------------------------------------------------------------- */

/* Compiles for `device`, or for the default configuration if that is NULL. */
NPU_API npu_status npu_program_compile(const npu_graph* graph, const npu_device* device,
                                       const char* const* options, npu_program** program);

/*
 * Reads a saved program, or reads and compiles a model. The format is told by the content. A
 * model's program is kept in the cache that NPU_CACHE names.
 */
NPU_API npu_status npu_program_load(const void* data, size_t size, const npu_device* device,
                                    const char* const* options, npu_program** program);
NPU_API npu_status npu_program_load_file(const char* path, const npu_device* device,
                                         const char* const* options, npu_program** program);
NPU_API void npu_program_release(npu_program* program);

/* Writes the bytes of an .npu file. */
NPU_API npu_status npu_program_save(const npu_program* program, npu_write_fn write, void* context);
NPU_API npu_status npu_program_disassemble(const npu_program* program, npu_write_fn write,
                                           void* context);

/* The tensors that a run binds: the inputs, then the outputs, then the state. */
NPU_API uint32_t npu_program_tensor_count(const npu_program* program);
NPU_API npu_status npu_program_get_tensor(const npu_program* program, uint32_t index,
                                          npu_tensor* tensor);

/* How the shape of one of those can differ from its description, which has the greatest. */
typedef struct npu_extents {
    uint32_t struct_size;
    /*
     * If the data decide an output's extent along `counted_axis`: the index, among the outputs, of
     * the int64 that holds it after a run. The elements are dense in the true shape. Otherwise -1.
     */
    int32_t counted_by;
    uint32_t counted_axis;
    uint32_t reserved;
    const int64_t* least_shape; /* of an input that has a range; otherwise NULL */
} npu_extents;

NPU_API npu_status npu_program_get_extents(const npu_program* program, uint32_t index,
                                           npu_extents* extents);

/* If its model has several: for index 0 the one that it runs, then the others, and then NULL. */
NPU_API const char* npu_program_signature(const npu_program* program, uint32_t index);

/*
 * A program for other shapes within this one's ranges, or for another of its signatures. The
 * options are `input_shape` and `signature`. On a device, all such programs have one copy of the
 * weights.
 */
NPU_API npu_status npu_program_specialize(const npu_program* program, const char* const* options,
                                          npu_program** result);

/* Calls `visit` for each node that is left after the compiler's passes. */
NPU_API npu_status npu_program_get_placement(const npu_program* program, npu_placement_fn visit,
                                             void* context);

typedef enum NPU_ENUM(npu_engine) {
    NPU_ENGINE_NONE = 0,
    NPU_ENGINE_DMA = 1,
    NPU_ENGINE_MAC = 2,
    NPU_ENGINE_VECTOR = 3,
    NPU_ENGINE_CORES = 4 /* the kernel cores */
} npu_engine;

/* The modelled cycles, from the run's start, for which one command holds its engine. */
typedef struct npu_busy_span {
    uint64_t start;
    uint64_t finish;
    npu_engine engine;
    uint32_t reserved;
} npu_busy_span;

/* The modelled cycles that all cores together spent on a line of a kernel, waiting included. */
typedef struct npu_line_profile {
    const char* file; /* empty for code that has no line */
    uint32_t line;
    uint32_t reserved;
    uint64_t cycles;
} npu_line_profile;

/* A node's part in one run. Over all nodes, `cycles` to `bytes_written` add up to npu_counters. */
typedef struct npu_node_profile {
    uint32_t struct_size;
    npu_engine bound; /* the one that it keeps busy longest; NONE if it has no command */
    const char* kind;
    const char* name;
    uint64_t cycles; /* its share of the run: a transfer that computing hides counts for nothing */
    uint64_t macs;
    uint64_t bytes_read;
    uint64_t bytes_written;
    uint64_t sram_bytes;
    uint64_t dma_cycles; /* for which it keeps each engine busy, hidden or not */
    uint64_t mac_cycles;
    uint64_t vector_cycles;
    const npu_busy_span* spans;
    uint64_t span_count;
    uint64_t core_cycles;          /* for which it keeps the kernel cores busy */
    const npu_line_profile* lines; /* the hottest first */
    uint64_t line_count;
} npu_node_profile;

/* Its strings, spans and lines last until the callback returns. */
typedef void (*npu_profile_fn)(void* context, uint32_t node, const npu_node_profile* profile);

/*
 * Times a run on `device` by the cycle model, and gives the device no work. Calls `visit` for each
 * node of the placement, and once more, with an empty kind, if some commands belong to no node.
 * Only a run tells what kernels take, so a program that has any runs on this thread, on zeros.
 */
NPU_API npu_status npu_program_profile(const npu_program* program, const npu_device* device,
                                       npu_profile_fn visit, void* context);
/* The same on the bytes of each of the program's inputs, in order. NULL stands for zeros. */
NPU_API npu_status npu_program_profile_on(const npu_program* program, const npu_device* device,
                                          const void* const* inputs, size_t input_count,
                                          npu_profile_fn visit, void* context);

/* Where a detector's results are, as indices among the outputs. Models order them differently. */
typedef struct npu_detector {
    uint32_t struct_size;
    uint32_t class_count; /* without the background; 0 if the program is no detector */
    uint32_t boxes;       /* [1, N, 4]: top, left, bottom and right, from 0 to 1 */
    uint32_t classes;     /* [1, N] */
    uint32_t scores;      /* [1, N] */
    uint32_t count;       /* [1]: how many of the N are used */
} npu_detector;

/* A program is a detector if all four results of its detection post-processing are outputs. */
NPU_API npu_status npu_program_get_detector(const npu_program* program, npu_detector* detector);

/* ---- Executables ----------------------------------------------------------------------------- */

/* Copies a program to a device. */
NPU_API npu_status npu_executable_create(npu_device* device, const npu_program* program,
                                         npu_executable** executable);
NPU_API void npu_executable_release(npu_executable* executable);

/*
 * Starts one run, with the program's tensor N at the job's binding N. For a state whose buffer is
 * NULL, or if the bindings end after the outputs, the executable's own is used. An output may be
 * bound exactly where an input is. Any number of runs may be in flight, on any of the device's
 * queues, but a program with a layer at NPU_LOCATION_HOST returns only when its run has ended.
 * `fence` may be NULL.
 */
NPU_API npu_status npu_executable_run(npu_executable* executable, npu_queue* queue,
                                      const npu_job* job, npu_fence** fence);

/* Runs that start from now on find the executable's own state at its initial value. */
NPU_API npu_status npu_executable_reset_state(npu_executable* executable);

/*
 * From now on the executable's own state is that of `other`, which is on the same device: tensors
 * of one name and size are one. That is for the shapes and the signatures of one model.
 */
NPU_API npu_status npu_executable_share_state(npu_executable* executable, npu_executable* other);

#ifdef __cplusplus
}
#endif

#endif /* NPU_NPU_H */
