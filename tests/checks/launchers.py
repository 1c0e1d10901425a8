"""Random launchers. Each has a kernel `scale<8>` with a guard, `scale<4>` without, and `run(x, width, flag)`.

Each piece is a template. `ID` keeps the names of one program apart from those of the others.
"""

TARGETS = [75, 80, 86, 89, 90, 100, 120]

GUARDS = [
    "__CUDA_ARCH__ >= {a}0",
    "defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= {a}0 && __CUDA_ARCH__ <= {b}0",
    "!defined(__CUDA_ARCH__) || __CUDA_ARCH__ > {a}0",
    "__CUDA_ARCH__ / 100 == {a} / 10 || __CUDA_ARCH__ / 100 == {b} / 10",
    "__CUDA_ARCH__ == {a}0 or __CUDA_ARCH__ == {b}0",
]
OTHERWISE = ["", "(void)x;", 'printf("not built");', "return;", "__trap();", "x[0] = 3;"]
HEAD = "template <int W> __global__ void scaleID(float* x)"
KERNELS = [
    "HEAD {\n  if constexpr (W == 8) {\n#if GUARD\n x[0] = 1;\n#else\n OTHERWISE\n#endif\n  } else x[0] = 2;\n}",
    "HEAD {\n  if (W != 8) { x[0] = 2; return; }\n#if GUARD\n x[0] = 1;\n#else\n OTHERWISE\n#endif\n}",
    "HEAD {\n#if !(GUARD)\n  if (W > 4) { OTHERWISE return; }\n#endif\n  x[0] = 1;\n}",
    "#undef FASTID\n#if GUARD\n#define FASTID 1\n#else\n#define FASTID 0\n#endif\n"
    "HEAD {\n  if (W == 4 || FASTID) x[0] = 1; else { OTHERWISE }\n}",
    "__device__ void wideID(float* x) {\n#if GUARD\n x[0] = 1;\n#else\n OTHERWISE\n#endif\n}\n"
    "HEAD { if constexpr (W < 8) x[0] = 2; else wideID(x); }",
    "#if GUARD\n__device__ void wideID(float* x) { x[0] = 1; }\n#else\n"
    "__device__ void wideID(float* x) { OTHERWISE }\n#endif\nHEAD { if (W == 8) wideID(x); else x[0] = 2; }",
    "#if GUARD\nHEAD { x[0] = 1; }\n#else\nHEAD { if (W == 4) x[0] = 2; else { OTHERWISE } }\n#endif",
    "__device__ constexpr int widestID() {\n#if GUARD\n return 8;\n#else\n return 4;\n#endif\n}\n"
    "HEAD { if (W > widestID()) { OTHERWISE return; } x[0] = 1; }",
]

