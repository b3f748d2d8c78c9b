#include "profile/runtime.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define NATIVE_FRAME_POINTERS "compile with -fno-omit-frame-pointer"
#define NATIVE_CFI "compile with -fasynchronous-unwind-tables, or record with -g"
#define NATIVE_NAMES "install its debug symbols, or record an unstripped build"
#define BY_DWARF "record with --call-graph dwarf"
#define BETTER_PYTHON                                                            \
    "a Python that keeps frame pointers (3.15 or later, or one configured with " \
    "CFLAGS=-fno-omit-frame-pointer)"
#define V8_CFI "V8's code has no CFI, but keeps frame pointers, so record node with -g"
#define FETCH_THE_MAP "if it was written in a container or on another machine, copy it here"

static const struct clf_advice advice[CLF_RUNTIMES] = {
    [CLF_RUNTIME_NATIVE] = {"native", NATIVE_FRAME_POINTERS, BY_DWARF, NATIVE_CFI, NATIVE_NAMES},
    [CLF_RUNTIME_GO] =
        {
            .language = "go",
            .frame_pointers = "Go keeps frame pointers outside its assembly, so if this program "
                              "has C parts, build them with CGO_CFLAGS=\"-O2 -g "
                              "-fno-omit-frame-pointer\"",
            .cfi = "Go writes no .eh_frame, but keeps frame pointers, so record it with -g",
            .names = "build this Go program without -ldflags=-s, and do not strip it",
        },
    [CLF_RUNTIME_RUST] =
        {
            .language = "rust",
            .frame_pointers =
                "build Rust with RUSTFLAGS=\"-C force-frame-pointers=yes\", and any C in it with "
                "CFLAGS=-fno-omit-frame-pointer",
            .other_mode = BY_DWARF,
            .cfi = "build Rust with RUSTFLAGS=\"-C force-unwind-tables=yes\", adding `-C "
                   "panic=unwind` if an older rustc still leaves `main` without CFI, and give any "
                   "assembly in it .cfi directives",
            .names = "install its debug symbols, or build this Rust program with RUSTFLAGS=\"-C "
                     "strip=none\"",
        },
    [CLF_RUNTIME_PYTHON] = {"python", "use " BETTER_PYTHON, BY_DWARF " and without -X perf",
                            NATIVE_CFI, NATIVE_NAMES},
    [CLF_RUNTIME_NODE] = {"node", NATIVE_FRAME_POINTERS, NULL, V8_CFI, NATIVE_NAMES},
    [CLF_RUNTIME_JIT] =
        {
            .language = "jit",
            .frame_pointers = "have the JIT compiler keep frame pointers",
            .cfi = "code made at run time has no CFI, so have its JIT compiler keep frame "
                   "pointers, and "
                   "record with -g",
            .names =
                "have the program list its generated code in that file, as lines of START SIZE "
                "NAME; " FETCH_THE_MAP,
        },
    [CLF_RUNTIME_JAVA_JIT] =
        {
            .language = "java",
            .frame_pointers = "run Java with -XX:+PreserveFramePointer",
            .cfi = "Java's compiled code has no CFI, so run Java with -XX:+PreserveFramePointer, "
                   "and record "
                   "with -g",
            .names = "run Java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
                     "`jcmd PID "
                     "Compiler.perfmap` while it lives, to write that file; " FETCH_THE_MAP,
        },
    [CLF_RUNTIME_NODE_JIT] =
        {
            .language = "node",
            .frame_pointers = "V8 keeps frame pointers, so if node has addons, compile them with "
                              "CXXFLAGS=-fno-omit-frame-pointer",
            .cfi = V8_CFI,
            .names = "run node with --perf-basic-prof, which writes that file; " FETCH_THE_MAP,
        },
    /* These are recognised by their names, so they never lack them. */
    [CLF_RUNTIME_PYTHON_JIT] =
        {
            .language = "python",
            .frame_pointers = "use " BETTER_PYTHON,
            .other_mode = BY_DWARF " and without -X perf",
            .cfi =
                "the trampolines of Python's -X perf have no CFI, so record " BETTER_PYTHON
                " with -g, or run without -X perf and PYTHONPERFSUPPORT to see C functions alone",
        },
};

const struct clf_advice *clf_runtime_advice(enum clf_runtime runtime)
{
    return &advice[runtime];
}

int32_t clf_jit_pid(const char *object)
{
    const char *name = basename(object);
    if (fnmatch("/tmp/perf-[0-9]*.map", object, FNM_PATHNAME) != 0 &&
        fnmatch("jitted-[0-9]*-[0-9]*.so", name, 0) != 0)
        return 0;
    long pid = strtol(strchr(name, '-') + 1, NULL, 10);
    return pid <= INT32_MAX ? (int32_t)pid : 0;
}

bool clf_is_jitdump(const char *path)
{
    return fnmatch("jit-[0-9]*.dump", basename(path), 0) == 0;
}

static struct clf_jit *find(const struct clf_jits *jits, int32_t pid)
{
    /* The latest process is the likeliest. */
    for (size_t i = jits->count; i > 0; i--)
        if (jits->items[i - 1].pid == pid)
            return &jits->items[i - 1];
    return NULL;
}

struct clf_jit *clf_jits_get(struct clf_jits *jits, int32_t pid)
{
    struct clf_jit *jit = find(jits, pid);
    if (jit)
        return jit;
    jits->items = clf_grow(jits->items, jits->count, sizeof *jits->items);
    jits->items[jits->count] = (struct clf_jit){.pid = pid, .runtime = CLF_RUNTIME_JIT};
    return &jits->items[jits->count++];
}

enum clf_runtime clf_jit_runtime(const struct clf_jits *jits, const char *object,
                                 const char *symbol)
{
    /* That a process holds Python proves nothing: its modules have JIT compilers of their own. */
    if (symbol && strncmp(symbol, "py::", 4) == 0)
        return CLF_RUNTIME_PYTHON_JIT;
    const struct clf_jit *jit = find(jits, clf_jit_pid(object));
    return jit ? jit->runtime : CLF_RUNTIME_JIT;
}

const char *clf_jit_names_advice(const struct clf_jits *jits, const char *object)
{
    const struct clf_jit *jit = find(jits, clf_jit_pid(object));
    if (jit && jit->has_jitdump)
        return "the process wrote a jitdump file, so record with `perf record -k mono -g "
               "--user-callchains -o perf.data`, and "
               "read what `perf inject --jit -i perf.data -o jitted.data` makes of that";
    return clf_runtime_advice(jit ? jit->runtime : CLF_RUNTIME_JIT)->names;
}
