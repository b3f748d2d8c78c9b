/* The model that every reader fills: distinct frames, and distinct stacks with their weights.
 * Memory use grows with the number of distinct stacks, not of samples, unless it is asked to log
 * their times. A zeroed profile is empty.
 * Its strings come from untrusted input. All are interned, so equal strings are equal pointers. */
#ifndef CLF_PROFILE_PROFILE_H
#define CLF_PROFILE_PROFILE_H

#include "base/intern.h"
#include "profile/runtime.h"
#include "profile/sources.h"

#include <stdbool.h>

/* The most frames in one stack. A perf sample cannot hold more. */
#define CLF_STACK_DEPTH_MAX 65536

/* The object of the kernel's own frames. For a module it is the path, or the name in brackets. */
#define CLF_KERNEL "[kernel.kallsyms]"

/* A frame's `defined_in` if its function's name holds in the whole object. */
#define CLF_WHOLE_OBJECT ""

/* The comment in a pprof file whose namesakes already have names of their own. pprof does not show
 * a comment that begins with #. */
#define CLF_PPROF_DISTINCT_NAMES "# No two functions have one name."

#define CLF_FIBER_ROOT "clf_fiber_root"
/* A labelled fiber has one more frame beyond that root, named by this prefix and the label. */
#define CLF_LABEL_PREFIX "fiber:"

enum clf_mode {
    CLF_MODE_FP,
    CLF_MODE_DWARF,
    CLF_MODE_COUNT,
};

struct clf_frame {
    /* NULL if the address lies in no known mapping. Code made at run time has /tmp/perf-PID.map. */
    const char *object;
    const char *build_id; /* in hex, if the input gives one */
    const char *symbol;   /* NULL if nameless; demangled */
    const char *file;     /* of the line, or NULL */
    /* The source file that defines a static function, and CLF_WHOLE_OBJECT for any other; or NULL
     * if that is unknown. */
    const char *defined_in;
    /* An offset into the object's file; or a plain address without one, in the kernel, and in code
     * made at run time. For a caller it is the return address minus one, which lies inside the
     * call. */
    uint64_t offset;
    uint64_t function_offset; /* where its function begins, if only that identifies it; or 0 */
    uint32_t line;            /* or 0. For a caller, the line of the call */
    bool is_caller;
    bool is_kernel;
    bool is_inlined; /* into the next frame outward */
};

/* What the kernel was doing for a sample, where that leaves no user stack to walk. */
enum clf_phase {
    CLF_PHASE_RUNNING,
    CLF_PHASE_EXEC,
    CLF_PHASE_EXIT,
};

/* Whether a DWARF unwinder wanted memory above the sample's copy of the stack. */
enum clf_overrun {
    CLF_OVERRUN_NONE,
    CLF_OVERRUN_FULL_COPY, /* the copy had the full size asked for */
    CLF_OVERRUN_HOLE,      /* it stopped at an untouched page, and the stack goes on above */
    CLF_OVERRUN_TOP,       /* it stopped at the top of the stack */
};

/* Whether a stack reaches its root and, if not, why. */
enum clf_stack_verdict {
    CLF_STACK_UNJUDGED, /* the input cannot tell: text, no call graph, or its objects are absent */
    CLF_STACK_GAPPED,   /* it reaches its root, but a frame pointer may have passed over a caller */
    CLF_STACK_WHOLE,
    CLF_CUT_STACK_COPY, /* from here on, each is a reason why a stack is cut */
    CLF_CUT_DEPTH_LIMIT,
    CLF_CUT_NO_FRAME_POINTERS,
    CLF_CUT_NO_CFI,
    CLF_CUT_NO_OBJECT,
    CLF_CUT_NO_VDSO,
    CLF_CUT_NO_USER_STACK, /* the kernel copied none, as during exec or exit */
    CLF_CUT_OTHER_STACK,   /* it goes on in a stack that was not copied, as after sigaltstack */
    CLF_CUT_BAD_ROOT,      /* the walk left the code: an unterminated fiber stack, or wrong CFI */
    CLF_CUT_IN_THROW,      /* an exception's unwinder had overwritten the way to its caller */
    CLF_STACK_VERDICTS
};

/* The evidence that a frame is a root: the outermost frame of a thread's or a fiber's stack. */
enum clf_root {
    CLF_ROOT_NONE,
    CLF_ROOT_THREAD,    /* the C library or the loader starts a thread there */
    CLF_ROOT_FIBER,     /* it is CLF_FIBER_ROOT */
    CLF_ROOT_CFI,       /* its CFI gives it no return address */
    CLF_ROOT_GO,        /* Go's table of functions says so */
    CLF_ROOT_ZEROED_FP, /* an entry stub that zeroes the frame pointer */
    CLF_ROOT_BASE,      /* nothing calls it, and no sample has a frame beyond it */
    CLF_ROOT_NAMED,     /* by --root */
    CLF_ROOT_KINDS
};