QUERY = "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);"
# What stands outside `run`, and statements that leave the capability in `hi` and `lo`.
SOURCES = [
    ("", "QUERY int hi = p.major, lo = p.minor;"),
    ("", "auto* p = at::cuda::getCurrentDeviceProperties(); const int hi = p->major; const int lo = p->minor;"),
    (
        "",
        "int hi, lo; cudaDeviceGetAttribute(&hi, cudaDevAttrComputeCapabilityMajor, 0);"
        " cudaDeviceGetAttribute(&lo, cudaDevAttrComputeCapabilityMinor, 0);",
    ),
    ("std::pair<int, int> bothID() { QUERY return {p.major, p.minor}; }", "auto [hi, lo] = bothID();"),
    ("void fillID(int* a, int& b) { QUERY *a = p.major; b = p.minor; }", "int hi = 0, lo = 0; fillID(&hi, lo);"),
    (
        "int levelID() { static int kept = -1; if (kept < 0) { QUERY kept = p.major << 4 | p.minor; } return kept; }",
        "int hi = levelID() >> 4, lo = levelID() & 15;",
    ),
    (
        "",
        "static const int n = [] { QUERY return p.major * 100 + p.minor; }(); int hi = n / 100, lo = n % 100;",
    ),
    (
        "struct CardID { int keptID; CardID() { QUERY keptID = 10 * p.major + p.minor; } };",
        "CardID card; int hi = card.keptID / 10, lo = card.keptID % 10;",
    ),
]
TESTS = [
    "hi * 10 + lo >= {a}",
    "hi >= {a} / 10",
    "hi == {a} / 10 || hi == {b} / 10",
    "!(hi * 100 + lo * 10 < {a}0) && 10 * hi + lo <= {b}",
    "hi > {a} / 10 || (hi == {a} / 10 && lo >= {a} % 10)",
    "std::make_pair(hi, lo) >= std::make_pair({a} / 10, {a} % 10)",
]
SWITCH = "switch (width) { case 8: WIDE; break; default: NARROW; }"
SELECTIONS = [
    ("", "if (TEST) WIDE; else NARROW;"),
    ("", "if (!(TEST)) return; WIDE;"),
    ("", "if (!(TEST)) NARROW; WIDE;"),
    ("", "if (!(TEST)) throw 1; if (flag) WIDE;"),
    ("", 'TORCH_CHECK(TEST, "old"); ' + SWITCH),
    ("#define NEEDID(c) do { if (!(c)) throw 1; } while (0)", "NEEDID(TEST); WIDE;"),
    ("void stopID() { throw 1; }", "if (!(TEST)) stopID(); WIDE;"),
    ("", "if (!(TEST)) width = std::min(width, 4); " + SWITCH),
    ("", "width = (TEST) ? width : 4; " + SWITCH),
    ("", "int most = 4; if (TEST) most = 8; if (width > most) width = most; " + SWITCH),
    ("", "bool ok = flag; if (!(TEST)) ok = false; if (ok) WIDE; else NARROW;"),
    ("", "const bool ok = TEST; if (width == 8 && !ok) return; " + SWITCH),
    ("", "if (flag && (TEST)) { WIDE; return; } NARROW;"),
    ("", "for (int i = 0; i < 2; ++i) { if (!(TEST)) break; WIDE; }"),
    ("void goID(float* x, bool fast) { if (fast) WIDE; else NARROW; }", "goID(x, TEST);"),
    ("void goID(float* x) { WIDE; }", "if (TEST) goID(x);"),
    (
        "int statusID(int hi, int lo) { return (TEST) ? cudaSuccess : cudaErrorNotSupported; }",
        "if (statusID(hi, lo) != cudaSuccess) return; WIDE;",
    ),
    ("", "auto go = [&] { WIDE; }; if (TEST) go();"),
    ("", "auto* k = scaleID<4>; if (TEST) k = scaleID<8>; k<<<1, 32>>>(x);"),
]
LAUNCHES = [
    ("", "scaleID<N><<<1, 32>>>(x)"),
    ("cudaLaunchConfig_t configID;", "cudaLaunchKernelEx(&configID, scaleID<N>, x)"),
    ("#define STARTID(w) scaleID<w><<<1, 32>>>(x)", "STARTID(N)"),
    ("template <class K> void startID(K k, float* x) { k<<<1, 32>>>(x); }", "startID(scaleID<N>, x)"),
    ("template <int V> void startID(float* x) { scaleID<V><<<1, 32>>>(x); }", "startID<N>(x)"),
]


def program(random, number):
    """The device code and the host code of one program."""

    def with_bounds(text):
        a, b = sorted(random.sample(TARGETS, 2))
        return text.format(a=a, b=b)

    launch_helper, launch = random.choice(LAUNCHES)
    (source_helper, source), (helper, selection) = random.choice(SOURCES), random.choice(SELECTIONS)
    run = f"void runID(float* x, int width, bool flag) {{\n  {source}\n  {selection}\n}}\n"
    texts = [random.choice(KERNELS) + "\n", "\n".join([launch_helper, source_helper, helper, run])]
    pieces = {
        "WIDE": launch.replace("(N)", "(8)").replace("<N>", "<8>"),
        "NARROW": launch.replace("(N)", "(4)").replace("<N>", "<4>"),
        "TEST": with_bounds(random.choice(TESTS)),
        "GUARD": with_bounds(random.choice(GUARDS)),
        "OTHERWISE": random.choice(OTHERWISE),
        "HEAD": HEAD,
        "QUERY": QUERY,
        "ID": str(number),
    }
    for placeholder, piece in pieces.items():
        texts = [text.replace(placeholder, piece) for text in texts]
    return texts
