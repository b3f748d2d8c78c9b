/* Judges the stacks that perf printed. The classifier says what each frame is; this file adds what
 * is known of perf's own failures.
 *
 * A walk that has gone wrong can go on to produce anything, real code addresses included. So a
 * stack is read from the leaf outward, and the first doubtful step takes the blame.
 *
 * One unterminated stack fails the whole check, so that finding needs a walk whose every step is
 * certain, or a last frame that is known by its code. A first pass looks for such walks. A second
 * gives the same finding to less certain stacks that end at the same frame. */
#include "check/diagnose.h"

#include "base/memory.h"
#include "symbols/contexts.h"

#include <stdlib.h>
#include <string.h>

struct judge {
    const struct clf_evidence *evidence;
    const struct clf_profile *profile;
    enum clf_finding *bad_roots; /* for each frame; CLF_COMPLETE unless established */
    /* The object most often seen to break a frame-pointer walk. It is blamed when the faulty caller
     * is missing from a stack. */
    const struct clf_origin *likely_culprit;
};

struct walk {
    const struct judge *judge;
    const struct clf_stack *stack;
    uint32_t good; /* how many frames, from the leaf, are code that could have been called */
};

static const struct clf_site *site_at(const struct walk *walk, uint32_t index)
{
    return &walk->judge->evidence->sites[walk->stack->frames[index]];
}

static struct clf_diagnosis blame(enum clf_finding finding, const struct clf_site *site)
{
    return (struct clf_diagnosis){finding, site, site->origin};
}

static bool is_planted(const struct walk *walk, uint32_t index)
{
    return index > 0 &&
           clf_lacks_call(site_at(walk, index)->traits, site_at(walk, index - 1)->traits);
}

static struct walk begin_walk(const struct judge *judge, const struct clf_stack *stack)
{
    struct walk walk = {judge, stack, 0};
    while (walk.good < stack->depth && clf_site_is_code(site_at(&walk, walk.good))) {
        uint32_t index = walk.good++;
        const struct clf_site *site = site_at(&walk, index);
        if (clf_site_has_no_caller(site) || is_planted(&walk, index) || site->traits & CLF_LANDING)
            break;
    }
    return walk;
}

/* perf 6.1 keeps a process's old mappings across exec, and may then seek a library's CFI at its
 * old address and guess instead. The first exec is that of the recorded command itself. */
static bool may_be_mismapped(const struct clf_profile *profile, const struct clf_site *site)
{
    return profile->mode == CLF_MODE_DWARF && profile->execs > 1 &&
           strstr(basename(site->origin->path), ".so");
}

/* A new thread begins in clone with its parent's frame pointer, whose frames may be gone. */
static bool may_have_parents_frame(const struct clf_site *site)
{
    return site->origin->c_library && !site->frame->is_caller && site->traits & CLF_IN_CLONE;
}

static bool has_record(const struct clf_site *site)
{
    return !(site->traits & (CLF_NO_RECORD | CLF_UNREADABLE));
}

/* Boost.Context and ucontext plant these addresses only at the base of a stack. On aarch64, Boost's
 * can be a true root. */
static bool starts_known_context(const struct walk *walk, uint32_t index)
{
    const struct clf_site *site = site_at(walk, index);
    return site->root == CLF_ROOT_NONE && is_planted(walk, index) &&
           (clf_is_fcontext_start(site->segment, site->address) ||
            clf_is_ucontext_start(site->segment, site->address));
}

/* Whether the step from this frame to its caller is right, given that the frame is. */
static bool steps_surely(const struct walk *walk, uint32_t index)
{
    const struct clf_site *site = site_at(walk, index);
    if (site->traits & (CLF_EPILOGUE | CLF_SIGNAL) || may_be_mismapped(walk->judge->profile, site))
        return false;
    if (walk->judge->profile->mode == CLF_MODE_DWARF)
        return site->traits & CLF_EH_FRAME && !(site->traits & CLF_UNDECLARED_PUSH) &&
               !site->origin->cfi_unindexed;
    if (may_have_parents_frame(site))
        return false;
    if (has_record(site))
        return true;
    if (index > 0 || site->cfi.fp_use != CLF_FP_INHERITED || walk->good < 2)
        return false;
    /* After a frameless leaf comes its caller's caller, provided that the frame pointer held a
     * frame record. We trust that it did if the call instructions link the two frames, if it led
     * to the start of a context, or if it led to a real call and then a second record. */
    const struct clf_site *next = site_at(walk, 1);
    return clf_site_leads_to(next, site) || starts_known_context(walk, 1) ||
           (walk->good > 2 && !(next->traits & CLF_PLANTED) && has_record(next));
}

