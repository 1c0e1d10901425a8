// What the macros of libraries that are usually absent from a checkout mean. A project's own definition comes first,
// except for NV_IF_TARGET's family and CCCL's version tests, whose real definitions are too intricate to expand.

#define __culint_cuda(major, minor) (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= major * 100 + minor)
#define __culint_unwrap(...) __VA_ARGS__
#define __culint_arch (__CUDA_ARCH__ + 0)
#define __culint_in_family(n) \
  (__CUDA_ARCH_FAMILY_SPECIFIC__ >= n * 10 && __CUDA_ARCH_FAMILY_SPECIFIC__ / 100 == n / 10 && \
   (__CUDA_ARCH_FAMILY_SPECIFIC__ == 1010) == (n == 101))

// The toolkit's implicit headers

#ifdef __CUDACC__
#define __CUDA_ARCH_HAS_FEATURE__(feature) __CUDA_ARCH_FEAT_##feature
#endif
#if __culint_cuda(11, 5)
#define __CUDA_ARCH_LIST__ __culint_arch_list
#endif
#if __culint_cuda(12, 9)
#define __CUDA_HAS_ARCH_SPECIFIC(n) (__CUDA_ARCH_SPECIFIC__ == n * 10)
#define __CUDA_HAS_ARCH_FAMILY_SPECIFIC(n) __culint_in_family(n)
#endif

// CCCL

#define __cccl_ptx_isa __culint_ptx_isa
#ifdef __CUDACC__
#define _CCCL_CUDA_COMPILER(...) __culint_unknown(__VA_ARGS__)
#endif
#define _CCCL_COMPILER(name, ...) __culint_compiler_##name
#define __culint_compiler_NVRTC defined(__CUDACC_RTC__)
#define _CCCL_HAS_CTK() 1
#define _CCCL_PTX_ARCH() __culint_arch
#define _CCCL_CTK_AT_LEAST(major, minor) (CUDART_VERSION >= major * 1000 + minor * 10)
#define _CCCL_CTK_BELOW(major, minor) (CUDART_VERSION < major * 1000 + minor * 10)
#define _CCCL_CUDACC_AT_LEAST(major, minor) __culint_cuda(major, minor)
#define _CCCL_CUDACC_BELOW(major, minor) (defined(__CUDACC__) && !__culint_cuda(major, minor))

// A branch is a statement or statements in brackets; `__culint_code` drops the brackets where there are some.
#define __culint_code(...) __culint_second(__culint_probe __VA_ARGS__, __culint_as_is, )(__VA_ARGS__)
#define __culint_probe(...) , __culint_without_brackets,
#define __culint_second(...) __culint_second_of(__VA_ARGS__)
#define __culint_second_of(first, second, ...) second
#define __culint_as_is(...) __VA_ARGS__
#define __culint_without_brackets(...) __culint_unwrap __VA_ARGS__
#define NV_IF_TARGET(test, yes, ...) if constexpr (test) { __culint_code(yes); } else { __culint_code(__VA_ARGS__); }
#define NV_IF_ELSE_TARGET(test, yes, no) NV_IF_TARGET(test, yes, no)
#define NV_DISPATCH_TARGET(...) __culint_dispatch1(__VA_ARGS__)
#define __culint_dispatch1(test, code, ...) \
  if constexpr (test) { __culint_code(code); } __VA_OPT__(else __culint_dispatch2(__VA_ARGS__))
#define __culint_dispatch2(test, code, ...) \
  if constexpr (test) { __culint_code(code); } __VA_OPT__(else __culint_dispatch3(__VA_ARGS__))
#define __culint_dispatch3(test, code, ...) \
  if constexpr (test) { __culint_code(code); } __VA_OPT__(else __culint_dispatch4(__VA_ARGS__))
#define __culint_dispatch4(test, code, ...) \
  if constexpr (test) { __culint_code(code); } __VA_OPT__(else __culint_dispatch5(__VA_ARGS__))
#define __culint_dispatch5(test, code, ...) \
  if constexpr (test) { __culint_code(code); } __VA_OPT__(else __culint_dispatch6(__VA_ARGS__))