struct clf_stack {
    const uint32_t *frames;        /* the user frames, leaf first */
    const uint32_t *kernel_frames; /* likewise; NULL if they were only counted */
    uint32_t depth;
    uint32_t kernel_depth;
    uint32_t event;  /* from clf_profile_add_event, if the profile has any */
    uint32_t thread; /* from clf_profile_add_thread, or 0 if the input has none */
    enum clf_stack_verdict verdict;
    enum clf_root root;  /* that our unwinder found it to end in */
    uint32_t root_frame; /* if so: the last frame, or the one before a label */
    enum clf_phase phase;
    enum clf_overrun overrun;
    uint64_t bytes_wanted; /* with a short copy: the farthest read, from the stack pointer */
    uint64_t samples;
    uint64_t period; /* their sum, in the event's unit */
    double squares;  /* the sum of the periods' squares, which the profile computes */
    /* Read only as a sample is added: clf_time_mark of its time, or 0 if the input has none. */
    uint64_t time_mark;
};

/* A sample in the log of times. Its event and thread are its stack's. */
struct clf_timed_sample {
    uint64_t time; /* in nanoseconds after the first sample of its input, as --time counts */
    uint64_t period;
    uint32_t stack;
};

#define CLF_BATCH_SIZE 32

/* Stacks that wait to be added to a profile together. A zeroed batch is empty. */
struct clf_stack_batch {
    struct clf_stack stacks[CLF_BATCH_SIZE];
    struct clf_intern_entry keys[CLF_BATCH_SIZE];
    size_t count;
    uint32_t *words; /* the memory of the keys */
    size_t words_used, words_size;
};

/* Whether an event's numbers of samples are real, and so tell how exact its weights are. */
enum clf_counts {
    CLF_COUNTS_KNOWN,
    CLF_COUNTS_ASSUMED, /* the input does not say whether its numbers are counts or weights */
    CLF_COUNTS_ABSENT,
};

struct clf_event {
    const char *name;
    const char *unit;         /* of a period, such as "nanoseconds" or "cycles" */
    uint64_t samples, period; /* clf_profile_add_stack sums these */
    enum clf_counts counts;
    uint32_t sum; /* the event that adds this to its like on other kinds of core, plus one; or 0 */
};

struct clf_thread {
    const char *name;  /* or NULL */
    const char *label; /* a fiber's, or NULL */
    int32_t pid, tid;  /* -1 if unknown */
};

struct clf_build_id {
    const char *object;
    const char *hex;
};

/* An object whose frames could not be named. */
struct clf_symbol_gap {
    const char *object;
    const char *problem;
    const char *looked_in; /* paths, each ended by a newline */
    const char *advice;    /* a static clause, or NULL */
};

/* A name of generated code that the recording holds, so that it needs no perf map file. */
struct clf_kept_name {
    int32_t pid;
    uint64_t address;
    const char *name;
};

struct clf_expansion {
    uint32_t first, count; /* in `expanded`; count is 0 for a frame with no expansion */
};

struct clf_profile {
    enum clf_mode mode;
    char architecture[32]; /* as uname spells it; empty if not recorded */
    uint32_t copy_size;    /* bytes of stack that a DWARF sample asked for */
    uint32_t max_depth;
    uint64_t lost;      /* samples */
    uint64_t throttled; /* times that the kernel held sampling back */
    uint64_t execs;
    bool is_unwound_by_perf;     /* and so may hold junk beyond a stack's last real frame */
    bool is_unwound_by_recorder; /* by `clearfiber record`, which kept no copies of stacks */
    bool is_from_process;        /* gathered by our sampler or wait profiler, and not by perf */

    /* These tell whether the running kernel is the recorded one. Each is NULL or 0 if unknown. */
    const char *kernel_release;
    const char *kernel_anchor; /* a symbol, such as _text */
    uint64_t kernel_anchor_address;

    int64_t written_at;  /* the input file's modification time, in nanoseconds; or 0 */
    const char *partial; /* why and where an input ended early, or NULL */

    struct clf_event *events;
    size_t event_count;
    struct clf_build_id *build_ids;
    size_t build_id_count;
    struct clf_stack *stacks;
    size_t stack_count;
    struct clf_symbol_gap *gaps;
    size_t gap_count;
    struct clf_jits jits;
    struct clf_kept_name *kept_names;
    size_t kept_name_count;
    /* Of the samples cut for lack of frame pointers or CFI, how many end in each runtime's code. */
    uint64_t cut_in[CLF_STACK_VERDICTS][CLF_RUNTIMES];
    struct clf_expansion *expansions; /* for the first `expansion_count` frames */
    size_t expansion_count;
    uint32_t *expanded;
    size_t expanded_count;