static bool first_steps_are_sure(const struct walk *walk, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (!steps_surely(walk, i))
            return false;
    return true;
}

static bool at_depth_limit(const struct walk *walk)
{
    const struct clf_profile *profile = walk->judge->profile;
    uint32_t depth = walk->stack->depth;
    /* The kernel's walk has one budget for both halves of the stack. */
    if (profile->mode == CLF_MODE_FP)
        depth += walk->stack->kernel_depth;
    return walk->good == walk->stack->depth && depth >= profile->max_depth;
}

static bool is_complete(const struct walk *walk)
{
    const struct clf_site *last = walk->good > 0 ? site_at(walk, walk->good - 1) : NULL;
    if (!last || last->root == CLF_ROOT_NONE)
        return false;
    /* A DWARF unwinder does not look at the frame pointer. Only the CFI stops it, unless it finds
     * nothing more by luck, which the user may accept by naming the root. */
    if (walk->judge->profile->mode == CLF_MODE_DWARF &&
        (last->root == CLF_ROOT_ZEROED_FP ||
         (last->root == CLF_ROOT_NAMED && walk->stack->verdict == CLF_CUT_BAD_ROOT)))
        return false;
    return walk->good == walk->stack->depth || (walk->good + 1 == walk->stack->depth &&
                                                clf_site_is_label(site_at(walk, walk->good), last));
}

static bool is_same_function(const struct clf_site *site, struct clf_range function,
                             const struct clf_origin *origin)
{
    return site->origin == origin && !(site->traits & CLF_UNREADABLE) &&
           site->address >= function.start && site->address < function.end;
}

/* Whether the code or another sample shows a caller of the site's function. A library that copies
 * stacks, as greenlet does, overwrites such a function's return address while it switches. */
static bool has_a_caller(const struct judge *judge, const struct clf_site *site)
{
    const struct clf_profile *profile = judge->profile;
    struct clf_range function;
    if (!clf_cfi_function(site->origin->object, site->address, &function))
        return false;
    for (size_t i = 0; i < profile->stack_count; i++) {
        struct walk walk = begin_walk(judge, &profile->stacks[i]);
        for (uint32_t at = 0; at + 1 < walk.good; at++)
            if (is_same_function(site_at(&walk, at), function, site->origin) && is_complete(&walk))
                return true;
    }
    return clf_site_is_called(site);
}

/* Returns how the last good frame fails to end a fiber's stack, or CLF_COMPLETE if that is not
 * established. */
static enum clf_finding find_bad_root(const struct walk *walk)
{
    uint32_t index = walk->good - 1;
    const struct clf_site *last = site_at(walk, index);
    /* Some unwinders drop the junk, which the verdict then records. */
    bool junk_follows = walk->good < walk->stack->depth || walk->stack->verdict == CLF_CUT_BAD_ROOT;
    bool dwarf = walk->judge->profile->mode == CLF_MODE_DWARF;
    if (last->root == CLF_ROOT_THREAD)
        return CLF_COMPLETE;

    if (last->root == CLF_ROOT_GO)
        return dwarf ? CLF_GO_ROOT_WITHOUT_CFI : CLF_BEYOND_GO_ROOT;
    if (dwarf && last->traits & CLF_FP_IS_ZERO && !(last->traits & CLF_EH_FRAME))
        return CLF_ROOT_WITHOUT_CFI;

    if (clf_site_has_no_caller(last)) {
        /* Such a frame is proof enough, unless the walk had already gone wrong before it got there.
         */
        for (uint32_t i = 0; i < index; i++)
            if (dwarf ? !steps_surely(walk, i) : site_at(walk, i)->traits & CLF_FP_IS_DATA)
                return CLF_COMPLETE;
        return last->traits & CLF_ENDS_STACK || (!dwarf && junk_follows) ? CLF_FRAMES_BEYOND_ROOT
                                                                         : CLF_UNMARKED_ROOT;
    }
    /* Go has no fibers but its own, and its runtime forges frames. */
    if (!first_steps_are_sure(walk, index) || last->traits & CLF_GO)
        return CLF_COMPLETE;

