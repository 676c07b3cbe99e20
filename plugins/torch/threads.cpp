// SPDX-License-Identifier: MIT
#include "threads.hpp"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>

#include "python.hpp"

namespace npu::pytorch {
namespace {

std::atomic<pid_t> survivor = 0;

struct Users {
    std::mutex mutex;
    std::set<std::int64_t> ids;
};

// Never destroyed, since a thread may end after the process's destructors have run.
Users& users() {
    static auto* const instance = new Users;
    return *instance;
}

struct User {
    const pid_t id = gettid();
    const pid_t process = getpid();

    User() {
        const std::lock_guard lock(users().mutex);
        users().ids.insert(id);
    }
    User(const User&) = delete;
    User& operator=(const User&) = delete;
    ~User() {
        // In a child of fork(), a thread that is gone may hold the lock.
        if (process == getpid()) {
            const std::lock_guard lock(users().mutex);
            users().ids.erase(id);
        }
    }
};

}  // namespace

void admit_thread() {
    thread_local const User user;
    if (survivor != 0 && survivor != user.id) {
        call_python("npu_stack::end_thread", {});
    }
}

void attend_thread() {
    admit_thread();
    if (gettid() == getpid()) {
        call_python("npu_stack::handle_signals", {});
    }
}

std::vector<std::int64_t> dismiss_threads() {
    survivor = gettid();
    const std::lock_guard lock(users().mutex);
    return {users().ids.begin(), users().ids.end()};
}

}  // namespace npu::pytorch
