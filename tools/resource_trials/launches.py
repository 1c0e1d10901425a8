"""Print a seeded program of launches near an H100's limits. When it runs, it prints which of them the GPU refused.

This file needs only the standard library, so that it also runs on the GPU's machine: python launches.py SEED COUNT
"""

import random
import sys

_PRELUDE = """#include <cstdio>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

struct Cell { double weight; short index; };
constexpr int words_for(int bytes) { return bytes / sizeof(float); }

template <class T, int N> __device__ int through(int i) {
  __shared__ T tile[N];
  reinterpret_cast<volatile char*>(tile)[i] = 1;
  __syncthreads();
  return reinterpret_cast<volatile char*>(tile)[i ^ 1];
}

template <class Kernel> void start(Kernel kernel, dim3 grid, dim3 block, size_t bytes, int* ran) {
  kernel<<<grid, block, bytes>>>(ran);
}
"""
_HARNESS = """
int main() {
  int* ran;
  cudaMalloc(&ran, 8);
  void (*cases[])(int*) = {%s};
  for (int number = 0; number < int(sizeof cases / sizeof *cases); ++number) {
    cudaMemset(ran, 0, 8);
    cases[number](ran);
    const cudaError_t error = cudaGetLastError();
    int result = 0;
    cudaMemcpy(&result, ran, 4, cudaMemcpyDeviceToHost);
    printf("%%d %%s %%s\\n", number, result && !error ? "runs" : "refused", cudaGetErrorName(error));
  }
}
"""
_ELEMENTS = {"char": 1, "__half": 2, "float": 4, "double": 8, "float4": 16, "Cell": 16}
_DEFAULT, _OPT_IN = 49152, 232448

Shape = tuple[int, int, int]


