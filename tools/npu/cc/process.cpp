// SPDX-License-Identifier: MIT
#include "tools/npu/cc/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace npu::cli {

Process::Process(Command command, const std::filesystem::path& log) {
    // Our parent may have ignored this signal, and then no child's status would be kept.
    std::signal(SIGCHLD, SIG_DFL);
    std::vector<char*> words;
    for (std::string& word : command) {
        words.push_back(word.data());
    }
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    if (!log.empty()) {
        ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                           O_WRONLY | O_CREAT | O_TRUNC, 0600);
        ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    if (::posix_spawnp(&running_, words[0], &actions, nullptr, words.data(), environ) != 0) {
        running_ = 0;
    }
    ::posix_spawn_file_actions_destroy(&actions);
}

bool Process::succeeds() {
    while (running_ != 0) {
        int status = -1;
        if (::waitpid(running_, &status, 0) >= 0 || errno != EINTR) {
            running_ = 0;
            succeeded_ = status == 0;
        }
    }
    return succeeded_;
}

}  // namespace npu::cli
