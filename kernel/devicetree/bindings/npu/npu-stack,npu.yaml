# SPDX-License-Identifier: GPL-2.0 OR MIT
%YAML 1.2
---
$id: http://devicetree.org/schemas/npu/npu-stack,npu.yaml#
$schema: http://devicetree.org/meta-schemas/core.yaml#

title: npu-stack neural processing unit

maintainers:
  - npu-stack maintainers <npu-stack@example.org>

description:
  An accelerator for neural networks, with a RISC-V control core and an MMU of
  its own. The driver reads the size of its SRAM and its speed from registers.

properties:
  $nodename:
    pattern: "^npu@[0-9a-f]+$"

  compatible:
    const: npu-stack,npu

  reg:
    items:
      - description: 64 KiB of registers

  interrupts:
    items:
      - description: A rising edge for each reply of the firmware, and for a halt

  dma-coherent:
    description:
      Programs share their buffers with running jobs, so the driver has no time
      at which it could maintain the caches.

required:
  - compatible
  - reg
  - interrupts
  - dma-coherent

additionalProperties: false

examples:
  - |
    #include <dt-bindings/interrupt-controller/arm-gic.h>

    npu@c000000 {
        compatible = "npu-stack,npu";
        reg = <0xc000000 0x10000>;
        interrupts = <GIC_SPI 112 IRQ_TYPE_EDGE_RISING>;
        dma-coherent;
    };