    enum clf_overrun overrun = walk->stack->overrun;
    if (is_planted(walk, index))
        return CLF_PLANTED_RETURN;
    if (overrun == CLF_OVERRUN_FULL_COPY || overrun == CLF_OVERRUN_HOLE || at_depth_limit(walk))
        return CLF_COMPLETE;
    if (index > 0 && last->traits & CLF_EH_FRAME && last->cfi.frameless &&
        clf_object_in_assembly(last->origin->object, last->address))
        return CLF_UNMARKED_ROOT;
    /* The frame is sound, but the slot for its return address holds none. A leaf's CFI is not
     * trusted this far, since it may be wrong for that one instruction. */
    bool slot_known = last->cfi.fp_use == CLF_FP_FRAME || (dwarf && index > 0);
    if (slot_known && steps_surely(walk, index) && (junk_follows || overrun == CLF_OVERRUN_TOP))
        return CLF_NO_RETURN_ADDRESS;
    return CLF_COMPLETE;
}

/* For stacks from our own unwinder, where there is no perf. It says why it stopped, and perf's
 * faults cannot be the cause. */
static struct clf_diagnosis explain_our_dwarf(const struct walk *walk)
{
    const struct clf_site *last = site_at(walk, walk->good - 1);
    if (last->traits & CLF_LEFT_STACK)
        return blame(CLF_NO_CFI, last);
    switch (walk->stack->verdict) {
    case CLF_CUT_STACK_COPY:
        return blame(walk->stack->overrun == CLF_OVERRUN_HOLE ? CLF_COPY_STOPS_AT_HOLE
                                                              : CLF_COPY_TOO_SMALL,
                     last);
    case CLF_CUT_OTHER_STACK:
        return blame(CLF_LOST_AFTER_SIGNAL, last);
    case CLF_CUT_NO_USER_STACK:
        return blame(CLF_NOTHING_COPIED, last);
    default:
        break;
    }
    for (uint32_t i = 0; i < walk->good; i++) {
        const struct clf_site *site = site_at(walk, i);
        if (site->origin->problem)
            return blame(walk->stack->verdict == CLF_CUT_NO_VDSO ? CLF_VDSO_UNAVAILABLE
                                                                 : CLF_OBJECT_UNREADABLE,
                         site);
    }
    if (walk->stack->verdict != CLF_CUT_NO_CFI)
        return blame(CLF_UNEXPLAINED, last);
    if (last->traits & CLF_UNDECLARED_PUSH)
        return blame(CLF_PUSH_WITHOUT_CFI, last);
    return blame(last->traits & CLF_STUB ? CLF_STUB_WITHOUT_CFI : CLF_NO_CFI, last);
}

static struct clf_diagnosis explain_dwarf(const struct walk *walk)
{
    const struct clf_site *last = site_at(walk, walk->good - 1);
    bool after_signal = false;
    for (uint32_t i = 0; i < walk->good; i++) {
        const struct clf_site *site = site_at(walk, i);
        if (site->origin == walk->judge->evidence->uncached_vdso)
            return blame(CLF_VDSO_UNAVAILABLE, site);
        if (site->origin->problem)
            return blame(CLF_OBJECT_UNREADABLE, site);
        if (is_planted(walk, i))
            return blame(CLF_UNEXPLAINED, site_at(walk, i - 1));
        if (!(site->traits & CLF_EH_FRAME))
            return blame(site->traits & CLF_STUB ? CLF_STUB_WITHOUT_CFI : CLF_NO_CFI, site);
        if (site->origin->cfi_unindexed)
            return blame(CLF_UNINDEXED_CFI, site);
        if (site->traits & CLF_UNDECLARED_PUSH)
            return blame(CLF_PUSH_WITHOUT_CFI, site);
        /* If the walk ran off the top of the copy, it got past the epilogue, which is then not the
         * cause. */
        bool popped = site->traits & CLF_EPILOGUE || (after_signal && site->cfi.fp_below_sp);
        if (popped && walk->stack->overrun == CLF_OVERRUN_NONE) {
            bool by_hand = clf_object_in_assembly(site->origin->object, site->address);
            return blame(by_hand ? CLF_STALE_ASSEMBLY_CFI : CLF_COMPILER_EPILOGUE, site);
        }
        after_signal = site->traits & CLF_SIGNAL;
    }
    if (walk->stack->overrun == CLF_OVERRUN_FULL_COPY)
        return blame(CLF_COPY_TOO_SMALL, last);
    if (walk->stack->overrun == CLF_OVERRUN_HOLE)
        return blame(CLF_COPY_STOPS_AT_HOLE, last);
    for (uint32_t i = 0; i < walk->good; i++)
        if (may_be_mismapped(walk->judge->profile, site_at(walk, i)))
            return blame(CLF_LOST_AFTER_EXEC, site_at(walk, i));
    if (walk->good > 1 && site_at(walk, walk->good - 2)->traits & CLF_SIGNAL)
        return blame(CLF_LOST_AFTER_SIGNAL, last);
    return blame(CLF_UNEXPLAINED, last);
}

