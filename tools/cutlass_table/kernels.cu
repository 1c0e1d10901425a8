// One GEMM for each architecture tag and each family of kernel schedules. A section is compiled for the target that its
// `#if` names. A kernel is called `API__TAG__SCHEDULE__VARIANT`; the variant only tells two probes of a schedule apart.

#if SECTION < 90

#include "cutlass/gemm/device/gemm.h"

using namespace cutlass;

#define DEFAULT_GEMM(tag, Element, Accumulator)                                                                   \
  using tag##Element = gemm::device::Gemm<Element, layout::RowMajor, Element, layout::ColumnMajor, Accumulator,  \
                                          layout::RowMajor, Accumulator, arch::OpClassTensorOp, arch::tag>::GemmKernel; \
  extern "C" __global__ void defaults__##tag##____##Element(tag##Element::Params params) {                       \
    extern __shared__ char shared[];                                                                              \
    tag##Element()(params, *reinterpret_cast<tag##Element::SharedStorage*>(shared));                              \
  }

#else

#include "cutlass/cutlass.h"
#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/group_array_problem_shape.hpp"
#include "cutlass/gemm/kernel/gemm_universal.hpp"

using namespace cutlass;
using cute::Int;
using cute::Shape;
namespace out = cutlass::epilogue;

using Dense = arch::OpClassTensorOp;
using Sparse = arch::OpClassSparseTensorOp;
using Scaled = arch::OpClassBlockScaledTensorOp;
using Auto = out::collective::EpilogueScheduleAuto;
using Fp8 = float_e4m3_t;
using Mxf8 = mx_float8_t<Fp8>;
using Mxf4 = mx_float4_t<float_e2m1_t>;
using Nvf4 = nv_float4_t<float_e2m1_t>;
using UltraFp4 = cute::tuple<float_e2m1_t, float_ue4m3_t>;

enum Problems { one, grouped };

template <class Tag, class Schedule, class Class, class Element, int bits, int m, int n, int k, int blocks,
          class OutSchedule, Problems problems = one, class Accumulator = float>
struct Gemm {
  template <class Layout> using Each = cute::conditional_t<problems == grouped, Layout*, Layout>;
  using Tile = Shape<Int<m>, Int<n>, Int<k>>;
  using Cluster = Shape<Int<blocks>, Int<1>, Int<1>>;
  using Rows = Each<layout::RowMajor>;
  static constexpr int alignment = 128 / bits;
  using Epilogue = typename out::collective::CollectiveBuilder<
      Tag, cute::conditional_t<cute::is_same_v<Class, Scaled>, Dense, Class>, Tile, Cluster, out::collective::EpilogueTileAuto,
      Accumulator, float, void, Rows, 8, half_t, Rows, 8, OutSchedule>::CollectiveOp;
  using Mainloop = typename gemm::collective::CollectiveBuilder<
      Tag, Class, Element, Rows, alignment * (cute::is_same_v<Class, Sparse> ? 2 : 1), Element, Each<layout::ColumnMajor>,
      alignment, Accumulator, Tile, Cluster,
      gemm::collective::StageCountAutoCarveout<int(sizeof(typename Epilogue::SharedStorage))>, Schedule>::CollectiveOp;
  using Problem = cute::conditional_t<problems == grouped, gemm::GroupProblemShape<Shape<int, int, int>>, Shape<int, int, int, int>>;
  using Kernel = gemm::kernel::GemmUniversal<Problem, Mainloop, Epilogue>;
};

#define BUILT_GEMM(tag, schedule, variant, ...)                                                    \
  using tag##schedule##variant = Gemm<arch::tag, gemm::schedule, __VA_ARGS__>::Kernel;             \
  extern "C" __global__ void builder__##tag##__##schedule##__##variant(                            \
      const __grid_constant__ tag##schedule##variant::Params params) {                             \
    extern __shared__ char shared[];                                                               \
    tag##schedule##variant()(params, shared);                                                      \
  }

#endif

#if SECTION == 89  // sm_89
DEFAULT_GEMM(Sm70, half_t, float)
DEFAULT_GEMM(Sm75, half_t, float)
DEFAULT_GEMM(Sm75, int8_t, int)
DEFAULT_GEMM(Sm80, half_t, float)
DEFAULT_GEMM(Sm80, int8_t, int)
DEFAULT_GEMM(Sm89, float_e4m3_t, float)
#endif