#define __culint_dispatch6(test, code, ...) \
  if constexpr (test) { __culint_code(code); } __VA_OPT__(else {})
#define NV_ANY_TARGET 1
#define NV_NO_TARGET 0
#define NV_IS_HOST (__culint_arch == 0)
#define NV_IS_DEVICE (__culint_arch != 0)
#define NV_PROVIDES_SM_35 (__culint_arch >= 350)
#define NV_IS_EXACTLY_SM_35 (__culint_arch == 350)
#define NV_PROVIDES_SM_37 (__culint_arch >= 370)
#define NV_IS_EXACTLY_SM_37 (__culint_arch == 370)
#define NV_PROVIDES_SM_50 (__culint_arch >= 500)
#define NV_IS_EXACTLY_SM_50 (__culint_arch == 500)
#define NV_PROVIDES_SM_52 (__culint_arch >= 520)
#define NV_IS_EXACTLY_SM_52 (__culint_arch == 520)
#define NV_PROVIDES_SM_53 (__culint_arch >= 530)
#define NV_IS_EXACTLY_SM_53 (__culint_arch == 530)
#define NV_PROVIDES_SM_60 (__culint_arch >= 600)
#define NV_IS_EXACTLY_SM_60 (__culint_arch == 600)
#define NV_PROVIDES_SM_61 (__culint_arch >= 610)
#define NV_IS_EXACTLY_SM_61 (__culint_arch == 610)
#define NV_PROVIDES_SM_62 (__culint_arch >= 620)
#define NV_IS_EXACTLY_SM_62 (__culint_arch == 620)
#define NV_PROVIDES_SM_70 (__culint_arch >= 700)
#define NV_IS_EXACTLY_SM_70 (__culint_arch == 700)
#define NV_PROVIDES_SM_72 (__culint_arch >= 720)
#define NV_IS_EXACTLY_SM_72 (__culint_arch == 720)
#define NV_PROVIDES_SM_75 (__culint_arch >= 750)
#define NV_IS_EXACTLY_SM_75 (__culint_arch == 750)
#define NV_PROVIDES_SM_80 (__culint_arch >= 800)
#define NV_IS_EXACTLY_SM_80 (__culint_arch == 800)
#define NV_PROVIDES_SM_86 (__culint_arch >= 860)
#define NV_IS_EXACTLY_SM_86 (__culint_arch == 860)
#define NV_PROVIDES_SM_87 (__culint_arch >= 870)
#define NV_IS_EXACTLY_SM_87 (__culint_arch == 870)
#define NV_PROVIDES_SM_88 (__culint_arch >= 880)
#define NV_IS_EXACTLY_SM_88 (__culint_arch == 880)
#define NV_PROVIDES_SM_89 (__culint_arch >= 890)
#define NV_IS_EXACTLY_SM_89 (__culint_arch == 890)
#define NV_PROVIDES_SM_90 (__culint_arch >= 900)
#define NV_IS_EXACTLY_SM_90 (__culint_arch == 900)
#define NV_PROVIDES_SM_100 (__culint_arch >= 1000)
#define NV_IS_EXACTLY_SM_100 (__culint_arch == 1000)
#define NV_PROVIDES_SM_101 (__culint_arch >= 1010)
#define NV_IS_EXACTLY_SM_101 (__culint_arch == 1010)
#define NV_PROVIDES_SM_103 (__culint_arch >= 1030)
#define NV_IS_EXACTLY_SM_103 (__culint_arch == 1030)
#define NV_PROVIDES_SM_107 (__culint_arch >= 1070)
#define NV_IS_EXACTLY_SM_107 (__culint_arch == 1070)
#define NV_PROVIDES_SM_110 (__culint_arch >= 1100)
#define NV_IS_EXACTLY_SM_110 (__culint_arch == 1100)
#define NV_PROVIDES_SM_120 (__culint_arch >= 1200)
#define NV_IS_EXACTLY_SM_120 (__culint_arch == 1200)
#define NV_PROVIDES_SM_121 (__culint_arch >= 1210)
#define NV_IS_EXACTLY_SM_121 (__culint_arch == 1210)
#define NV_HAS_FEATURE_SM_90a (__CUDA_ARCH_FEAT_SM90_ALL + 0)
#define NV_HAS_FEATURE_SM_100a (__CUDA_ARCH_FEAT_SM100_ALL + 0)
#define NV_HAS_FEATURE_SM_100f __culint_in_family(100)
#define NV_HAS_FEATURE_SM_101a (__CUDA_ARCH_FEAT_SM101_ALL + 0)
#define NV_HAS_FEATURE_SM_101f __culint_in_family(101)
#define NV_HAS_FEATURE_SM_103a (__CUDA_ARCH_FEAT_SM103_ALL + 0)
#define NV_HAS_FEATURE_SM_103f __culint_in_family(103)
#define NV_HAS_FEATURE_SM_107a (__CUDA_ARCH_FEAT_SM107_ALL + 0)
#define NV_HAS_FEATURE_SM_107f __culint_in_family(107)
#define NV_HAS_FEATURE_SM_110a (__CUDA_ARCH_FEAT_SM110_ALL + 0)
#define NV_HAS_FEATURE_SM_110f __culint_in_family(110)
#define NV_HAS_FEATURE_SM_120a (__CUDA_ARCH_FEAT_SM120_ALL + 0)
#define NV_HAS_FEATURE_SM_120f __culint_in_family(120)
#define NV_HAS_FEATURE_SM_121a (__CUDA_ARCH_FEAT_SM121_ALL + 0)
#define NV_HAS_FEATURE_SM_121f __culint_in_family(121)

