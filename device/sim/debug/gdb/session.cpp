// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/sim/debug/gdb/registers.hpp"

namespace npu::sim::gdb {
namespace {

constexpr const char* kDone = "OK";
constexpr const char* kError = "E01";
constexpr const char* kUnknown = "";
constexpr const char* kExited = "W00";

// Hex and escapes at most double what a reply carries.
constexpr std::uint32_t kMaxReplyBytes = kMaxPacket / 2 - 1;

}  // namespace

Session::Session(std::shared_ptr<Connection> connection, const Target& target, RunState& run_state)
    : connection_(std::move(connection)),
      target_(target),
      run_state_(run_state),
      selected_(kControlThread) {
    for (Thread thread = target_.end_of_threads(); --thread != kControlThread;) {
        selected_ = target_.is_in_kernel(thread) ? thread : selected_;
    }
    run_state_.attach(selected_);
}

bool Session::serve(Host host) {
    // Asked first, so that no packet that came before the end is lost.
    const bool is_open = connection_->is_open();
    while (const std::optional<std::string> packet = connection_->next()) {
        Reply reply;
        try {
            reply = answer(*packet, host);
        } catch (const Refused&) {
            reply = kError;
        }
        if (reply) {
            connection_->send(*reply);
        }
        if (has_detached_) {
            connection_->close();
            return false;
        }
    }
    return is_open;
}

Session::Reply Session::answer(std::string_view packet, Host host) {
    if (packet.empty()) {
        return kUnknown;
    }
    std::string_view rest = packet.substr(1);
    switch (packet[0]) {
    case Connection::kInterrupt[0]: interrupt(); return std::nullopt;
    case '?': return describe_stop();
    case 'H': select_thread(rest); return kDone;
    case 'T': require(parse_thread(rest).has_value()); return kDone;
    case 'g': return read_general_registers();
    case 'G': write_general_registers(rest); return kDone;
    case 'p': return read_register(target_, selected_, parse_number(rest));
    case 'P': {
        const std::uint32_t number = parse_number(take_field(rest, '='));
        write_register(target_, selected_, number, parse_hex(rest));
        return kDone;
    }
    case 'm': return read(rest, host);
    case 'M':
    case 'X': write(rest, packet[0] == 'X'); return kDone;
    case 'Z':
    case 'z': return set_point(rest, packet[0] == 'Z');
    case 'D': detach(); return kDone;
    // The host's process is not ours to end.
    case 'k': detach(); return std::nullopt;
    default: return answer_named(packet);
    }
}

Session::Reply Session::answer_named(std::string_view packet) {
    const std::string_view name = packet.substr(0, packet.find_first_of(":;"));
    const std::string_view rest = packet.substr(std::min(name.size() + 1, packet.size()));
    if (name == "vCont") {
        resume(rest);
        return std::nullopt;
    }
    if (name == "vCont?") {
        return "vCont;c;C;s;S";
    }
    if (name == "qSupported") {
        return fmt::format(
            "PacketSize={:x};qXfer:features:read+;qXfer:threads:read+;"
            "vContSupported+",
            kMaxPacket);
    }
    if (name == "qXfer") {
        return transfer(rest);
    }
    if (name == "qC") {
        return fmt::format("QC{:x}", selected_);
    }
    // So gdb detaches when it quits.
    return name == "qAttached" ? "1" : kUnknown;
}

std::string Session::transfer(std::string_view request) const {
    const std::string_view object = take_field(request, ':');
    if (take_field(request, ':') != "read" || (object != "features" && object != "threads")) {
        return kUnknown;
    }
    require(take_field(request, ':') == (object == "features" ? "target.xml" : ""));
    const std::string whole =
        object == "features" ? describe_registers() : target_.describe_threads();
    const std::size_t offset = parse_number(take_field(request, ','));
    require(offset <= whole.size());
    const std::string part = whole.substr(offset, std::min(parse_number(request), kMaxReplyBytes));
    return (offset + part.size() == whole.size() ? 'l' : 'm') + part;
}

// No thread stands for all of them, or for any.
std::optional<Thread> Session::parse_thread(std::string_view text) const {
    if (text == "-1" || text == "0") {
        return std::nullopt;
    }
    const Thread thread = parse_number(text);
    require(thread >= kControlThread && thread < target_.end_of_threads());
    return thread;
}

void Session::select_thread(std::string_view request) {
    require(request.starts_with('g') || request.starts_with('c'));
    const std::optional<Thread> thread = parse_thread(request.substr(1));
    if (thread && request[0] == 'g') {
        selected_ = *thread;
    }
}

// gdb asks for the other registers one by one, and only when it needs them.
std::string Session::read_general_registers() const {
    std::string hex;
    for (unsigned number = 0; number < kGeneralRegisters; ++number) {
        hex += read_register(target_, selected_, number);
    }
    return hex;
}

void Session::write_general_registers(std::string_view hex) const {
    const std::vector<std::byte> bytes = parse_hex(hex);
    require(bytes.size() == 4 * kGeneralRegisters);
    for (unsigned number = 0; number < kGeneralRegisters; ++number) {
        write_register(target_, selected_, number, std::span(bytes).subspan(4 * number, 4));
    }
}

std::string Session::read(std::string_view request, Host host) const {
    const std::uint32_t address = parse_number(take_field(request, ','));
    const std::uint32_t size = std::min(parse_number(request), kMaxReplyBytes);
    const std::vector<std::byte> bytes = read_memory(target_, selected_, host, address, size);
    require(!bytes.empty());
    return to_hex(bytes);
}

void Session::write(std::string_view request, bool is_binary) const {
    const std::uint32_t address = parse_number(take_field(request, ','));
    const std::uint32_t size = parse_number(take_field(request, ':'));
    const std::vector<std::byte> bytes = is_binary ? parse_binary(request) : parse_hex(request);
    require(bytes.size() == size);
    write_memory(target_, selected_, address, bytes);
}

std::string Session::set_point(std::string_view request, bool is_wanted) {
    enum Type { Software, Hardware, Write, Read, Access };
    const std::uint32_t type = parse_number(take_field(request, ','));
    const std::uint32_t address = parse_number(take_field(request, ','));
    const std::uint32_t size = parse_number(request);
    if (type > Access) {
        return kUnknown;
    }
    if (type <= Hardware) {
        run_state_.set_breakpoint(address, type == Hardware, is_wanted);
    } else {
        run_state_.set_watchpoint({address, size, type != Write, type != Read}, is_wanted);
    }
    return kDone;
}

// A thread takes the first action that applies to it. The cores have no use for a signal.
void Session::resume(std::string_view actions) {
    require(!actions.empty());
    RunState::Paces paces{};
    while (!actions.empty()) {
        std::string_view action = take_field(actions, ';');
        const std::string_view verb = take_field(action, ':');
        require(verb == "c" || verb == "s" || verb.starts_with('C') || verb.starts_with('S'));
        const Pace pace = verb[0] == 's' || verb[0] == 'S' ? Pace::Stepping : Pace::Running;
        const std::optional<Thread> only = action.empty() ? std::nullopt : parse_thread(action);
        for (Thread thread = kControlThread; thread < target_.end_of_threads(); ++thread) {
            if (paces[thread] == Pace::Held && only.value_or(thread) == thread) {
                paces[thread] = pace;
            }
        }
    }
    has_let_go_ = true;
    connection_->set_last_words(kExited);
    run_state_.resume(paces);
}

// It names a core that is in a kernel, if there is one, since the firmware mostly sleeps.
void Session::interrupt() {
    for (const bool wants_kernel : {true, false}) {
        for (Thread thread = kControlThread; thread < target_.end_of_threads(); ++thread) {
            if (!wants_kernel || target_.is_in_kernel(thread)) {
                run_state_.stop({thread, Signal::Interrupt});
            }
        }
    }
}

void Session::detach() {
    has_let_go_ = true;
    has_detached_ = true;
}

void Session::report_stop() {
    if (const std::string& text = run_state_.last_stop()->explanation; !text.empty()) {
        connection_->send('O' + to_hex(text + '\n'));
    }
    connection_->send(describe_stop());
}

// gdb takes the thread that has stopped to be selected.
std::string Session::describe_stop() {
    require(run_state_.is_stopped());
    const Stop& stop = *run_state_.last_stop();
    selected_ = stop.thread;
    std::string reply =
        fmt::format("T{:02x}thread:{:x};", static_cast<int>(stop.signal), selected_);
    if (const auto& hit = stop.watchpoint) {
        const char* kind = !hit->on_reads ? "watch" : hit->on_writes ? "awatch" : "rwatch";
        reply += fmt::format("{}:{:x};", kind, hit->address);
    }
    return reply;
}

}  // namespace npu::sim::gdb
