/* SPDX-License-Identifier: MIT */
/*
 * Runs a program that is linked in, so that no model file is needed. It reads the inputs' bytes
 * from standard input, and writes the outputs' to standard output.
 *
 *     npu compile MODEL --emit c --symbol model_program -o model.c
 *     cc embedded.c model.c -lnpu-umd
 */
#include <npu/npu.h>
#include <stdio.h>
#include <stdlib.h>

extern const unsigned char model_program[];
extern const size_t model_program_size;

static void require(int condition, const char* problem) {
    if (!condition) {
        fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static void check(npu_status status) {
    require(status == NPU_OK, npu_last_error());
}

static npu_tensor tensor_at(const npu_program* program, uint32_t index) {
    npu_tensor tensor = {.struct_size = sizeof tensor};
    check(npu_program_get_tensor(program, index, &tensor));
    return tensor;
}

static void* memory_of(npu_binding binding) {
    void* memory;
    check(npu_buffer_map(binding.buffer, &memory));
    return memory;
}

int main(void) {
    npu_device* device;
    npu_program* program;
    npu_executable* executable;
    npu_queue* queue;
    check(npu_device_open(NULL, &device));
    check(npu_program_load(model_program, model_program_size, device, NULL, &program));
    check(npu_executable_create(device, program, &executable));
    check(npu_queue_create(device, NPU_PRIORITY_NORMAL, &queue));

    /* State comes last, and stays with the executable if it is not bound. */
    const uint32_t tensors = npu_program_tensor_count(program);
    npu_binding* bindings = calloc(tensors, sizeof *bindings);
    require(bindings != NULL, "out of memory");
    uint32_t bound = 0;
    for (; bound < tensors && tensor_at(program, bound).role != NPU_ROLE_STATE; ++bound) {
        const npu_tensor tensor = tensor_at(program, bound);
        check(npu_buffer_create(device, tensor.size, 0, &bindings[bound].buffer));
        if (tensor.role == NPU_ROLE_INPUT) {
            require(fread(memory_of(bindings[bound]), 1, tensor.size, stdin) == tensor.size,
                    "standard input is shorter than the model's inputs");
        }
    }
    require(getchar() == EOF, "standard input is longer than the model's inputs");

    const npu_job job = {.struct_size = sizeof job, .binding_count = bound, .bindings = bindings};
    check(npu_executable_run(executable, queue, &job, NULL));
    check(npu_queue_finish(queue));

    for (uint32_t i = 0; i < bound; ++i) {
        const npu_tensor tensor = tensor_at(program, i);
        if (tensor.role == NPU_ROLE_OUTPUT) {
            fwrite(memory_of(bindings[i]), 1, tensor.size, stdout);
        }
        npu_buffer_release(bindings[i].buffer);
    }
    require(fflush(stdout) == 0 && !ferror(stdout), "cannot write to standard output");

    free(bindings);
    npu_queue_release(queue);
    npu_executable_release(executable);
    npu_program_release(program);
    npu_device_release(device);
    return 0;
}