// CUTLASS

#define CUDA_ARCH_CONDITIONAL(n) (__CUDA_ARCH_SPECIFIC__ == n)
#define CUDA_ARCH_FAMILY(n) (__CUDA_ARCH_FAMILY_SPECIFIC__ == n)
#define CUDA_ARCH_CONDITIONAL_OR_FAMILY(n) CUDA_ARCH_FAMILY(n)
#define CUTLASS_GLOBAL __global__
#define CUTLASS_DEVICE __device__ inline
#define CUTLASS_HOST_DEVICE __host__ __device__ inline
#define CUTE_DEVICE __device__ inline
#define CUTE_HOST_DEVICE __host__ __device__ inline
#define CUTLASS_PRAGMA_UNROLL
#define CUTLASS_PRAGMA_NO_UNROLL
#define CUTE_UNROLL
#define CUTE_NO_UNROLL

// Written by tools/cutlass_table, down to the next comment.
#if __CUDA_ARCH__ >= 900
#define CUTE_ARCH_CLUSTER_SM90_ENABLED 1
#define CUTE_ARCH_MMA_F64_SM90_ENABLED 1
#define CUTE_ARCH_MMA_SM90_ENABLED 1
#define CUTLASS_ARCH_MMA_SM90_F64_MMA_ENABLED 1
#endif
#if __CUDA_ARCH__ >= 800
#define CUTE_ARCH_CP_ASYNC_SM80_ENABLED 1
#define CUTE_ARCH_MMA_SM80_ENABLED 1
#define CUTLASS_ARCH_MMA_SM80_ENABLED 1
#endif
#if (__culint_cuda(12, 3) && __CUDA_ARCH_FEAT_SM90_ALL) || __CUDA_ARCH_FEAT_SM100_ALL || __CUDA_ARCH_FEAT_SM101_ALL || \
    __CUDA_ARCH_FEAT_SM120_ALL || CUDA_ARCH_FAMILY(1000) || CUDA_ARCH_FAMILY(1010) || CUDA_ARCH_FAMILY(1030) || \
    CUDA_ARCH_FAMILY(1200) || CUDA_ARCH_FAMILY(1210) || CUDA_ARCH_FAMILY(1100) || CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_DEVICE_MODIFIABLE_TMA_SM90_ENABLED 1
