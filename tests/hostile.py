"""Sources that no person would write, each as a function of its size."""

KERNEL = "__global__ void k(float* x) {\n#if __CUDA_ARCH__ >= 900\n  x[0] = 1;\n#endif\n}\n"
ASM = 'asm volatile("cp.async.commit_group;");'
QUERY = "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);"
LAUNCH = "k<<<1, 1>>>(x);"


def each(count, text):
    """A text for each number, which stands for `@`; `$` is the next one."""
    return "".join(text.replace("@", str(i)).replace("$", str(i + 1)) for i in range(count))


def host(body, before=""):
    return f"{before}{KERNEL}void run(float* x, int n) {{ {QUERY}\n{body}\n{LAUNCH} }}\n"


def device(body, before=""):
    return f"{before}__global__ void k(float* x, int n) {{\n{body}\n}}\nvoid run(float* x) {{ k<<<1, 1>>>(x, 1); }}\n"


def guarded(condition, before=""):
    return device(f"#if {condition}\n{ASM}\n#endif", before)


SOURCES = {
    "open braces": lambda n: host("{" * n),
    "closing braces": lambda n: host("}" * n),
    "open brackets": lambda n: host("f(" * n),
    "open angles": lambda n: host("a<" * n, "template <" * n),
    "open launches": lambda n: host("k<<<" * n),
    "open asm": lambda n: device("asm(" * n + ASM),
    "open macro calls": lambda n: host("CHECK(" * n, "#define CHECK(a) a\n"),
    "open comments": lambda n: host("", "# /* " * n + "\n"),
    "open strings": lambda n: host('"' + '\\"' * n),
    "open raw strings": lambda n: host('R"x(' * n),
    "open attributes": lambda n: host("", "[[ " * n + "void f() {}\n"),
    "open namespaces": lambda n: host("", "namespace a {" * n),
    "nested classes": lambda n: "struct A {" * n + host("") + "};" * n,
    "nested blocks": lambda n: host("if (p.major > 7) {" * n + LAUNCH + "}" * n),
    "nested brackets": lambda n: host("if (" + "(" * n + "p.major" + ")" * n + ") return;"),
    "nested lambdas": lambda n: host("[&] {" * n + LAUNCH + "}();" * n),
    "nested loops": lambda n: host("for (;n;) {" * n + LAUNCH + "}" * n),
    "nested arguments": lambda n: guarded("F(" * n + "__CUDA_ARCH__" + ")" * n, "#define F(a) a + a\n"),
    "nested condition": lambda n: guarded("(" * n + "__CUDA_ARCH__" + ")" * n),
    "long condition": lambda n: guarded(each(n, "__CUDA_ARCH__ == @ || ") + "0"),
    "long host condition": lambda n: host("if (" + each(n, "p.major == @ || ") + "n) return;"),
    "long chain of calls": lambda n: host("if (p" + ".get()" * n + ".major) return;"),
    "long line": lambda n: host("int a[] = {" + "1, " * 10 * n + "};"),
    "long word": lambda n: host("a" * 20 * n + " = p.major;", "int " + "B" * 20 * n + ";\n"),
    "long number": lambda n: guarded("__CUDA_ARCH__ > " + "9" * n),
    "long space": lambda n: host(" " * 50 * n + "n = p.major;", "namespace " + " " * 50 * n + "a {}\n"),
    "long comment": lambda n: host("// " + "workaround for CUDA 11.2 " * n),
    "long asm": lambda n: device("asm volatile(" + '"cp.async.commit_group;"\n' * n + ");"),
    "one line of kernels": lambda n: each(n // 4, "__global__ void k@() { if (__CUDA_ARCH__) return; " + ASM + " } "),
    "huge shift": lambda n: (
        guarded(f"__CUDA_ARCH__ << {n}000000000 > 1 << -{n}") + host(f"if (p.major << {n}00) return;")
    ),
    "division by zero": lambda n: guarded(f"{n} / (__CUDA_ARCH__ - 800) % 0") + host("if (1 / p.minor % 0) return;"),
    "recursive macros": lambda n: guarded("A0", each(n, "#define A@ A$ + A0\n")),
    "exponential macros": lambda n: guarded("A0", each(n, "#define A@ A$ + A$\n")) + host("A0;"),
    "exponential macro, often": lambda n: (
        each(40, "#define A@ A$ + A$\n") + each(n // 4, "#if A0 > __CUDA_ARCH__ + @\n#endif\n")
    ),
    "exponential pasting": lambda n: guarded("D(" * 60 + "a" + ")" * 60, "#define C(a) a##a\n#define D(a) C(a)\n"),
    "exponential templates": lambda n: host(
        "f<int>(x);", "template <class T> void f(float* x) { f<P<T, T>>(x); f<Q<T>>(x); " + LAUNCH + " }\n"
    ),
    "chain of macros": lambda n: guarded(f"defined(A{n})", "#define A0\n" + each(n, "#ifdef A@\n#define A$\n#endif\n")),
    "redefined macro": lambda n: each(n, "#undef A\n#define A @\n#if __CUDA_ARCH__ > A\n#endif\n"),
    "host branches": lambda n: host(each(n, "if (p.major * 10 + p.minor == @ && n > @) return;\n")),
    "host variables": lambda n: host(each(n, "int v@ = p.major; if (n == @) v@ = 0;\n")),
    "host ladder": lambda n: host(each(n, "if (p.major == @) " + LAUNCH + " else\n")),
    "host cases": lambda n: host("switch (n * p.major) {" + each(n, "case @: " + LAUNCH + " break;\n") + "}"),
    "launches": lambda n: host((LAUNCH + "\n") * n),
    "device branches": lambda n: device(each(n, "if (n == @) { " + ASM + " }\n")),
    "directives": lambda n: device(each(n, "#if __CUDA_ARCH__ > @\nx[0] = 1;\n#endif\n")),
    "chain of elifs": lambda n: device("#if 0\n" + each(n, "#elif __CUDA_ARCH__ == @\nx[0] = 1;\n") + "#endif"),
    "directives in one expression": lambda n: device(
        "x[0] = 0\n" + each(n, "#if A@ || __CUDA_ARCH__ > 800\n+ 1\n#endif\n") + ";"
    ),
    "unbalanced arms": lambda n: each(n, "#if A@\nvoid f@() {\n#else\nvoid f@(int) {\n#endif\n}\n") + host(""),
    "host call depth": lambda n: host(
        f"f{n}(x);", "void f0(float* x) { " + LAUNCH + " }\n" + each(n, "void f$(float* x) { f@(x); }\n")
    ),
    "device call depth": lambda n: device(
        f"f{n}();", "__device__ void f0() { " + ASM + " }\n" + each(n, "__device__ void f$() { f@(); f@(); }\n")
    ),
    "kernels": lambda n: each(
        n // 4, host("if (p.major < 8) return;").replace("k(", "k@(").replace("k<", "k@<").replace("run", "run@")
    ),
    "files": lambda n: {f"{i}.cu": host(f"if (p.major < 8) return; n = {i};") for i in range(n // 4)},
    "includers": lambda n: (
        {"k.h": KERNEL} | {f"{i}.cu": f'#include "k.h"\nvoid run{i}(float* x) {{ {LAUNCH} }}\n' for i in range(n // 4)}
    ),
    "include cycle": lambda n: (
        {"a.cu": guarded("A0", '#include "0.h"\n')}
        | {
            f"{i}.h": f'#include "{(i + 1) % (n // 4)}.h"\n#if A{i + 1}\n#define A{i} 1\n#endif\n'
            for i in range(n // 4)
        }
    ),
    "quotes in a build file": lambda n: {
        "a.cu": KERNEL,
        "CMakeLists.txt": '# culint: ignore[unknown-arch]\n"' + '\\"' * 10 * n + "\n'" + "\\'" * 10 * n,
    },
}