    /* Each of these two is filled only if its flag is set before the inputs are read. */
    bool logs_times, notes_sources;
    struct clf_timed_sample *log; /* in no particular order */
    size_t log_count;
    uint64_t log_from, log_until; /* the range of time that the inputs were read for */
    struct clf_sources sources;

    struct clf_intern strings;
    struct clf_intern frames;
    struct clf_intern threads;
    struct clf_intern warnings; /* strings, each once */
    struct clf_intern stack_keys;
    uint32_t *scratch;
    size_t scratch_size;
};

const char *clf_mode_name(enum clf_mode mode);

/* The evidence as a word for JSON, such as "zeroed_frame_pointer", and as a phrase. */
const char *clf_root_code(enum clf_root root);
const char *clf_root_reason(enum clf_root root);

static inline bool clf_stack_is_cut(const struct clf_stack *stack)
{
    return stack->verdict > CLF_STACK_WHOLE;
}

/* A sample may be stamped a little before the input's first, and then counts as simultaneous. */
static inline uint64_t clf_time_since(uint64_t first, uint64_t time)
{
    return time > first ? time - first : 0;
}

/* `perf record --off-cpu` sums some sleeps, and gives each sum a false time close to 2^64. */
static inline uint64_t clf_time_mark(uint64_t first, uint64_t time)
{
    return time > INT64_MAX ? 0 : clf_time_since(first, time) + 1;
}

/* NULL gives NULL. */
const char *clf_profile_string(struct clf_profile *profile, const char *text);

/* These copy what they are given, and return the same number for the same thing. */
uint32_t clf_profile_add_frame(struct clf_profile *profile, const struct clf_frame *frame);
uint32_t clf_profile_add_thread(struct clf_profile *profile, const struct clf_thread *thread);
uint32_t clf_profile_add_event(struct clf_profile *profile, const char *name, const char *unit);
uint32_t clf_profile_add_stack(struct clf_profile *profile, const struct clf_stack *stack);
void clf_profile_add_build_id(struct clf_profile *profile, const char *object, const char *hex);
void clf_profile_add_gap(struct clf_profile *profile, const struct clf_symbol_gap *gap);

/* As clf_profile_add_frame, for strings that suit clf_intern_again. `memo` may be NULL. */
uint32_t clf_profile_add_frame_again(struct clf_profile *profile, struct clf_string_memo *memo,
                                     const struct clf_frame *frame);

/* Adds to the weight of a stack, and of its event. Sums stop at INT64_MAX, with a warning. */
void clf_profile_add_weight(struct clf_profile *profile, uint32_t stack, uint64_t samples,
                            uint64_t period);

/* As clf_profile_add_stack, but faster among many distinct stacks, since it looks several up at
 * once. The profile lacks the last few until the batch is ended, which also frees it. */
void clf_profile_batch_stack(struct clf_profile *profile, struct clf_stack_batch *batch,
                             const struct clf_stack *stack);
void clf_profile_end_batch(struct clf_profile *profile, struct clf_stack_batch *batch);

/* Records the named frames at a nameless frame's address: any inlined functions, innermost first,
 * and then the function that holds them. This is the frame's expansion. */
void clf_profile_set_expansion(struct clf_profile *profile, uint32_t frame, const uint32_t *named,
                               uint32_t count);

/* Returns the expansion of *frame, innermost first; or just *frame if it has none. */
const uint32_t *clf_profile_expand(const struct clf_profile *profile, const uint32_t *frame,
                                   uint32_t *count);

/* Gives each stack the label that its outermost frames name. Call it once the frames have their
 * names, and add no stack afterwards. */
void clf_profile_adopt_labels(struct clf_profile *profile);

/* Gives each thread its last name, in the stacks from number `first` on. Those must be of one
 * input, since another's ids may belong to other threads. */
void clf_profile_settle_thread_names(struct clf_profile *profile, size_t first);

void clf_profile_warn(struct clf_profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The sentence names the input, and the offset or line. Only the first sentence is kept. */
void clf_profile_mark_partial(struct clf_profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

const struct clf_frame *clf_profile_frame(const struct clf_profile *profile, uint32_t number);
const struct clf_thread *clf_profile_thread(const struct clf_profile *profile, uint32_t number);

/* The name that a renamed thread had in these samples, or NULL. */
const char *clf_profile_former_name(const struct clf_profile *profile, uint32_t thread);

/* Returns the build-id recorded for `object`, or NULL. */
const char *clf_profile_build_id(const struct clf_profile *profile, const char *object);

void clf_profile_deinit(struct clf_profile *profile);

#endif