#endif
#if __culint_cuda(12, 0) && __CUDA_ARCH__ >= 900
#define CUTE_ARCH_ELECT_ONE_SM90_ENABLED 1
#endif
#if __CUDA_ARCH__ >= 1200 && __CUDA_ARCH__ <= 1210
#define CUTE_ARCH_F8F6F4_MMA_ENABLED 1
#define CUTE_ARCH_MMA_SM120_ENABLED 1
#define CUTE_ARCH_MXF4NVF4_2X_UE8M0_MMA_ENABLED 1
#define CUTE_ARCH_MXF4NVF4_4X_UE4M3_MMA_ENABLED 1
#define CUTE_ARCH_MXF8F6F4_MMA_ENABLED 1
#define CUTE_ARCH_TMA_SM120_ENABLED 1
#endif
#if __CUDA_ARCH__ == 1000 || CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_FFMA2_SM100_ENABLED 1
#endif
#if __CUDA_ARCH__ == 1000 || CUDA_ARCH_FAMILY(1030) || CUDA_ARCH_FAMILY(1100) || CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_FLOAT2_MATH_ENABLED 1
#endif
#if __CUDA_ARCH_FEAT_SM100_ALL || __CUDA_ARCH_FEAT_SM101_ALL || __CUDA_ARCH_FEAT_SM120_ALL || \
    CUDA_ARCH_FAMILY(1000) || CUDA_ARCH_FAMILY(1010) || CUDA_ARCH_FAMILY(1030) || CUDA_ARCH_FAMILY(1200) || \
    CUDA_ARCH_FAMILY(1210) || CUDA_ARCH_FAMILY(1100) || CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_LDSM_SM100A_ENABLED 1
#define CUTE_ARCH_STSM_SM100A_ENABLED 1
#define CUTLASS_ARCH_CLC_ENABLED 1
#endif
#if __culint_cuda(10, 2) && __CUDA_ARCH__ >= 750
#define CUTE_ARCH_LDSM_SM75_ACTIVATED 1
#define CUTE_ARCH_MMA_SM75_ENABLED 1
#define CUTE_ARCH_MOVM_SM75_ACTIVATED 1
#define CUTLASS_ARCH_MMA_SM75_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1000) || CUDA_ARCH_FAMILY(1010) || CUDA_ARCH_FAMILY(1030) || CUDA_ARCH_FAMILY(1200) || \
    CUDA_ARCH_FAMILY(1210) || CUDA_ARCH_FAMILY(1100) || CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_LOAD256_SM100A_ENABLED 1
#define CUTE_ARCH_STORE256_SM100A_ENABLED 1
#endif
#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ <= 900
#define CUTE_ARCH_MMA_B1_AND_SM80_ENABLED 1
#define CUTLASS_ARCH_MMA_B1_AND_SM80_ENABLED 1
#endif
#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ <= 890
#define CUTE_ARCH_MMA_B1_XOR_SM80_ENABLED 1
#define CUTLASS_ARCH_MMA_B1_XOR_SM80_ENABLED 1
#endif
#if __culint_cuda(12, 8) && __CUDA_ARCH__ >= 890
#define CUTE_ARCH_MMA_F16_SM89_ENABLED 1
#define CUTLASS_ARCH_MMA_F16_SM89_ENABLED 1
#endif
#if __culint_cuda(12, 8)
#define CUTE_ARCH_MMA_F16_SM89_SUPPORTED 1
#define CUTLASS_ARCH_MMA_F16_SM89_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM100_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM120_SUPPORTED 1
#endif
#if __culint_cuda(12, 4) && __CUDA_ARCH__ >= 890
#define CUTE_ARCH_MMA_F32_SM89_ENABLED 1
#define CUTLASS_ARCH_MMA_F32_SM89_ENABLED 1
#define CUTLASS_ARCH_SPARSE_MMA_F32_SM89_ENABLED 1
#endif
#if __culint_cuda(12, 4)
#define CUTE_ARCH_MMA_F32_SM89_SUPPORTED 1
#define CUTLASS_ARCH_MMA_F32_SM89_SUPPORTED 1
#define CUTLASS_ARCH_SPARSE_MMA_F32_SM89_SUPPORTED 1
#endif
#if __CUDA_ARCH__ >= 610
#define CUTE_ARCH_MMA_SM61_ENABLED 1
#endif
#if __culint_cuda(10, 1) && __CUDA_ARCH__ >= 700
#define CUTE_ARCH_MMA_SM70_ENABLED 1
#define CUTLASS_ARCH_MMA_SM70_ENABLED 1
#endif
#if __culint_cuda(10, 1)
#define CUTE_ARCH_MMA_SM70_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM70_SUPPORTED 1
#endif
#if __culint_cuda(10, 2)
#define CUTE_ARCH_MMA_SM75_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM75_SUPPORTED 1
#endif
#if __CUDA_ARCH_FEAT_SM90_ALL
#define CUTE_ARCH_MMA_SM90A_ENABLED 1
#define CUTLASS_ARCH_MMA_SM90A_ENABLED 1
#endif
#if __culint_cuda(13, 1) && !__culint_cuda(14, 0) && __CUDA_ARCH__ >= 1200
#define CUTE_ARCH_MXF4NVF4_4X_UE8M0_MMA_ENABLED 1
#endif
#if (__culint_cuda(12, 0) && __CUDA_ARCH__ == 900) || __CUDA_ARCH_FEAT_SM100_ALL || __CUDA_ARCH_FEAT_SM101_ALL || \
    __CUDA_ARCH_FEAT_SM120_ALL || CUDA_ARCH_FAMILY(1000) || CUDA_ARCH_FAMILY(1010) || CUDA_ARCH_FAMILY(1030) || \
    CUDA_ARCH_FAMILY(1200) || CUDA_ARCH_FAMILY(1210) || CUDA_ARCH_FAMILY(1100) || CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_STSM_SM90_ENABLED 1
