#include "check/remedy.h"

#include "base/memory.h"
#include "check/context_remedy.h"
#include "symbols/runtime.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    LARGEST_COPY = 65528
};

#define END_THE_STACK                                                                             \
    "Start each fiber from a root function that has `.cfi_undefined` for its return address and " \
    "zeroes the frame pointer before its first call, or use a fiber library that does."

struct clf_cause clf_cause_of(enum clf_finding finding)
{
    if (clf_is_unterminated(finding))
        return (struct clf_cause){"unterminated_fiber_stack", "unterminated fiber stack"};
    switch (finding) {
    case CLF_NO_CFI:
    case CLF_ROOT_WITHOUT_CFI:
    case CLF_GO_ROOT_WITHOUT_CFI:
    case CLF_UNINDEXED_CFI:
    case CLF_STALE_ASSEMBLY_CFI:
    case CLF_PUSH_WITHOUT_CFI:
    case CLF_STUB_WITHOUT_CFI:
    case CLF_VDSO_UNAVAILABLE:
    case CLF_LOST_IN_THROW:
        return (struct clf_cause){"no_cfi", "no CFI"};
    case CLF_NO_FRAME_POINTERS:
    case CLF_UNSEEN_CALLER:
    case CLF_OVERWRITTEN_FP:
    case CLF_GO_ASSEMBLY:
        return (struct clf_cause){"no_frame_pointers", "no frame pointers"};
    case CLF_COPY_TOO_SMALL:
    case CLF_COPY_STOPS_AT_HOLE:
        return (struct clf_cause){"stack_copy_too_small", "stack copy too small"};
    case CLF_DEPTH_LIMIT:
        return (struct clf_cause){"depth_limit", "depth limit"};
    case CLF_COMPILER_EPILOGUE:
        return (struct clf_cause){"compiler_epilogue", "compiler's epilogue CFI"};
    default:
        return (struct clf_cause){"unexplained", "unexplained"};
    }
}

static char *restore_object(const struct clf_origin *origin)
{
    return clf_format("%s cannot be examined: %s. Put the recorded build back, or record again.",
                      origin->path, origin->problem);
}

/* Makes a sentence of a clause of advice and its alternative, which may be NULL. */
static char *sentence(const char *preamble, const char *clause, const char *alternative)
{
    return clf_format("%s%c%s%s%s.", preamble, toupper((unsigned char)clause[0]), clause + 1,
                      alternative ? ", or " : "", alternative ? alternative : "");
}

static char *add_cfi(enum clf_runtime runtime)
{
    if (runtime == CLF_RUNTIME_NATIVE || runtime == CLF_RUNTIME_PYTHON)
        return clf_format(".eh_frame does not cover this code. Give assembly its .cfi directives, "
                          "and compile with -fasynchronous-unwind-tables.");
    char *advice = sentence("", clf_runtime_advice(runtime)->cfi, NULL);
    char *text = clf_format("%s%s", advice,
                            runtime == CLF_RUNTIME_RUST ? "" : " Here, -g is --call-graph fp.");
    free(advice);
    return text;
}

char *clf_names_remedy(const struct clf_origin *origin, const struct clf_jits *jits)
{
    if (origin->problem)
        return restore_object(origin);
    return sentence("", clf_names_advice(origin->path, origin->object, jits), NULL);
}

static char *larger_copy(uint32_t copy_size, uint64_t bytes_wanted)
{
    if (bytes_wanted > LARGEST_COPY || copy_size >= LARGEST_COPY)
        return clf_format("The stack is deeper than the %d bytes that perf can copy. Move large "
                          "locals off the stack, or record with frame pointers (-g).",
                          LARGEST_COPY);
    /* The frames above the one that was cut need room too. */
    uint64_t size = 2 * (uint64_t)copy_size;
    while (size && size < bytes_wanted + 4096)
        size *= 2;
    if (size > LARGEST_COPY)
        size = LARGEST_COPY;
    return clf_format("perf copied %" PRIu32 " bytes of stack and needed at least %" PRIu64
                      ". Try `--call-graph dwarf,%" PRIu64 "` (here, --stack-size %" PRIu64 ").",
                      copy_size, bytes_wanted, size, size);
}

