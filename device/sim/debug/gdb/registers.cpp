// SPDX-License-Identifier: MIT
#include "device/sim/debug/gdb/registers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "device/sim/debug/gdb/packet.hpp"

namespace npu::sim::gdb {
namespace {

using riscv::Hart;

struct ControlCsr {
    const char* name;
    std::uint32_t number;
};

constexpr std::array<ControlCsr, 8> kControlCsrs{{{"mstatus", 0x300},
                                                  {"mie", 0x304},
                                                  {"mtvec", 0x305},
                                                  {"mscratch", 0x340},
                                                  {"mepc", 0x341},
                                                  {"mcause", 0x342},
                                                  {"mtval", 0x343},
                                                  {"mip", 0x344}}};

enum Number : unsigned {
    kPc = 32,
    kF0,
    kFcsr = kF0 + 32,
    kV0,
    kVl = kV0 + 32,
    kVtype,
    kVcsr,
    kVlenb,
    kCycle,
    kFirstControlCsr,
    kCount = kFirstControlCsr + kControlCsrs.size(),
};

constexpr std::uint32_t kVlenbValue = riscv::kVectorRegisterBytes;

std::size_t size_of(unsigned number) {
    return number >= kV0 && number < kVl ? riscv::kVectorRegisterBytes : number == kCycle ? 8 : 4;
}

template <typename T>
std::span<std::byte> bytes_of(T& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

std::string hex_of(std::uint32_t value) {
    return to_hex(bytes_of(value));
}

// Empty if the hart does not hold that register.
std::span<std::byte> place_in(Hart& hart, unsigned number) {
    switch (number) {
    case kPc: return bytes_of(hart.pc);
    case kFcsr: return bytes_of(hart.fcsr);
    case kVl: return bytes_of(hart.vl);
    case kVtype: return bytes_of(hart.vtype);
    case kVcsr: return bytes_of(hart.vcsr);
    case kCycle: return bytes_of(hart.cycles);
    default: break;
    }
    if (number < kFcsr) {
        return bytes_of(number < kPc ? hart.x[number] : hart.f[number - kF0]);
    }
    if (number < kVl) {
        return std::span(hart.v).subspan((number - kV0) * size_of(kV0), size_of(kV0));
    }
    return {};
}

// These two give nothing for a register that is unavailable.
std::string read_control_core(Core& core, unsigned number) {
    if (number <= kPc) {
        return hex_of(number == kPc ? core.pc() : core.x()[number]);
    }
    if (number >= kFirstControlCsr) {
        return hex_of(*core.read_csr(kControlCsrs[number - kFirstControlCsr].number));
    }
    return {};
}

std::string read_kernel_core(const Target& target, Thread thread, unsigned number) {
    // An idle core stands where kernels return to, which is also where `finish` expects it.
    if (number == kPc && !target.is_in_kernel(thread)) {
        return hex_of(NPU_KERNEL_RETURN);
    }
    if (number == kVlenb) {
        return hex_of(kVlenbValue);
    }
    if (CoreContext* context = target.context(thread)) {
        return to_hex(place_in(context->hart, number));
    }
    return number < kPc ? hex_of(0) : "";
}

void write_control_core(Core& core, unsigned number, std::span<const std::byte> bytes) {
    require(number <= kPc || number >= kFirstControlCsr);
    std::uint32_t value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    if (number < kPc) {
        core.x()[number] = value;
    } else if (number == kPc) {
        core.set_pc(value);
    } else {
        core.write_csr(kControlCsrs[number - kFirstControlCsr].number, value);
    }
}

std::string describe(unsigned number, std::string_view name, std::string_view type) {
    return fmt::format(R"(<reg name="{}" regnum="{}" bitsize="{}" type="{}"/>)", name, number,
                       8 * size_of(number), type);
}

std::string describe_file(unsigned first, char letter, std::string_view type) {
    std::string xml;
    for (unsigned i = 0; i < 32; ++i) {
        xml += describe(first + i, fmt::format("{}{}", letter, i), type);
    }
    return xml;
}

// So that `print $v8.f32` shows floats.
std::string describe_vector_type() {
    struct View {
        const char* name;
        const char* element;
        unsigned bytes;
    };
    std::string vectors;
    std::string fields;
    for (const auto& [name, element, bytes] :
         {View{"i8", "int8", 1}, View{"i16", "int16", 2}, View{"i32", "int32", 4},
          View{"f32", "ieee_single", 4}}) {
        vectors += fmt::format(R"(<vector id="{}" type="{}" count="{}"/>)", name, element,
                               riscv::kVectorRegisterBytes / bytes);
        fields += fmt::format(R"(<field name="{0}" type="{0}"/>)", name);
    }
    return fmt::format(R"({}<union id="lanes">{}</union>)", vectors, fields);
}

std::string feature(std::string_view name, std::string_view contents) {
    return fmt::format(R"(<feature name="org.gnu.gdb.riscv.{}">{}</feature>)", name, contents);
}

}  // namespace

std::string describe_registers() {
    std::string csrs = describe(kVl, "vl", "int") + describe(kVtype, "vtype", "int") +
                       describe(kVcsr, "vcsr", "int") + describe(kVlenb, "vlenb", "int") +
                       describe(kCycle, "cycle", "uint64");
    for (unsigned number = kFirstControlCsr; number < kCount; ++number) {
        csrs += describe(number, kControlCsrs[number - kFirstControlCsr].name, "int");
    }
    // Were gdb to assume Linux, it would step by planting breakpoints.
    return "<target><architecture>riscv:rv32</architecture><osabi>none</osabi>" +
           feature("cpu", describe_file(0, 'x', "int") + describe(kPc, "pc", "code_ptr")) +
           feature("fpu", describe_file(kF0, 'f', "ieee_single") + describe(kFcsr, "fcsr", "int")) +
           feature("vector", describe_vector_type() + describe_file(kV0, 'v', "lanes")) +
           feature("csr", csrs) + "</target>";
}

std::string read_register(const Target& target, Thread thread, unsigned number) {
    require(number < kCount);
    std::string hex = thread == kControlThread ? read_control_core(target.control_core, number)
                                               : read_kernel_core(target, thread, number);
    hex.resize(2 * size_of(number), 'x');
    return hex;
}

void write_register(const Target& target, Thread thread, unsigned number,
                    std::span<const std::byte> value) {
    require(number < kCount && value.size() == size_of(number) && number != kCycle);
    if (number == 0) {
        return;
    }
    if (thread == kControlThread) {
        return write_control_core(target.control_core, number, value);
    }
    require(target.is_in_kernel(thread));
    const std::span<std::byte> place = place_in(target.context(thread)->hart, number);
    require(!place.empty());
    std::ranges::copy(value, place.begin());
}

}  // namespace npu::sim::gdb