class _Case:
    """Ordinary in every respect but one, in which it is at a limit or just past it."""

    def __init__(self, number: int, chance: random.Random) -> None:
        self.chance, self.number = chance, number
        self.static = chance.choice([0, 0, 1024, 16384, 40960])
        self.dynamic = chance.choice([0, 0, 512, 4096])
        self.opt_in: int | None = None
        self.bound: int | None = None
        self.grid: Shape = (16, 2, 1)
        self.block: Shape = (128, 1, 1)
        self.cluster: Shape | None = None
        self.is_non_portable = False
        chance.choice(
            [self._default, self._opted_in, self._opted_in, self._block, self._bound, self._grid, self._cluster]
        )()

    def _near(self, limit: int) -> int:
        return limit + self.chance.choice([-1024, -4, 0, 0, 4, 16, 1024])

    def _default(self) -> None:
        self.dynamic = self._near(_DEFAULT - self.static)

    def _opted_in(self) -> None:
        self.opt_in = self.chance.choice([self._near(_OPT_IN - self.static), self._near(_OPT_IN), 2048, 65536, 100000])
        self.dynamic = self.chance.choice([self.opt_in, self._near(self.opt_in)])

    def _block(self) -> None:
        shapes = [
            (1024, 1, 1),
            (1025, 1, 1),
            (32, 32, 1),
            (32, 33, 1),
            (1, 1024, 1),
            (2, 2, 64),
            (2, 2, 65),
            (16, 16, 8),
        ]
        self.block = self.chance.choice(shapes)

    def _bound(self) -> None:
        self.bound = self.chance.choice([96, 128, 200, 256, 1024])
        self.block = self.chance.choice([(self.bound, 1, 1), (self.bound + 1, 1, 1), (16, 8, 1), (32, 4, 2)])

    def _grid(self) -> None:
        self.grid = self.chance.choice([(70000, 1, 1), (1, 65535, 1), (1, 65536, 1), (1, 1, 65535), (2, 1, 65536)])

    def _cluster(self) -> None:
        self.cluster = self.chance.choice(
            [(2, 1, 1), (8, 1, 1), (4, 2, 1), (8, 2, 1), (16, 1, 1), (3, 1, 1), (2, 2, 2)]
        )
        self.is_non_portable = self.chance.random() < 0.4

    def text(self) -> str:
        chance, name = self.chance, f"kernel{self.number}"
        element = chance.choice(list(_ELEMENTS))
        count, is_template = self.static // _ELEMENTS[element], chance.random() < 0.5
        kernel = f"{name}<{element}, {count}>" if is_template else name
        is_compiled_in = chance.random() < 0.5
        attributes = f"__launch_bounds__({self.bound}) " if self.bound else ""
        attributes += f"__cluster_dims__{self.cluster} " if self.cluster and is_compiled_in else ""
        lines = ["template <class T, int N>"] * is_template + [f"__global__ void {attributes}{name}(int* ran) {{"]
        lines += [*self._shared(*(("T", "N") if is_template else (element, str(count)))), "  ran[0] = 1;", "}"]
        lines += [f"void case{self.number}(int* ran) {{"]
        if self.opt_in is not None:
            size = self._spelled(self.opt_in)
            lines += [f"  cudaFuncSetAttribute({kernel}, cudaFuncAttributeMaxDynamicSharedMemorySize, {size});"]
        if self.is_non_portable:
            lines += [f"  cudaFuncSetAttribute({kernel}, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);"]
        return "\n".join([*lines, *self._launch(kernel, None if is_compiled_in else self.cluster), "}\n"])

    def _shared(self, element: str, count: str) -> list[str]:
        if not self.static:
            return []
        if self.chance.random() < 0.5:
            return [f"  ran[1] = through<{element}, {count}>(threadIdx.x);"]
        return [
            f"  __shared__ {element} rows[2][{count} / 2];",
            "  volatile char* bytes = reinterpret_cast<char*>(rows);",
            "  bytes[threadIdx.x] = 1;",
            "  __syncthreads();",
            "  ran[1] = bytes[threadIdx.x ^ 1];",
        ]

    def _spelled(self, size: int) -> str:
        ways = [
            str(size),
            f"{size // 4} * sizeof(float)",
            f"words_for({size}) * 4",
            f"({size // 1024} << 10) + {size % 1024}",
        ]
        return self.chance.choice(ways)

    def _launch(self, kernel: str, cluster: Shape | None) -> list[str]:
        lines = [f"  const size_t bytes = {self._spelled(self.dynamic)};", f"  dim3 grid{self.grid};"]
        x, y, z = self.block
        lines += self.chance.choice(
            [[f"  dim3 block{self.block};"], [f"  dim3 block({x});", f"  block.y = {y}, block.z = {z};"]]
        )
        configured = [
            "  cudaLaunchConfig_t config = {};",
            "  config.gridDim = grid;",
            "  config.blockDim = block;",
            "  config.dynamicSmemBytes = bytes;",
        ]
        if cluster:
            configured += [
                "  cudaLaunchAttribute options[1];",
                "  options[0].id = cudaLaunchAttributeClusterDimension;",
            ]
            configured += [
                f"  options[0].val.clusterDim.{axis} = {size};" for axis, size in zip("xyz", cluster, strict=True)
            ]
            configured += ["  config.attrs = options;", "  config.numAttrs = 1;"]
        configured += [f"  cudaLaunchKernelEx(&config, {kernel}, ran);"]
        others = [
            [f"  {kernel}<<<grid, block, bytes>>>(ran);"],
            [f"  start({kernel}, grid, block, bytes, ran);"],
            [
                "  void* arguments[] = {&ran};",
                f"  cudaLaunchKernel((void*){kernel}, grid, block, arguments, bytes, 0);",
            ],
        ]
        return lines + (configured if cluster else self.chance.choice([configured, *others]))


def program(seed: int, count: int) -> str:
    chance = random.Random(seed)
    cases = [_Case(number, chance).text() for number in range(count)]
    return "\n".join([_PRELUDE, *cases, _HARNESS % ", ".join(f"case{number}" for number in range(count))])


if __name__ == "__main__":
    print(program(*map(int, sys.argv[1:3])))