#define CUTE_ARCH_TMA_SM90_ENABLED 1
#endif
#if __CUDA_ARCH_FEAT_SM100_ALL || CUDA_ARCH_FAMILY(1000) || CUDA_ARCH_FAMILY(1030) || CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_TCGEN05_F16BF16_MMA_SCALED_ENABLED 1
#endif
#if __CUDA_ARCH_FEAT_SM100_ALL || __CUDA_ARCH_FEAT_SM101_ALL || CUDA_ARCH_FAMILY(1000) || CUDA_ARCH_FAMILY(1010) || \
    CUDA_ARCH_FAMILY(1030) || CUDA_ARCH_FAMILY(1100) || CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_TCGEN05_F16F32_MMA_ENABLED 1
#define CUTE_ARCH_TCGEN05_MXF4NVF4_MMA_ENABLED 1
#define CUTE_ARCH_TCGEN05_MXF4_MMA_ENABLED 1
#define CUTE_ARCH_TCGEN05_MXF8F6F4_MMA_ENABLED 1
#define CUTE_ARCH_TCGEN05_TF32_MMA_ENABLED 1
#define CUTE_ARCH_TCGEN05_TMEM_ENABLED 1
#define CUTE_ARCH_TMA_SM100_ENABLED 1
#define CUTLASS_ARCH_TCGEN_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1000) || (__CUDA_ARCH__ >= 1030 && __CUDA_ARCH__ <= 1070)
#define CUTE_ARCH_TCGEN05_MXF4NVF4_MMA_ULTRA_ENABLED 1
#endif
#if __CUDA_ARCH__ == 1070
#define CUTE_ARCH_TCGEN05_RUBIN_F8F6F4_MMA_ENABLED 1
#define CUTE_ARCH_TCGEN05_RUBIN_MXF4NVF4_MMA_ENABLED 1
#define CUTLASS_ARCH_MMA_SM107F_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM107_ENABLED 1
#endif
#if __CUDA_ARCH_FEAT_SM100_ALL || __CUDA_ARCH_FEAT_SM101_ALL || CUDA_ARCH_FAMILY(1100)
#define CUTE_ARCH_TCGEN05_S8_MMA_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1070)
#define CUTE_ARCH_TCGEN05_TMEM_EXCLUSIVE_ENABLED 1
#define CUTE_ARCH_TMA_SM107_ENABLED 1
#define CUTLASS_ARCH_MMA_SM107F_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1030)
#define CUTE_ARCH_TCGEN05_TMEM_STAT_ENABLED 1
#define CUTLASS_ARCH_MMA_SM103F_ENABLED 1
#endif
#if __CUDA_ARCH__ >= 500
#define CUTE_ARCH_WARP_SHUFFLE_ENABLED 1
#endif
#if __culint_cuda(11, 0) && __CUDA_ARCH__ >= 300
#define CUTE_CVTA_GENERIC_TO_SHARED_ACTIVATED 1
#endif
#if __culint_cuda(11, 0)
#define CUTE_CVTA_GENERIC_TO_SHARED_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM80_SUPPORTED 1
#endif
#if __CUDA_ARCH__ >= 700
#define CUTE_GRID_CONSTANT_ENABLED 1
#endif
#if __culint_cuda(11, 7)
#define CUTE_GRID_CONSTANT_SUPPORTED 1
#define CUTLASS_GRID_CONSTANT_SUPPORTED 1
#endif
#if __culint_cuda(10, 2) && !__culint_cuda(11, 0) && __CUDA_ARCH__ >= 300
#define CUTE_NVVM_GET_SMEM_POINTER_ACTIVATED 1
#endif
#if __culint_cuda(10, 2) && !__culint_cuda(11, 0)
#define CUTE_NVVM_GET_SMEM_POINTER_SUPPORTED 1
#endif
#if __CUDA_ARCH_FEAT_SM100_ALL || CUDA_ARCH_FAMILY(1000) || CUDA_ARCH_FAMILY(1030)
#define CUTLASS_ARCH_CREDUX_ENABLED 1
#endif
#if (__culint_cuda(10, 0) && !defined(__CUDA_ARCH__)) || (__culint_cuda(10, 0) && __CUDA_ARCH__ >= 720)
#define CUTLASS_ARCH_INTEGER_MATRIX_MULTIPLY_ENABLED 1
#define CUTLASS_ARCH_WMMA_SM72_ENABLED 1
#endif
#if (__culint_cuda(12, 3) && __CUDA_ARCH_FEAT_SM90_ALL) || __CUDA_ARCH_FEAT_SM100_ALL || __CUDA_ARCH_FEAT_SM101_ALL || \
    __CUDA_ARCH_FEAT_SM120_ALL
