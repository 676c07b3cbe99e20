model: layers.tflite
output: unused.npu
target:
  sram: 64K
  macs: 1024
input_shape:
  0: [1, 9, 9, 4]
emit: npu
fp16_compute: false
fp16_outputs: false
compress_weights: true
conv_weights: off
fc_weights: off
disable_pass: [keep-in-sram]
report: [memory, weights]
