// SPDX-License-Identifier: MIT
// The C ABI. No exception gets past it.

#include <npu_sim.h>
#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "device/sim/device.hpp"
#include "device/sim/text.hpp"

struct npu_sim : npu::sim::Device {
    using Device::Device;
};

namespace {

using namespace npu::sim;

template <typename Action>
bool attempt(npu_sim_error* error, Action action) {
    try {
        action();
        return true;
    } catch (const std::exception& exception) {
        if (error != nullptr) {
            std::snprintf(error->message, sizeof(error->message), "%s", exception.what());
        }
        return false;
    }
}

// Threads inherit the signal mask, and a host's handlers expect to run on its own threads. Those
// that a fault raises stay open: blocking one would only keep its handler from reporting a crash.
class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t blocked;
        sigfillset(&blocked);
        for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
            sigdelset(&blocked, signal);
        }
        pthread_sigmask(SIG_SETMASK, &blocked, &before_);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

std::string_view text_of(const char* text) {
    return text != nullptr ? text : "";
}

void check_host(const npu_sim_host* host) {
    if (host == nullptr || host->size != sizeof(npu_sim_host)) {
        refuse("the host was built for another version of libnpu-sim: rebuild it");
    }
    if (!host->read || !host->write || !host->map || !host->unmap || !host->interrupt) {
        refuse("the host must provide read, write, map, unmap and interrupt");
    }
}

}  // namespace

npu_sim* npu_sim_create(const char* config, const npu_sim_host* host, npu_sim_error* error) {
    npu_sim* sim = nullptr;
    attempt(error, [&] {
        check_host(host);
        const SignalsBlocked signals;
        sim = new npu_sim(parse_config(text_of(config)), *host);
    });
    return sim;
}

bool npu_sim_check(const char* config, npu_sim_error* error) {
    return attempt(error, [&] { parse_config(text_of(config)); });
}

void npu_sim_destroy(npu_sim* sim) {
    delete sim;
}

uint32_t npu_sim_read32(npu_sim* sim, uint32_t offset) {
    return sim->read(offset);
}

void npu_sim_write32(npu_sim* sim, uint32_t offset, uint32_t value) {
    sim->write(offset, value);
}

void npu_sim_pause(npu_sim* sim) {
    sim->pause();
}

void npu_sim_resume(npu_sim* sim) {
    sim->resume();
}

void npu_sim_reset(npu_sim* sim) {
    sim->reset();
}

bool npu_sim_inject(npu_sim* sim, const char* faults, npu_sim_error* error) {
    return attempt(error, [&] {
        FaultPlan plan;
        extend_fault_plan(plan, text_of(faults));
        sim->inject(plan);
    });
}
