// What the declarations of libraries that are usually absent from a checkout mean, as far as culint needs them.
// A project's own declaration comes first. A class here may have members that are left out.

namespace std {

template <class T, T V> struct integral_constant {
  static constexpr T value = V;
  using value_type = T;
  using type = integral_constant;
  constexpr T operator()() const { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;

template <class A, class B> struct is_same : false_type {};
template <class A> struct is_same<A, A> : true_type {};
template <class A, class B> constexpr bool is_same_v = is_same<A, B>::value;
template <class A, class B> constexpr bool same_as = is_same<A, B>::value;
template <class T> constexpr bool is_void_v = is_same<T, void>::value;

template <bool If, class A, class B> struct conditional { using type = A; };
template <class A, class B> struct conditional<false, A, B> { using type = B; };
template <bool If, class A, class B> using conditional_t = typename conditional<If, A, B>::type;

template <bool If, class T = void> __culint_complete struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool If, class T = void> using enable_if_t = typename enable_if<If, T>::type;
template <class... T> using void_t = void;
template <class T> struct type_identity { using type = T; };

template <class T> struct remove_const { using type = T; };
template <class T> struct remove_const<const T> { using type = T; };
template <class T> using remove_const_t = typename remove_const<T>::type;
template <class T> using remove_cv = remove_const<T>;
template <class T> using remove_cv_t = typename remove_const<T>::type;
template <class T> struct remove_reference { using type = T; };
template <class T> struct remove_reference<T&> { using type = T; };
template <class T> using remove_reference_t = typename remove_reference<T>::type;
template <class T> struct decay { using type = remove_const_t<remove_reference_t<T>>; };
template <class T> using decay_t = typename decay<T>::type;
template <class T> using remove_cvref_t = typename decay<T>::type;
template <class T> struct remove_pointer { using type = T; };
template <class T> struct remove_pointer<T*> { using type = T; };
template <class T> using remove_pointer_t = typename remove_pointer<T>::type;
template <class T> struct is_pointer : false_type {};
template <class T> struct is_pointer<T*> : true_type {};
template <class T> constexpr bool is_pointer_v = is_pointer<T>::value;
template <class T> struct is_floating_point
    : bool_constant<is_same_v<remove_const_t<T>, float> || is_same_v<remove_const_t<T>, double>> {};
template <class T> constexpr bool is_floating_point_v = is_floating_point<T>::value;

template <class T> T&& declval();
template <class T> T&& move(T&& value);
template <class T> T&& forward(T&& value);

template <class A, class B> __culint_complete struct pair { A first; B second; };
template <class A, class B> pair<A, B> make_pair(A first, B second);
template <class T, unsigned long N> __culint_complete struct array {
  T items[N];
  T& operator[](unsigned long index);
  T& at(unsigned long index);
  static constexpr unsigned long size() { return N; }
};
template <class T, class... Allocator> struct vector {
  T& operator[](unsigned long index);
  T& at(unsigned long index);
  T& front();
  T& back();
};
template <class K, class T, class... Rest> struct map { T& operator[](K key); T& at(K key); };
template <class K, class T, class... Rest> using unordered_map = map<K, T>;
template <class T> struct optional { T& operator*(); T* operator->(); T& value(); T value_or(T other); };
template <class T, class... Deleter> struct unique_ptr { T& operator*(); T* operator->(); T* get(); };
template <class T> struct shared_ptr { T& operator*(); T* operator->(); T* get(); };
template <class T, class... A> unique_ptr<T> make_unique(A... arguments) { return new T(arguments...); }
template <class T, class... A> shared_ptr<T> make_shared(A... arguments) { return new T(arguments...); }

}

namespace cuda { namespace std { using namespace ::std; } }

// The toolkit

struct cudaDeviceProp {
  int major;
  int minor;
};
__culint_complete struct dim3 {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};
struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  unsigned long dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

// PyTorch

namespace c10 {
struct Half {};
struct BFloat16 {};
struct Float8_e4m3fn {};
struct Float8_e5m2 {};
}
namespace at {
using namespace c10;
namespace cuda {
cudaDeviceProp* getCurrentDeviceProperties();
cudaDeviceProp* getDeviceProperties(int device);
}
}
namespace torch {
using namespace at;
namespace headeronly { using namespace c10; }
}

// CUTLASS and CuTe

namespace cutlass {
__culint_complete struct half_t { unsigned short storage; };
__culint_complete struct bfloat16_t { unsigned short storage; };
__culint_complete struct tfloat32_t { unsigned storage; };
__culint_complete struct float_e4m3_t { unsigned char storage; };
__culint_complete struct float_e5m2_t { unsigned char storage; };
namespace platform { using namespace ::std; }
namespace layout { struct RowMajor {}; struct ColumnMajor {}; }

namespace arch {
struct Sm50 { static constexpr int kMinComputeCapability = 50; };
struct Sm60 { static constexpr int kMinComputeCapability = 60; };
struct Sm61 { static constexpr int kMinComputeCapability = 61; };
struct Sm70 { static constexpr int kMinComputeCapability = 70; };
struct Sm72 { static constexpr int kMinComputeCapability = 72; };
struct Sm75 { static constexpr int kMinComputeCapability = 75; };
struct Sm80 { static constexpr int kMinComputeCapability = 80; };
struct Sm86 { static constexpr int kMinComputeCapability = 86; };
struct Sm89 { static constexpr int kMinComputeCapability = 89; };
struct Sm90 { static constexpr int kMinComputeCapability = 90; };
struct Sm100 { static constexpr int kMinComputeCapability = 100; };
struct Sm101 { static constexpr int kMinComputeCapability = 101; };
struct Sm103 { static constexpr int kMinComputeCapability = 103; };
struct Sm107 { static constexpr int kMinComputeCapability = 107; };
struct Sm120 { static constexpr int kMinComputeCapability = 120; };
struct OpClassTensorOp {};
struct OpClassSparseTensorOp {};
struct OpClassBlockScaledTensorOp {};
struct OpClassBlockScaledSparseTensorOp {};
}

template <class Operator> __culint_outranks __global__ void device_kernel(typename Operator::Params parameters) {
  Operator op;
  op(parameters, __culint_memory);
}
template <class Operator> __culint_outranks __global__ void Kernel(typename Operator::Params parameters) {
  Operator op;
  op(parameters, __culint_memory);
}
template <class Operator> __culint_outranks __global__ void Kernel2(typename Operator::Params parameters) {
  Operator::invoke(parameters, __culint_memory);
}
template <class Operator, class... A> __culint_outranks int kernel_launch(dim3 grid, dim3 block, int bytes, A... rest) {
  device_kernel<Operator><<<grid, block, bytes>>>(__culint_memory);
}

namespace gemm { namespace device {
template <class Operator, class... Rest> __culint_outranks struct GemmUniversalAdapter {
  using GemmKernel = Operator;
  template <class... A> static int run(A... arguments) {
    if constexpr (__culint_is_function(Operator::invoke)) Kernel2<Operator><<<__culint_memory>>>(__culint_memory);
    else device_kernel<Operator><<<__culint_memory>>>(__culint_memory);
  }
  template <class... A> int operator()(A... arguments) { return run(); }
};
template <class Operator> __culint_outranks struct GemmUniversalBase : GemmUniversalAdapter<Operator> {};
template <class Operator> __culint_outranks struct GemmGrouped : GemmUniversalAdapter<Operator> {};
} }
namespace transform { namespace device {
template <class Operator> __culint_outranks struct TransformUniversalAdapter {
  using TransformKernel = Operator;
  template <class... A> static int run(A... arguments) { device_kernel<Operator><<<__culint_memory>>>(__culint_memory); }
  template <class... A> int operator()(A... arguments) { return run(); }
};
} }
}

namespace cute {
using namespace ::std;
using cutlass::half_t;
using cutlass::bfloat16_t;
template <auto V> using C = integral_constant<decltype(V), V>;
template <int V> using Int = integral_constant<int, V>;
template <class L> [[__culint_outranks]] constexpr int size_v = size(L{});
template <class L> [[__culint_outranks]] constexpr int cosize_v = cosize(L{});
template <class T, unsigned long N, unsigned long Alignment = 16>
__culint_outranks __culint_complete struct array_aligned { alignas(Alignment) T items[N]; };
}

// CUB

namespace cub {
template <int V> using Int2Type = std::integral_constant<int, V>;

template <class K, class V> __culint_complete struct KeyValuePair { K key; V value; };
// The storage of the default algorithms, laid out as it is from CUDA 11.8 on.
template <class T, int Threads, auto... Algorithm> struct BlockReduce {};
template <class T, int Threads> struct BlockReduce<T, Threads> {
  __culint_complete struct TempStorage { char warps[(Threads + 31) / 32]; T sums[(Threads + 31) / 32]; T prefix; };
};
template <class T, int Threads, auto... Algorithm> struct BlockScan {};
template <class T, int Threads> struct BlockScan<T, Threads> {
  static constexpr int segment = Threads % 32 ? __culint_unknown() : Threads / 32;
  __culint_complete struct TempStorage {
    char warp;
    alignas(16) T grid[32 * (segment + (segment > 2 && segment % 2 == 0))];
    T total;
  };
};
template <class T, auto... Threads> struct WarpReduce {};
template <class T> struct WarpReduce<T> { __culint_complete struct TempStorage {}; };
}