#define CUTLASS_ARCH_MMA_MODIFIABLE_TMA_SM90_ENABLED 1
#endif
#if __culint_cuda(12, 3)
#define CUTLASS_ARCH_MMA_MODIFIABLE_TMA_SM90_SUPPORTED 1
#endif
#if __CUDA_ARCH_FEAT_SM100_ALL
#define CUTLASS_ARCH_MMA_SM100A_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1000)
#define CUTLASS_ARCH_MMA_SM100F_ENABLED 1
#endif
#if __culint_cuda(12, 9) && __CUDA_ARCH__ == 1000
#define CUTLASS_ARCH_MMA_SM100F_SUPPORTED 1
#endif
#if __CUDA_ARCH__ == 1000
#define CUTLASS_ARCH_MMA_SM100_ENABLED 1
#endif
#if __CUDA_ARCH_FEAT_SM101_ALL
#define CUTLASS_ARCH_MMA_SM101A_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1010)
#define CUTLASS_ARCH_MMA_SM101F_ENABLED 1
#endif
#if __culint_cuda(12, 9) && __CUDA_ARCH__ == 1010
#define CUTLASS_ARCH_MMA_SM101F_SUPPORTED 1
#endif
#if __CUDA_ARCH__ == 1010
#define CUTLASS_ARCH_MMA_SM101_ENABLED 1
#endif
#if __culint_cuda(12, 8) && !__culint_cuda(13, 0)
#define CUTLASS_ARCH_MMA_SM101_SUPPORTED 1
#endif
#if __CUDA_ARCH_FEAT_SM103_ALL
#define CUTLASS_ARCH_MMA_SM103A_ENABLED 1
#endif
#if __CUDA_ARCH__ == 1030
#define CUTLASS_ARCH_MMA_SM103F_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM103_ENABLED 1
#endif
#if __culint_cuda(12, 9)
#define CUTLASS_ARCH_MMA_SM103_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM121_SUPPORTED 1
#endif
#if __CUDA_ARCH_FEAT_SM107_ALL
#define CUTLASS_ARCH_MMA_SM107A_ENABLED 1
#endif
#if __culint_cuda(13, 4)
#define CUTLASS_ARCH_MMA_SM107_SUPPORTED 1
#endif
#if __CUDA_ARCH_FEAT_SM110_ALL
#define CUTLASS_ARCH_MMA_SM110A_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1100)
#define CUTLASS_ARCH_MMA_SM110F_ENABLED 1
#endif
#if __CUDA_ARCH__ == 1100
#define CUTLASS_ARCH_MMA_SM110F_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM110_ENABLED 1
#endif
#if __culint_cuda(13, 0)
#define CUTLASS_ARCH_MMA_SM110_SUPPORTED 1
#endif
#if __CUDA_ARCH_FEAT_SM120_ALL
#define CUTLASS_ARCH_MMA_SM120A_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1200)
#define CUTLASS_ARCH_MMA_SM120F_ENABLED 1
#endif
#if __culint_cuda(12, 9) && __CUDA_ARCH__ == 1200
#define CUTLASS_ARCH_MMA_SM120F_SUPPORTED 1
#endif
#if __CUDA_ARCH__ == 1200
#define CUTLASS_ARCH_MMA_SM120_ENABLED 1
#endif
#if __CUDA_ARCH_FEAT_SM121_ALL
#define CUTLASS_ARCH_MMA_SM121A_ENABLED 1
#endif
#if CUDA_ARCH_FAMILY(1210)
#define CUTLASS_ARCH_MMA_SM121F_ENABLED 1
#endif
#if __CUDA_ARCH__ == 1210
#define CUTLASS_ARCH_MMA_SM121F_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM121_ENABLED 1
#endif
#if __culint_cuda(12, 0) && __CUDA_ARCH__ == 900
#define CUTLASS_ARCH_MMA_SM90_ENABLED 1
#endif
#if __culint_cuda(11, 8)
#define CUTLASS_ARCH_MMA_SM90_F64_MMA_SUPPORTED 1
#define CUTLASS_SM90_CLUSTER_LAUNCH_ENABLED 1
#endif
#if __culint_cuda(12, 0)
#define CUTLASS_ARCH_MMA_SM90_SUPPORTED 1
#endif
#if __culint_cuda(12, 2)
#define CUTLASS_ARCH_MMA_SPARSE_SM90_SUPPORTED 1
#endif
#if __culint_cuda(11, 1) && __CUDA_ARCH__ >= 800
#define CUTLASS_ARCH_SPARSE_MMA_SM80_ENABLED 1
#endif
#if __culint_cuda(11, 1)
#define CUTLASS_ARCH_SPARSE_MMA_SM80_SUPPORTED 1
#endif
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
#define CUTLASS_ARCH_WMMA_ENABLED 1
#define CUTLASS_ARCH_WMMA_SM70_ENABLED 1
#endif
#if (__culint_cuda(10, 0) && !defined(__CUDA_ARCH__)) || __CUDA_ARCH__ >= 750
#define CUTLASS_ARCH_WMMA_SM75_ENABLED 1
#define CUTLASS_SUBBYTE_INTEGER_MATRIX_MULTIPLY_ENABLED 1
#endif
#if __culint_cuda(11, 7) && __CUDA_ARCH__ >= 700
#define CUTLASS_GRID_CONSTANT_ENABLED 1
#endif

