// Enough of CUDA and PyTorch to run a generated launcher with g++, on a pretended GPU.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#define __global__
#define __device__
#define __host__
#define __trap() throw Trap()
#define TORCH_CHECK(condition, ...) do { if (!(condition)) throw 1; } while (0)
#define printf(...) (void)0

struct Trap {};
struct cudaDeviceProp { int major, minor; };
struct cudaLaunchConfig_t {};
enum { cudaSuccess, cudaErrorNotSupported, cudaDevAttrComputeCapabilityMajor, cudaDevAttrComputeCapabilityMinor };

static cudaDeviceProp mock_gpu;
static void (*mock_host_kernels[2])(float*), (*mock_loaded_kernels[2])(float*);
static bool mock_failed;

inline int cudaGetDeviceProperties(cudaDeviceProp* out, int) { return *out = mock_gpu, cudaSuccess; }
inline int cudaDeviceGetAttribute(int* out, int what, int) {
  return *out = what == cudaDevAttrComputeCapabilityMajor ? mock_gpu.major : mock_gpu.minor, cudaSuccess;
}
namespace at::cuda { inline cudaDeviceProp* getCurrentDeviceProperties() { return &mock_gpu; } }

// Runs the twin, in the image that the GPU has loaded, of a kernel of the host pass.
inline int mock_launch(void (*kernel)(float*), float*) {
  float output = 0;
  try {
    mock_loaded_kernels[kernel == mock_host_kernels[1]](&output);
  } catch (Trap) {
    output = 0;
  }
  mock_failed |= output == 0;
  return cudaSuccess;
}
inline int cudaLaunchKernelEx(cudaLaunchConfig_t*, void (*kernel)(float*), float* x) { return mock_launch(kernel, x); }