/* Whether this frame evidently has no frame record, though it should have one. */
static bool lacks_frame_pointer(const struct clf_site *site)
{
    if (site->cfi.fp_use == CLF_FP_FRAME || site->traits & CLF_PLANTED ||
        clf_site_has_no_caller(site))
        return false;
    /* Go leaves the record out only of a function that has no frame at all. */
    if (site->traits & CLF_GO)
        return false;
    /* A signal's trampoline needs no record. A leaf just past its CFI is treated as libc's other
     * code without CFI. */
    if (site->traits & CLF_SIGNAL && (site->frame->is_caller || site->cfi.present))
        return false;
    /* Code without CFI may be a fiber switch, except for libc's few such lines, as in clone. */
    if (site->cfi.fp_use == CLF_FP_UNKNOWN)
        return site->origin->c_library && site->origin->omits_frame_pointers;
    if (site->frame->is_caller || site->origin->omits_frame_pointers)
        return true;
    return site->traits & CLF_FP_IS_DATA && !(site->traits & CLF_PROLOGUE);
}

static struct clf_diagnosis explain_fp(const struct walk *walk)
{
    if (may_have_parents_frame(site_at(walk, 0)))
        return blame(CLF_NO_FRAME_POINTERS, site_at(walk, 0));

    /* Code that keeps data in the frame pointer certainly breaks the walk. Code that only leaves
     * the register alone passes on a caller's fault, so it is blamed second. */
    const struct clf_site *passive = NULL;
    for (uint32_t i = 0; i < walk->good; i++) {
        const struct clf_site *site = site_at(walk, i);
        if (!lacks_frame_pointer(site))
            continue;
        if (site->traits & CLF_FP_IS_DATA)
            return blame(CLF_NO_FRAME_POINTERS, site);
        passive = site;
    }
    if (passive)
        return blame(CLF_NO_FRAME_POINTERS, passive);

    const struct clf_site *last = site_at(walk, walk->good - 1);
    for (uint32_t i = walk->good; i-- > 0;) {
        if (site_at(walk, i)->origin->problem)
            return blame(CLF_OBJECT_UNREADABLE, site_at(walk, i));
        if (site_at(walk, i)->traits & (CLF_OVERWRITES_FP | CLF_OWN_GO_ASSEMBLY))
            return blame(CLF_OVERWRITTEN_FP, site_at(walk, i));
    }

    /* Go's compiler always keeps the frame pointer, which leaves only Go's own assembly. */
    if (last->traits & CLF_GO)
        return blame(CLF_GO_ASSEMBLY, last);

    /* Where a frame has no record of its own, the frame pointer came from a caller that the walk
     * does not show, such as qsort under its callback. */
    const struct clf_origin *culprit = walk->judge->likely_culprit;
    for (uint32_t i = 0; i < walk->good; i++) {
        const struct clf_site *site = site_at(walk, i);
        bool borrowed =
            site->cfi.fp_use != CLF_FP_UNKNOWN ? !steps_surely(walk, i) : site->traits & CLF_STUB;
        if (borrowed && (i == 0 || site->traits & CLF_SIGNAL))
            return (struct clf_diagnosis){CLF_UNSEEN_CALLER, site, culprit};
    }
    return blame(CLF_UNEXPLAINED, last);
}

static struct clf_diagnosis diagnose_stack(const struct judge *judge, const struct clf_stack *stack)
{
    struct walk walk = begin_walk(judge, stack);
    /* Given any stack at all, perf's unwinder prints at least the sampled address. */
    if (stack->depth == 0 && judge->profile->mode == CLF_MODE_DWARF)
        return (struct clf_diagnosis){CLF_NOTHING_COPIED, NULL, NULL};
    if (walk.good == 0)
        return (struct clf_diagnosis){CLF_UNEXPLAINED, NULL, NULL};
    const struct clf_site *last = site_at(&walk, walk.good - 1);
    if (is_complete(&walk))
        return blame(CLF_COMPLETE, last);
    if (last->traits & CLF_LANDING)
        return blame(CLF_LOST_IN_THROW, last);

    enum clf_finding bad_root = judge->bad_roots[stack->frames[walk.good - 1]];
    if (bad_root != CLF_COMPLETE)
        return blame(bad_root, last);
    if (at_depth_limit(&walk))
        return blame(CLF_DEPTH_LIMIT, last);
    if (judge->profile->mode == CLF_MODE_FP)
        return explain_fp(&walk);
    return judge->profile->is_unwound_by_perf ? explain_dwarf(&walk) : explain_our_dwarf(&walk);
}

