#pragma once

/// How cuBLAS's double gives work to CUDA's.
extern "C" void double_queue_tensor_flops(double flops);
