/* SPDX-License-Identifier: MIT */
/* The header as strict C99, and a whole run with no C++ wrapper. */
#include <npu/npu.h>

npu_status negate_from_c(npu_device* device, float* value) {
    npu_tensor tensor = {.struct_size = sizeof(tensor), .type = NPU_DTYPE_FLOAT32};
    uint32_t x = 0;
    uint32_t y = 0;
    const npu_node node = {.struct_size = sizeof(node),
                           .kind = "neg",
                           .inputs = &x,
                           .outputs = &y,
                           .input_count = 1,
                           .output_count = 1};
    npu_binding bindings[2] = {{0}};
    const npu_job job = {.struct_size = sizeof(job), .binding_count = 2, .bindings = bindings};
    npu_graph* graph = NULL;
    npu_program* program = NULL;
    npu_executable* executable = NULL;
    npu_queue* queue = NULL;
    void* memory = NULL;

    npu_status status = npu_graph_create(&graph);
    tensor.role = NPU_ROLE_INPUT;
    status = status ? status : npu_graph_add_tensor(graph, &tensor, &x);
    tensor.role = NPU_ROLE_OUTPUT;
    status = status ? status : npu_graph_add_tensor(graph, &tensor, &y);
    status = status ? status : npu_graph_add_node(graph, &node);
    status = status ? status : npu_program_compile(graph, device, NULL, &program);
    status = status ? status : npu_executable_create(device, program, &executable);
    status = status ? status : npu_queue_create(device, NPU_PRIORITY_NORMAL, &queue);
    status = status ? status : npu_buffer_create(device, sizeof(float), 0, &bindings[0].buffer);
    status = status ? status : npu_buffer_map(bindings[0].buffer, &memory);
    if (status == NPU_OK) {
        bindings[1] = bindings[0];
        *(float*)memory = *value;
        status = npu_executable_run(executable, queue, &job, NULL);
        status = status ? status : npu_queue_finish(queue);
        *value = *(float*)memory;
    }
    npu_buffer_release(bindings[0].buffer);
    npu_queue_release(queue);
    npu_executable_release(executable);
    npu_program_release(program);
    npu_graph_release(graph);
    return status;
}
