#pragma once

template <int Width>
__global__ void scale(float* x) {
  if constexpr (Width == 8) {
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
    for (int k = 0; k < 8; ++k) x[threadIdx.x * 8 + k] *= 2;
#endif
  } else {
    for (int k = 0; k < Width; ++k) x[threadIdx.x * Width + k] *= 2;
  }
}