// PyTorch

#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define GPU_LAMBDA __host__ __device__
#define C10_LIKELY(x) (x)
#define C10_UNLIKELY(x) (x)

// Checks that stop unless their first argument is true, and macros that never return

#define __culint_compared(left, is, right, ...) __culint_check((left) is (right), __VA_ARGS__)
#define TORCH_CHECK(...) __culint_check(__VA_ARGS__)
#define TORCH_CHECK_VALUE(...) __culint_check(__VA_ARGS__)
#define TORCH_CHECK_TYPE(...) __culint_check(__VA_ARGS__)
#define TORCH_CHECK_INDEX(...) __culint_check(__VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) __culint_check(__VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(...) __culint_check(__VA_ARGS__)
#define STD_TORCH_CHECK(...) __culint_check(__VA_ARGS__)
#define STD_TORCH_CHECK_NOT_IMPLEMENTED(...) __culint_check(__VA_ARGS__)
#define AT_ASSERT(...) __culint_check(__VA_ARGS__)
#define AT_ASSERTM(...) __culint_check(__VA_ARGS__)
#define CAFFE_ENFORCE(...) __culint_check(__VA_ARGS__)
#define CUDA_KERNEL_ASSERT(...) __culint_check(__VA_ARGS__)
#define CUDA_KERNEL_ASSERT_MSG(...) __culint_check(__VA_ARGS__)
#define TVM_FFI_ICHECK(...) __culint_check(__VA_ARGS__)
#define TVM_FFI_CHECK(...) __culint_check(__VA_ARGS__)
#define ICHECK(...) __culint_check(__VA_ARGS__)
#define CHECK(...) __culint_check(__VA_ARGS__)
#define TORCH_CHECK_EQ(left, ...) __culint_compared(left, ==, __VA_ARGS__)
#define TORCH_CHECK_NE(left, ...) __culint_compared(left, !=, __VA_ARGS__)
#define TORCH_CHECK_LT(left, ...) __culint_compared(left, <, __VA_ARGS__)
#define TORCH_CHECK_LE(left, ...) __culint_compared(left, <=, __VA_ARGS__)
#define TORCH_CHECK_GT(left, ...) __culint_compared(left, >, __VA_ARGS__)
#define TORCH_CHECK_GE(left, ...) __culint_compared(left, >=, __VA_ARGS__)
#define TVM_FFI_ICHECK_EQ(left, ...) __culint_compared(left, ==, __VA_ARGS__)
#define TVM_FFI_ICHECK_NE(left, ...) __culint_compared(left, !=, __VA_ARGS__)
#define TVM_FFI_ICHECK_LT(left, ...) __culint_compared(left, <, __VA_ARGS__)
#define TVM_FFI_ICHECK_LE(left, ...) __culint_compared(left, <=, __VA_ARGS__)
#define TVM_FFI_ICHECK_GT(left, ...) __culint_compared(left, >, __VA_ARGS__)
#define TVM_FFI_ICHECK_GE(left, ...) __culint_compared(left, >=, __VA_ARGS__)
#define ICHECK_EQ(left, ...) __culint_compared(left, ==, __VA_ARGS__)
#define ICHECK_NE(left, ...) __culint_compared(left, !=, __VA_ARGS__)
#define ICHECK_LT(left, ...) __culint_compared(left, <, __VA_ARGS__)
#define ICHECK_LE(left, ...) __culint_compared(left, <=, __VA_ARGS__)
#define ICHECK_GT(left, ...) __culint_compared(left, >, __VA_ARGS__)
#define ICHECK_GE(left, ...) __culint_compared(left, >=, __VA_ARGS__)
#define CHECK_EQ(left, ...) __culint_compared(left, ==, __VA_ARGS__)
#define CHECK_NE(left, ...) __culint_compared(left, !=, __VA_ARGS__)
#define CHECK_LT(left, ...) __culint_compared(left, <, __VA_ARGS__)
#define CHECK_LE(left, ...) __culint_compared(left, <=, __VA_ARGS__)
#define CHECK_GT(left, ...) __culint_compared(left, >, __VA_ARGS__)
#define CHECK_GE(left, ...) __culint_compared(left, >=, __VA_ARGS__)
#define AT_ERROR(...) __culint_stop(__VA_ARGS__)
#define C10_THROW_ERROR(...) __culint_stop(__VA_ARGS__)
#define TVM_FFI_THROW(...) __culint_stop(__VA_ARGS__)
#define TVM_FFI_LOG_AND_THROW(...) __culint_stop(__VA_ARGS__)
#define GTEST_SKIP(...) __culint_stop(__VA_ARGS__)
#define GTEST_FAIL(...) __culint_stop(__VA_ARGS__)
#define CUTE_INVALID_CONTROL_PATH(...) __culint_stop(__VA_ARGS__)
#define CUTE_RUNTIME_ASSERT(...) __culint_stop(__VA_ARGS__)
#define CUTLASS_NOT_IMPLEMENTED(...) __culint_stop(__VA_ARGS__)
#define CUTLASS_ASSERT(...) assert(__VA_ARGS__)
#define C10_LIKELY(...) (__VA_ARGS__)
#define C10_UNLIKELY(...) (__VA_ARGS__)
#define LOG(severity) __culint_log_##severity()
#define __culint_log_FATAL __culint_stop