static char *add_frame_pointers(const struct clf_origin *origin,
                                struct clf_circumstances circumstances, const char *preamble)
{
    enum clf_runtime runtime = circumstances.runtime;
    const struct clf_advice *advice = clf_runtime_advice(runtime);
    bool offers_dwarf = !circumstances.runs_generated_code;
    if (runtime != CLF_RUNTIME_NATIVE && runtime != CLF_RUNTIME_NODE)
        return sentence(preamble, advice->frame_pointers,
                        offers_dwarf || runtime != CLF_RUNTIME_RUST ? advice->other_mode : NULL);
    const char *end =
        offers_dwarf && advice->other_mode ? ", or record with `--call-graph dwarf`." : ".";
    if (origin->static_program)
        return clf_format("%s%s is linked statically, so its C library needs frame pointers too. "
                          "Compile with -fno-omit-frame-pointer and link dynamically%s",
                          preamble, origin->path, end);
    if (origin->system)
        return clf_format("%sInstall a build of %s that keeps frame pointers%s", preamble,
                          origin->path, end);
    return clf_format("%sCompile %s with -fno-omit-frame-pointer%s", preamble, origin->path, end);
}

static char *avoid_epilogue(const struct clf_origin *origin, enum clf_runtime runtime)
{
    const char *fault = "The compiler's CFI still points at a frame pointer that has been popped, "
                        "outside perf's copy of the stack.";
    if (origin->system)
        return clf_format("%s `clearfiber report` unwinds these stacks.", fault);
    return clf_format(
        "%s Record with frame pointers (-g), or compile with %s for DWARF recordings.", fault,
        runtime == CLF_RUNTIME_RUST ? "-C force-frame-pointers=no" : "-fomit-frame-pointer");
}

