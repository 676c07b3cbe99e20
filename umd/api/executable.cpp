// SPDX-License-Identifier: MIT
#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"
#include "umd/api/model_handles.hpp"

using namespace npu::umd;

npu_status npu_executable_create(npu_device* device, const npu_program* program,
                                 npu_executable** executable) {
    return guarded([&] {
        const auto& owner = own(device);
        required(executable, "executable");
        owner->retire_jobs();
        *executable = new npu_executable{{owner, required(program, "program")->program}};
    });
}

void npu_executable_release(npu_executable* executable) {
    if (executable != nullptr && !executable->executable.device()->is_inherited()) {
        delete executable;
    }
}

npu_status npu_executable_run(npu_executable* executable, npu_queue* queue, const npu_job* job,
                              npu_fence** fence) {
    return guarded([&] {
        Executable& program = own(executable);
        const JobArguments arguments = read_job(job);
        FencePtr done = program.run(own(queue), arguments.bindings, arguments.waits);
        if (fence != nullptr) {
            *fence = to_handle(std::move(done));
        }
    });
}

npu_status npu_executable_reset_state(npu_executable* executable) {
    return guarded([&] { own(executable).reset_state(); });
}

npu_status npu_executable_share_state(npu_executable* executable, npu_executable* other) {
    return guarded([&] { own(executable).share_state(own(other)); });
}
