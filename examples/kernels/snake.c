// SPDX-License-Identifier: MIT
// The Snake activation of neural vocoders and audio codecs, with a frequency for each channel:
//
//     y = x + sin(alpha * x)^2 / (alpha + epsilon)
//
// A framework needs six operators for it. Each element stands alone, so every axis may be cut.
#include <math.h>
#include <npu/kernel.h>

NPU_KERNEL(snake,
           (const float* x, const float* alpha, float* y, int batch, int channels, int time,
            float epsilon),
           "x[batch..., channels, time], alpha[channels] -> y[batch..., channels, time];"
           "cut batch, channels, time; epsilon = 1e-9") {
    for (int row = 0; row < batch * channels; ++row, x += time, y += time) {
        const float frequency = alpha[row % channels];
        const float gain = 1.0f / (frequency + epsilon);
        for (int t = 0; t < time; ++t) {
            const float wave = sinf(frequency * x[t]);
            y[t] = x[t] + gain * wave * wave;
        }
    }
}
