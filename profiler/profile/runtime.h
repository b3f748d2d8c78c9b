/* What made a piece of code, and that maker's own way to keep stacks and names. A gcc flag is of no
 * help to the user of Rust or Java, so `check` and `report` both take their advice from here. */
#ifndef CLF_PROFILE_RUNTIME_H
#define CLF_PROFILE_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum clf_runtime {
    CLF_RUNTIME_NATIVE, /* C, C++, assembly, and any object that shows no other maker */
    CLF_RUNTIME_GO,
    CLF_RUNTIME_RUST,
    CLF_RUNTIME_PYTHON,     /* the interpreter */
    CLF_RUNTIME_NODE,       /* node's own object, which holds V8's builtins beside C++ */
    CLF_RUNTIME_JIT,        /* from here on, code made at run time; this one by an unknown maker */
    CLF_RUNTIME_JAVA_JIT,   /* by HotSpot */
    CLF_RUNTIME_NODE_JIT,   /* by node's V8 */
    CLF_RUNTIME_PYTHON_JIT, /* the trampolines of `-X perf` */
    CLF_RUNTIMES
};

/* A process that made code at run time. */
struct clf_jit {
    int32_t pid;
    enum clf_runtime runtime; /* by the objects that it had mapped */
    bool has_jitdump;         /* it mapped a jit-PID.dump, which is how perf is told of one */
};

struct clf_jits {
    struct clf_jit *items;
    size_t count;
};

/* Each piece of advice is a clause, without a capital or a full stop. */
struct clf_advice {
    const char *language;       /* as JSON gives it */
    const char *frame_pointers; /* for a frame-pointer walk that such code breaks */
    const char *other_mode;     /* what to do instead of that, or NULL if DWARF mode fails too */
    const char *cfi;            /* for a DWARF walk that finds no CFI in it */
    const char *names;          /* for frames that have none */
};

const struct clf_advice *clf_runtime_advice(enum clf_runtime runtime);

static inline bool clf_runtime_is_jit(enum clf_runtime runtime)
{
    return runtime >= CLF_RUNTIME_JIT;
}

/* The process whose generated code `object` stands for, or 0 if it is an ordinary file. Such an
 * object is /tmp/perf-PID.map, or a jitted-PID-N.so from `perf inject --jit`. */
int32_t clf_jit_pid(const char *object);

bool clf_is_jitdump(const char *path);

/* Finds the process's entry, or adds one of an unknown maker. */
struct clf_jit *clf_jits_get(struct clf_jits *jits, int32_t pid);

/* The maker of one frame of generated code. `symbol` may be NULL. */
enum clf_runtime clf_jit_runtime(const struct clf_jits *jits, const char *object,
                                 const char *symbol);

/* Advice for the nameless frames of an object of generated code. */
const char *clf_jit_names_advice(const struct clf_jits *jits, const char *object);

#endif
