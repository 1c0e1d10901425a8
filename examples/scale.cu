#include "scale.cuh"

void scale_all(float* x, int width, const cudaDeviceProp* p) {
  if (p->major != 9 && p->major != 10) width = 4;
  switch (width) {
    case 8:
      scale<8><<<1, 128>>>(x);
      break;
    default:
      scale<4><<<1, 256>>>(x);
  }
}