#if SECTION == 90  // sm_90a
BUILT_GEMM(Sm90, KernelTma, , Dense, half_t, 16, 64, 32, 64, 1, out::NoSmemWarpSpecialized)
BUILT_GEMM(Sm90, KernelTmaWarpSpecialized, , Dense, half_t, 16, 64, 32, 64, 1, out::NoSmemWarpSpecialized)
BUILT_GEMM(Sm90, KernelTmaWarpSpecializedPingpong, , Dense, half_t, 16, 64, 32, 64, 1, out::TmaWarpSpecialized)
BUILT_GEMM(Sm90, KernelTmaWarpSpecializedCooperative, , Dense, half_t, 16, 128, 32, 64, 1, out::NoSmemWarpSpecialized)
BUILT_GEMM(Sm90, KernelCpAsyncWarpSpecialized, , Dense, half_t, 16, 64, 32, 64, 1, out::NoSmemWarpSpecialized)
BUILT_GEMM(Sm90, KernelCpAsyncWarpSpecializedPingpong, , Dense, half_t, 16, 64, 32, 64, 1, out::NoSmemWarpSpecialized)
BUILT_GEMM(Sm90, KernelCpAsyncWarpSpecializedCooperative, , Dense, half_t, 16, 128, 32, 64, 1, out::NoSmemWarpSpecialized)
BUILT_GEMM(Sm90, KernelPtrArrayTmaWarpSpecializedPingpong, , Dense, half_t, 16, 64, 32, 64, 1,
           out::PtrArrayNoSmemWarpSpecialized, grouped)
BUILT_GEMM(Sm90, KernelPtrArrayTmaWarpSpecializedCooperative, , Dense, half_t, 16, 128, 32, 64, 1,
           out::PtrArrayNoSmemWarpSpecialized, grouped)
#endif

#if SECTION == 100  // sm_100a
BUILT_GEMM(Sm100, KernelTmaWarpSpecialized1SmSm100, , Dense, half_t, 16, 128, 64, 64, 1, Auto)
BUILT_GEMM(Sm100, KernelTmaWarpSpecialized2SmSm100, , Dense, half_t, 16, 256, 64, 64, 2, out::TmaWarpSpecialized2Sm)
BUILT_GEMM(Sm100, KernelPtrArrayTmaWarpSpecialized1SmSm100, , Dense, half_t, 16, 128, 64, 64, 1,
           out::PtrArrayTmaWarpSpecialized1Sm, grouped)
BUILT_GEMM(Sm100, KernelSparseTmaWarpSpecialized1SmSm100, , Sparse, half_t, 16, 128, 128, 64, 1, out::TmaWarpSpecialized1Sm)
BUILT_GEMM(Sm100, KernelTmaWarpSpecialized1SmNvf4Sm100, , Scaled, Nvf4, 4, 128, 128, 256, 1, out::TmaWarpSpecialized1Sm)
BUILT_GEMM(Sm100, KernelTmaWarpSpecialized1SmMxf8f6f4Sm100, , Scaled, Mxf8, 8, 128, 128, 128, 1, out::TmaWarpSpecialized1Sm)
#endif

#if SECTION == 103  // sm_103a
BUILT_GEMM(Sm103, KernelTmaWarpSpecialized1SmBlockScaledMxNvf4UltraVs16Sm103TmaPrefetch, , Scaled, UltraFp4, 4, 128, 128, 768,
           1, out::NoSmemWarpSpecialized1Sm)
#endif

#if SECTION == 120  // sm_120a
BUILT_GEMM(Sm120, KernelTmaWarpSpecializedCooperative, , Dense, Fp8, 8, 128, 64, 64, 1, Auto)
BUILT_GEMM(Sm120, KernelTmaWarpSpecializedPingpong, , Dense, Fp8, 8, 64, 64, 64, 1, Auto)
BUILT_GEMM(Sm120, KernelTmaWarpSpecializedNvf4Sm120, , Scaled, Nvf4, 4, 128, 128, 128, 1, Auto)
BUILT_GEMM(Sm120, KernelTmaWarpSpecializedMxf8f6f4Sm120, , Scaled, Mxf8, 8, 128, 128, 128, 1, Auto)
BUILT_GEMM(Sm120, KernelPtrArrayTmaWarpSpecializedCooperative, , Scaled, Nvf4, 4, 128, 128, 128, 1, Auto, grouped)
BUILT_GEMM(Sm120, KernelPtrArrayTmaWarpSpecializedPingpong, , Scaled, Nvf4, 4, 128, 128, 128, 1, Auto, grouped)
#endif