static const char *fixed_remedy(enum clf_finding finding)
{
    switch (finding) {
    case CLF_FRAMES_BEYOND_ROOT:
        return "The walk goes on past this root. Zero the frame pointer before the root's first "
               "call, and give its return address `.cfi_undefined`.";
    case CLF_UNMARKED_ROOT:
        return "This code starts a stack, but its CFI does not end the stack. " END_THE_STACK;
    case CLF_ROOT_WITHOUT_CFI:
        return "No frame is lost. This root zeroes the frame pointer, which ends a -g walk, but it "
               "has no CFI to end a DWARF one, so an unwinder must guess. Put it between "
               "`.cfi_startproc` and `.cfi_endproc`, and give its return address `.cfi_undefined`.";
    case CLF_OVERWRITTEN_FP:
        return "This code saves the frame pointer and then overwrites it, which hides its callers. "
               "In assembly, leave that register alone or make a frame record; otherwise compile "
               "with -fno-omit-frame-pointer.";
    case CLF_GO_ROOT_WITHOUT_CFI:
        return "This is Go's root, but it has no CFI to say so, and perf's unwinder guesses past "
               "it. Record with frame pointers (-g), or with `clearfiber record`.";
    case CLF_BEYOND_GO_ROOT:
        return "Every real frame is here, but this Go leaves a stale frame pointer in a new "
               "thread. A newer Go zeroes it.";
    case CLF_GO_ASSEMBLY:
        return "Assembly in Go's runtime or library had reused the frame pointer here. Only "
               "another version of Go can mend that.";
    case CLF_PLANTED_RETURN:
        return "This return address follows no call: it was planted on a new stack, and nothing "
               "ends the stack there. " END_THE_STACK;
    case CLF_NO_RETURN_ADDRESS:
        return "This function was entered without a return address. " END_THE_STACK;
    case CLF_STALE_ASSEMBLY_CFI:
        return "This assembly restores the frame pointer without telling the CFI. Follow each pop "
               "with `.cfi_restore`.";
    case CLF_UNINDEXED_CFI:
        return "This object has CFI but no .eh_frame_hdr, through which perf finds it. Link with "
               "-Wl,--eh-frame-hdr, which gcc leaves out under -static.";
    case CLF_PUSH_WITHOUT_CFI:
        return "This assembly pushes a register without telling the CFI. Follow each push with "
               "`.cfi_adjust_cfa_offset`.";
    case CLF_NOTHING_COPIED:
        return "perf printed no stack, as it does when the kernel could copy none: the stack "
               "pointer had moved to a page that was never touched, or was swapped out.";
    case CLF_LOST_AFTER_SIGNAL:
        return "The walk stops at the code that a signal interrupted. If the handler runs on an "
               "alternate stack (SA_ONSTACK), perf copies only that one: record with frame "
               "pointers (-g).";
    case CLF_LOST_IN_THROW:
        return "In the last steps of a throw, libgcc overwrites the way to its callers, so any "
               "frames beyond this one may be false. Nothing can mend that.";
    case CLF_STUB_WITHOUT_CFI:
        return "The toolchain gave no CFI to this start-up code or PLT stub. Compiling with "
               "-fno-plt avoids the stubs.";
    case CLF_VDSO_UNAVAILABLE:
        return "perf reads the vDSO's CFI from its build-id cache, which lacks this one. Record "
               "without -N, or bring the cache along with `perf archive`.";
    case CLF_COPY_STOPS_AT_HOLE:
        return "The kernel's copy stopped at a stack page that was never touched, so a larger copy "
               "alone will not help. Shrink or initialise this function's large locals, compile "
               "with -fstack-clash-protection, or record with frame pointers (-g).";
    case CLF_LOST_AFTER_EXEC:
        return "The CFI here shows no fault, but a recorded process called exec, after which perf "
               "6.1 can lose its libraries' CFI. Record the program without a wrapper such as sh "
               "or env, or attach with -p.";
    default:
        return "The code and CFI here show no cause. If this function does start its stack, name "
               "it with --root.";
    }
}

char *clf_remedy(const struct clf_diagnosis *diagnosis, const struct clf_profile *profile,
                 struct clf_circumstances circumstances)
{
    enum clf_runtime runtime = circumstances.runtime;
    if (diagnosis->finding == CLF_NOTHING_COPIED)
        return clf_format("%s", fixed_remedy(diagnosis->finding));
    if (!diagnosis->origin)
        return clf_format("perf found no code at the sampled address, or printed no stack. The "
                          "records that map the code may have been lost.");
    char *by_context_library = clf_context_remedy(diagnosis);
    if (by_context_library)
        return by_context_library;
    if (clf_is_c_library_cfi(diagnosis))
        return clf_format("The C library's assembly has no CFI here, or wrong CFI. Only another "
                          "build of %s can mend that.",
                          diagnosis->origin->path);
    switch (diagnosis->finding) {
    case CLF_NO_CFI:
        return add_cfi(runtime);
    case CLF_NO_FRAME_POINTERS:
        return add_frame_pointers(diagnosis->origin, circumstances, "");
    case CLF_UNSEEN_CALLER:
        return add_frame_pointers(diagnosis->origin, circumstances,
                                  "This function had no frame of its own, and a caller that the "
                                  "walk cannot show had reused the frame pointer. ");
    case CLF_COMPILER_EPILOGUE:
        return avoid_epilogue(diagnosis->origin, runtime);
    case CLF_COPY_TOO_SMALL:
        return larger_copy(profile->copy_size, circumstances.bytes_wanted);
    case CLF_DEPTH_LIMIT:
        return clf_format("perf stops at %" PRIu32 " frames. Raise the sysctl "
                          "kernel.perf_event_max_stack, and any limit given to perf itself.",
                          profile->max_depth);
    case CLF_OBJECT_UNREADABLE:
        return restore_object(diagnosis->origin);
    default:
        return clf_format("%s", fixed_remedy(diagnosis->finding));
    }
}
