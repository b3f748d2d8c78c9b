/* The single-step proof of the stack promise.
 *
 *     trace.c     steps a subject's threads, serves their requests and sends signals
 *     progress.c  tells a stuck subject from a slow one
 *     shadow.c    what each stack holds, known from the calls and returns stepped over
 *     walk.c      what a frame-pointer walk and libunwind say that it holds
 *     judge.c     compares the two
 *     coverage.c  which instructions of the assembly no subject reached
 *     signing.c   lets libunwind read code that signs its return addresses
 *     image.c     the subject's memory, objects and symbols
 *
 * This header has what they share: the settings and the results. */
#ifndef CLF_PROOF_H
#define CLF_PROOF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SWITCHES_MAX 2
#define ROOTS_MAX 4
#define FRAMES_MAX 64

extern struct settings {
    const char *switches[SWITCHES_MAX];
    size_t switch_count;
    const char *saver;     /* a function to whose callers a switch may come back, again and again */
    bool switch_is_called; /* ours is jumped to, and comes back after the jump */
    const char *roots[ROOTS_MAX]; /* a new stack's frames, outermost first */
    size_t root_count;
    bool frame_pointers, signals;
    unsigned long max_steps, max_cpu_seconds; /* see progress.h */
} settings;

bool names_a_switch(const char *name);

extern struct counts {
    unsigned long stepped, checked, in_assembly, exempt, switches, stacks, checkpoints, signals;
    unsigned long longest_scene; /* the most steps that one thread took in one scene */
} counts;

#define FAULTS(X)                                                                               \
    X(DATA_IN_FP, "data-in-fp", "the root's frame pointer leads into data")                     \
    X(CODE_IN_FP, "code-in-fp", "the root's frame pointer leads into code")                     \
    X(FP_WRONG, "fp-wrong", "the frame-pointer walk finds other frames than the stack has")     \
    X(NO_CFI, "no-cfi", "a frame has no CFI")                                                   \
    X(PAST_ROOT, "past-root", "the CFI does not end the stack at its root")                     \
    X(OUTSIDE_COPY, "outside-copy", "the CFI needs memory that perf does not copy")             \
    X(CFI_WRONG, "cfi-wrong", "the CFI walk finds other frames than the stack has")             \
    X(KEPT_LOST, "kept-lost", "the switch's CFI loses a register that an outer frame may need") \
    X(SIGNAL_WRONG, "signal-wrong", "a signal handler finds other frames than the stack has")   \
    X(LANDING, "landing", "control came back to somewhere other than where it left")            \
    X(CHECKPOINT, "checkpoint", "the stack is not the one that the subject named")              \
    X(UNREACHED, "unreached", "an instruction of the assembly never ran")

enum fault {
#define X(id, name, meaning) FAULT_##id,
    FAULTS(X)
#undef X
    FAULT_NONE
};

/* Counts a fault. For the first few of a kind, prints it and returns true to ask for details. */
bool fault_report(enum fault fault, const char *where);

/* The proof could not be carried out: exits with status 2. */
__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);

/* Like reallocarray, but dies. */
void *resize(void *memory, size_t count, size_t size);

/* Runs one subject to its end, which must be a clean exit. */
void trace(const char *program);

#endif