/* The program's own objects come first, so that a system library is never blamed for their fault.
 */
static const struct clf_origin *find_likely_culprit(const struct clf_evidence *evidence)
{
    /* The C library calls main, constructors and destructors, even if no sample shows it. */
    static const struct clf_origin unsampled = {.path = "the C library", .system = true};
    const struct clf_origin *best = &unsampled;
    size_t best_count = 0;
    for (uint32_t m = 0; m < evidence->origin_paths.count; m++) {
        const struct clf_origin *origin = evidence->origins[m];
        size_t count = 0;
        if (!origin->omits_frame_pointers)
            continue;
        for (uint32_t i = 0; i < evidence->profile->frames.count; i++)
            count +=
                evidence->sites[i].origin == origin && lacks_frame_pointer(&evidence->sites[i]);
        if (count && !origin->system)
            return origin;
        if (count > best_count) {
            best = origin;
            best_count = count;
        }
    }
    return best;
}

/* A library that calls back into the program is itself sampled now and then. One that hardly
 * appears, like the loader at start-up, can explain a sample or two but not the losses of a whole
 * run. Those become unexplained. */
static void withdraw_unsupported_blame(const struct clf_profile *profile,
                                       struct clf_diagnosis *diagnoses)
{
    enum {
        EXCUSED_PER_SIGHTING = 30,
        EXCUSED_UNSIGHTED = 2,
    };
    uint64_t excused = 0, sightings = 0;
    for (size_t i = 0; i < profile->stack_count; i++) {
        if (diagnoses[i].finding == CLF_UNSEEN_CALLER)
            excused += profile->stacks[i].samples;
        else if (diagnoses[i].finding == CLF_NO_FRAME_POINTERS)
            sightings += profile->stacks[i].samples;
    }
    if (excused <= sightings * EXCUSED_PER_SIGHTING + EXCUSED_UNSIGHTED)
        return;
    for (size_t i = 0; i < profile->stack_count; i++)
        if (diagnoses[i].finding == CLF_UNSEEN_CALLER && diagnoses[i].origin->system)
            diagnoses[i] = blame(CLF_UNEXPLAINED, diagnoses[i].site);
}

struct clf_diagnosis *clf_diagnose(const struct clf_evidence *evidence)
{
    const struct clf_profile *profile = evidence->profile;
    struct judge judge = {
        .evidence = evidence,
        .profile = profile,
        .bad_roots = clf_alloc(profile->frames.count, sizeof *judge.bad_roots),
        .likely_culprit = find_likely_culprit(evidence),
    };
    for (size_t i = 0; i < profile->stack_count; i++) {
        const struct clf_stack *stack = &profile->stacks[i];
        struct walk walk = begin_walk(&judge, stack);
        if (!clf_stack_is_judged(stack) || walk.good == 0 || is_complete(&walk))
            continue;
        enum clf_finding *known = &judge.bad_roots[stack->frames[walk.good - 1]];
        if (*known == CLF_COMPLETE)
            *known = find_bad_root(&walk);
    }

    for (uint32_t i = 0; i < profile->frames.count; i++)
        if (judge.bad_roots[i] == CLF_NO_RETURN_ADDRESS &&
            has_a_caller(&judge, &evidence->sites[i]))
            judge.bad_roots[i] = CLF_COMPLETE;

    struct clf_diagnosis *diagnoses = clf_alloc(profile->stack_count, sizeof *diagnoses);
    for (size_t i = 0; i < profile->stack_count; i++)
        diagnoses[i] = diagnose_stack(&judge, &profile->stacks[i]);
    withdraw_unsupported_blame(profile, diagnoses);
    free(judge.bad_roots);
    return diagnoses;
}

bool clf_stack_is_judged(const struct clf_stack *stack)
{
    return stack->samples > 0 && stack->phase == CLF_PHASE_RUNNING &&
           (stack->depth > 0 || stack->kernel_depth == 0);
}

bool clf_is_unterminated(enum clf_finding finding)
{
    return finding == CLF_FRAMES_BEYOND_ROOT || finding == CLF_UNMARKED_ROOT ||
           finding == CLF_PLANTED_RETURN || finding == CLF_NO_RETURN_ADDRESS ||
           finding == CLF_BEYOND_GO_ROOT;
}

bool clf_is_c_library_cfi(const struct clf_diagnosis *diagnosis)
{
    return (diagnosis->finding == CLF_NO_CFI || diagnosis->finding == CLF_PUSH_WITHOUT_CFI) &&
           diagnosis->origin->c_library;
}
