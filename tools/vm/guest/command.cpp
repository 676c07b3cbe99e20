// SPDX-License-Identifier: MIT
#include "tools/vm/guest/command.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <system_error>

namespace npu::vm {
namespace {

using Streams = std::array<Fd, 3>;

Fd duplicate(const Fd& fd) {
    return {fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), "duplicate a descriptor"};
}

void make_pipe(Fd& reader, Fd& writer) {
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
    reader = Fd(ends[0], "");
    writer = Fd(ends[1], "");
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (const std::string& word : words) {
        pointers.push_back(const_cast<char*>(word.c_str()));
    }
    pointers.push_back(nullptr);
    return pointers;
}

void become(const Launch& launch, const Streams& streams) {
    check(setsid(), "start a session");
    for (int fd = 0; fd < 3; ++fd) {
        check(dup2(streams.at(fd).get(), fd), "set up the streams");
        // Otherwise the user could not open /dev/stdout.
        check(fchown(fd, launch.user, launch.groups.at(0)), "set up the streams");
    }
    if (launch.terminal) {
        check(ioctl(STDIN_FILENO, TIOCSCTTY, 0), "take the terminal");
    }
    for (int number = 1; number < NSIG; ++number) {
        std::signal(number, SIG_DFL);
    }
    sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
    umask(launch.mask);
    std::filesystem::current_path(launch.folder);
    check(setgroups(launch.groups.size(), launch.groups.data()), "set the groups");
    check(setgid(launch.groups.at(0)), "set the group");
    check(setuid(launch.user), "set the user");

    const std::vector<char*> arguments = pointers_to(launch.command);
    std::vector<char*> environment = pointers_to(launch.environment);
    const std::string what = "run " + launch.command.at(0);
    environ = environment.data();
    check(execvp(arguments[0], arguments.data()), what);
}

}  // namespace

Launch::Launch(const std::string& data) {
    for (const std::string& word : split_words(data)) {
        const std::string value = word.substr(1);
        switch (word.at(0)) {
        case 'a': command.push_back(value); break;
        case 'e': environment.push_back(value); break;
        case 'd': folder = value; break;
        case 'u': user = std::stoul(value); break;
        case 'g': groups.push_back(std::stoul(value)); break;
        case 'm': mask = std::stoul(value); break;
        case 't': terminal = value == "1"; break;
        case 'T': terminal_stderr = value == "1"; break;
        case 'c': changes = std::stoul(value); break;
        case 's': in_scratch.push_back(value); break;
        default: break;
        }
    }
}

Command Command::start(const Launch& launch) {
    Command command;
    Streams theirs;
    if (launch.terminal) {
        command.input = open_file("/dev/ptmx", O_RDWR);
        check(unlockpt(command.input.get()), "make a terminal");
        command.output = duplicate(command.input);
        theirs[0] = open_file(ptsname(command.input.get()), O_RDWR);
        theirs[1] = duplicate(theirs[0]);
    } else {
        make_pipe(theirs[0], command.input);
        make_pipe(command.output, theirs[1]);
    }
    if (launch.terminal_stderr) {
        theirs[2] = duplicate(theirs[0]);
    } else {
        make_pipe(command.errors, theirs[2]);
    }
    for (const Fd* ours : {&command.input, &command.output, &command.errors}) {
        fcntl(ours->get(), F_SETFL, O_NONBLOCK);
    }

    command.pid = static_cast<pid_t>(check(fork(), "fork"));
    if (command.pid == 0) {
        try {
            become(launch, theirs);
        } catch (const std::system_error& error) {
            dprintf(STDERR_FILENO, "npu-vm: %s\n", error.what());
            _exit(error.code() == std::errc::no_such_file_or_directory ? 127 : 126);
        }
    }
    return command;
}

}  // namespace npu::vm
