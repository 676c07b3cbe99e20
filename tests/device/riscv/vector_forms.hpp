// SPDX-License-Identifier: MIT
// The instructions of Zve32f as an assembler spells them, but for loads and stores. Nothing here
// shares the decoder's idea of an encoding.
#pragma once

namespace npu::test {

// A form is a suffix, a colon, and a letter for each operand:
//   s w h q  a group of elements of SEW bits, or of twice, half or a quarter of that
//   n e      a group of indices, of SEW or of 16 bits
//   m 1      a mask, and the first element of a register
//   x o f    an integer, an integer about as large as vl, and a float
//   i u 0    a signed immediate, an unsigned one, and v0
struct VectorForms {
    enum Trait { kFloat = 1, kUnmasked = 2, kDisjoint = 4, kWideSum = 8 };

    const char* names;
    const char* forms;
    int traits = 0;
};

inline constexpr VectorForms kVectorForms[] = {
    {"vadd vand vor vxor vsadd vsaddu", "vv:sss vx:ssx vi:ssi"},
    {"vsub vmin vminu vmax vmaxu vmul vmulh vmulhu vmulhsu vdiv vdivu vrem vremu", "vv:sss vx:ssx"},
    {"vssub vssubu vaadd vaaddu vasub vasubu vsmul", "vv:sss vx:ssx"},
    {"vrsub", "vx:ssx vi:ssi"},
    {"vsll vsrl vsra vssrl vssra", "vv:sss vx:ssx vi:ssu"},
    {"vmacc vnmsac vmadd vnmsub", "vv:sss vx:sxs"},
    {"vwadd vwaddu vwsub vwsubu", "vv:wss vx:wsx wv:wws wx:wwx"},
    {"vwmul vwmulu vwmulsu", "vv:wss vx:wsx"},
    {"vwmacc vwmaccu vwmaccsu", "vv:wss vx:wxs"},
    {"vwmaccus", "vx:wxs"},
    {"vnsrl vnsra vnclip vnclipu", "wv:sws wx:swx wi:swu"},
    {"vzext vsext", "vf2:sh vf4:sq"},
    {"vmseq vmsne vmsle vmsleu", "vv:mss vx:msx vi:msi"},
    {"vmslt vmsltu", "vv:mss vx:msx"},
    {"vmsgt vmsgtu", "vx:msx vi:msi"},
    {"vadc vmerge", "vvm:sss0 vxm:ssx0 vim:ssi0", VectorForms::kUnmasked},
    {"vsbc", "vvm:sss0 vxm:ssx0", VectorForms::kUnmasked},
    {"vmadc", "vvm:mss0 vxm:msx0 vim:msi0 vv:mss vx:msx vi:msi", VectorForms::kUnmasked},
    {"vmsbc", "vvm:mss0 vxm:msx0 vv:mss vx:msx", VectorForms::kUnmasked},
    {"vmv", "v.v:ss v.x:sx v.i:si x.s:x1 s.x:1x", VectorForms::kUnmasked},

    {"vfadd vfsub vfmul vfdiv vfmin vfmax vfsgnj vfsgnjn vfsgnjx", "vv:sss vf:ssf",
     VectorForms::kFloat},
    {"vfrsub vfrdiv vfslide1down", "vf:ssf", VectorForms::kFloat},
    {"vfmacc vfnmacc vfmsac vfnmsac vfmadd vfnmadd vfmsub vfnmsub", "vv:sss vf:sfs",
     VectorForms::kFloat},
    {"vfsqrt vfrsqrt7 vfrec7 vfclass", "v:ss", VectorForms::kFloat},
    {"vmfeq vmfne vmflt vmfle", "vv:mss vf:msf", VectorForms::kFloat},
    {"vmfgt vmfge", "vf:msf", VectorForms::kFloat},
    {"vfcvt", "x.f.v:ss xu.f.v:ss rtz.x.f.v:ss rtz.xu.f.v:ss f.x.v:ss f.xu.v:ss",
     VectorForms::kFloat},
    {"vfwcvt", "f.x.v:ws f.xu.v:ws", VectorForms::kFloat},
    {"vfncvt", "x.f.w:sw xu.f.w:sw rtz.x.f.w:sw rtz.xu.f.w:sw", VectorForms::kFloat},
    {"vfmerge", "vfm:ssf0", VectorForms::kFloat | VectorForms::kUnmasked},
    {"vfmv", "v.f:sf f.s:f1 s.f:1f", VectorForms::kFloat | VectorForms::kUnmasked},

    {"vredsum vredand vredor vredxor vredmin vredminu vredmax vredmaxu", "vs:1s1"},
    {"vwredsum vwredsumu", "vs:1s1", VectorForms::kWideSum},
    {"vfredosum vfredusum vfredmin vfredmax", "vs:1s1", VectorForms::kFloat},

    {"vmand vmnand vmandn vmxor vmor vmnor vmorn vmxnor", "mm:mmm", VectorForms::kUnmasked},
    {"vcpop vfirst", "m:xm"},
    {"vmsbf vmsif vmsof", "m:mm", VectorForms::kDisjoint},
    {"viota", "m:sm", VectorForms::kDisjoint},
    {"vid", "v:s"},

    {"vslideup", "vx:sso vi:ssu", VectorForms::kDisjoint},
    {"vslidedown", "vx:sso vi:ssu"},
    {"vslide1up", "vx:ssx", VectorForms::kDisjoint},
    {"vslide1down", "vx:ssx"},
    {"vfslide1up", "vf:ssf", VectorForms::kFloat | VectorForms::kDisjoint},
    {"vrgather", "vv:ssn vx:sso vi:ssu", VectorForms::kDisjoint},
    {"vrgatherei16", "vv:sse", VectorForms::kDisjoint},
    {"vcompress", "vm:ssm", VectorForms::kDisjoint | VectorForms::kUnmasked},
};

}  // namespace npu::test
