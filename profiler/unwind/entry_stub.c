/* Recognises, from its code alone, an entry stub: the few lines of assembly with which a fiber
 * library starts a stack. They seldom have CFI or a size, and may have no name.
 *
 * A false root would hide the loss of every frame above it, so all of these must hold:
 *
 *   - It cannot return. No path from the frame's address reaches a return instruction, or restores
 *     the frame pointer or the link register.
 *   - It has no caller on this stack. Either it has loaded the stack pointer itself, or it has not
 *     saved the frame pointer and nothing in its object calls it.
 *   - It does what no compiled function does. It zeroes the frame pointer that it has not saved; or
 *     takes its input from callee-saved registers; or, without aligning the stack, calls through a
 *     pointer or calls and then traps.
 *
 * The last sets it apart from a thread's function, which also may never return and be reached only
 * through a pointer. Code that cannot be decoded is no stub. */
#include "unwind/site.h"

#include "unwind/abi.h"

enum {
    REACH = 512, /* bytes examined on each side of the frame's address */
};

/* Indexes into the site's segment. */
struct extent {
    size_t start, end;
    bool has_start; /* if not, `start` is only a place from which to look for it */
    bool has_end;   /* if not, the code may go on beyond `end` */
};

/* What the code has done from its start up to the frame's address. */
struct prefix {
    size_t start;
    bool has_start;
    bool saves_fp, changes_fp, links_fp, zeroes_fp, moves_sp, switches_stack, takes_saved_register;
    uint32_t changed; /* the callee-saved registers that no longer hold their first values */
    struct clf_instruction last;
};

static const struct clf_abi *abi_of(const struct clf_site *site)
{
    return clf_abi_of(site->origin->object->machine);
}

static void intersect(struct clf_range *range, struct clf_range other)
{
    range->start = other.start > range->start ? other.start : range->start;
    range->end = other.end < range->end ? other.end : range->end;
}

static struct extent clip(const struct clf_site *site, struct clf_range range)
{
    struct clf_code code = site->segment;
    intersect(&range, (struct clf_range){code.address, code.address + code.size});
    size_t start = range.start - code.address, end = range.end - code.address;
    size_t next = clf_site_next(site);
    bool has_start = next - start <= REACH, has_end = end - next <= REACH;
    return (struct extent){has_start ? start : next - REACH, has_end ? end : next + REACH,
                           has_start, has_end};
}

/* Returns whether it is one function. Otherwise it is all that lies between two known ones. */
static bool find_extent(const struct clf_classifier *classifier, const struct clf_site *site,
                        struct extent *extent)
{
    const struct clf_origin *origin = site->origin;
    struct clf_range range;
    bool is_function = clf_cfi_function(origin->object, site->address, &range);
    if (!is_function) {
        is_function = clf_finder_extent(classifier->finder, origin->path, origin->build_id,
                                        site->address, &range);
        intersect(&range, clf_cfi_gap(origin->object, site->address));
    }
    *extent = clip(site, range);
    return is_function;
}

/* `is_bypassed` says that an earlier branch leads past the instruction. */
static void add_to_prefix(struct prefix *prefix, struct clf_instruction step, bool is_bypassed)
{
    prefix->saves_fp |=
        (step.effects & CLF_SAVES_FP && !prefix->changes_fp) || step.effects & CLF_LINKS_FP;
    prefix->links_fp |= (step.effects & CLF_LINKS_FP) != 0;
    prefix->moves_sp |= step.effects & CLF_MOVES_SP && !prefix->switches_stack;
    prefix->switches_stack |= step.effects & CLF_LOADS_SP && !is_bypassed;
    if (step.effects & CLF_CHANGES_FP) {
        prefix->changes_fp = true;
        prefix->zeroes_fp = step.effects & CLF_ZEROES_FP && !is_bypassed;
    }
    prefix->takes_saved_register |= (step.uses & ~prefix->changed) != 0;
    if (step.copies & ~prefix->changed)
        prefix->changed &= ~step.changes;
    else
        prefix->changed |= step.changes;
    /* After a jump, a register may have been written by code that lies further on. */
    if (step.flow >= CLF_FLOW_BRANCH)
        prefix->changed = UINT32_MAX;
    prefix->last = step;
}

/* Where no symbol or CFI gives the start, it is taken to follow the last jump, return or trap that
 * no branch passes over. Returns false if it is not found. */
static bool read_prefix(const struct clf_site *site, struct extent extent, bool is_function,
                        struct prefix *prefix)
{
    size_t at = extent.start, next = clf_site_next(site), farthest = 0;
    *prefix = (struct prefix){.start = at, .has_start = extent.has_start};
    while (at < next) {
        struct clf_instruction step = abi_of(site)->decode(site->segment, at);
        if (step.size == 0) {
            *prefix = (struct prefix){.start = ++at};
            continue;
        }
        add_to_prefix(prefix, step, farthest > at);
        if (!is_function && at == prefix->start && step.effects & CLF_IS_PADDING)
            prefix->start += step.size;
        at += step.size;
        size_t target = step.target - site->segment.address;
        bool stays_inside = step.flow == CLF_FLOW_BRANCH
                                ? target < extent.end
                                : step.flow == CLF_FLOW_JUMP && target > at && target <= next;
        if (step.target && stays_inside && target > farthest)
            farthest = target;
        if (!is_function && step.flow >= CLF_FLOW_JUMP && farthest < at)
            *prefix = (struct prefix){.start = at, .has_start = true};
    }
    return at == next && prefix->has_start;
}

/* As opposed to more assembly, such as the next handler of an interpreter. */
static bool is_compiled_function(const struct clf_site *site, uint64_t address)
{
    struct clf_object *object = site->origin->object;
    struct clf_range function;
    return clf_object_in_stubs(object, address) ||
           (clf_cfi_function(object, address, &function) && function.start == address);
}

static bool calls_exit(const struct clf_classifier *classifier, const struct clf_site *site,
                       struct clf_instruction step)
{
    return step.flow == CLF_FLOW_CALL && step.target &&
           clf_never_returns(clf_site_symbol(classifier, site, step.target));
}

/* Follows every path from the frame's address. Each must end in a trap, an exit or a loop, or with
 * the code itself just after a call. A jump to a function may be a tail call, which returns, unless
 * `may_jump_out`. */
static bool may_return(const struct clf_classifier *classifier, const struct clf_site *site,
                       struct extent extent, bool may_jump_out)
{
    bool seen[2 * REACH] = {false};
    size_t pending[2 * REACH + 1], count = 0;
    pending[count++] = clf_site_next(site);
    while (count > 0) {
        size_t at = pending[--count];
        bool follows_call = at == clf_site_next(site);
        while (at < extent.end && !seen[at - extent.start]) {
            seen[at - extent.start] = true;
            struct clf_instruction step = abi_of(site)->decode(site->segment, at);
            if (step.size == 0 || step.flow == CLF_FLOW_RETURN ||
                step.effects & (CLF_CHANGES_FP | CLF_CHANGES_LINK))
                return true;
            if (step.flow == CLF_FLOW_BRANCH || step.flow == CLF_FLOW_JUMP) {
                size_t target = step.target - site->segment.address;
                if (step.target && target >= extent.start && target < extent.end)
                    pending[count++] = target;
                else if (!step.target || !may_jump_out || !is_compiled_function(site, step.target))
                    return true;
            }
            if (step.flow >= CLF_FLOW_JUMP || calls_exit(classifier, site, step))
                break;
            if (!(step.effects & CLF_IS_PADDING))
                follows_call = step.flow == CLF_FLOW_CALL;
            at += step.size;
        }
        if (at >= extent.end && !(extent.has_end && follows_call))
            return true;
    }
    return false;
}

static bool is_called(const struct clf_site *site, size_t start)
{
    return abi_of(site)->enters(site->segment, site->segment.address + start, site->address);
}

static bool breaks_calling_convention(const struct clf_site *site, const struct prefix *prefix)
{
    if (!site->frame->is_caller || prefix->saves_fp)
        return false;
    struct clf_instruction after = abi_of(site)->decode(site->segment, clf_site_next(site));
    bool traps = after.flow == CLF_FLOW_TRAP;
    return prefix->takes_saved_register || (!prefix->moves_sp && (!prefix->last.target || traps));
}

/* The cold part of a compiled function has its own CFI, which starts with the frame in place. */
static bool starts_in_a_frame(const struct clf_site *site, size_t start)
{
    struct clf_cfi_row first = clf_cfi_row(site->origin->object, site->segment.address + start);
    return first.present && !first.frameless;
}

unsigned clf_entry_stub_traits(const struct clf_classifier *classifier, const struct clf_site *site)
{
    struct extent extent;
    struct prefix prefix;
    bool is_function = find_extent(classifier, site, &extent);
    if ((is_function && !extent.has_start) || !read_prefix(site, extent, is_function, &prefix) ||
        (site->frame->is_caller && prefix.last.flow != CLF_FLOW_CALL))
        return 0;
    bool zeroes = prefix.zeroes_fp && (prefix.switches_stack || !prefix.saves_fp);
    if (!zeroes && !breaks_calling_convention(site, &prefix))
        return 0;
    if (may_return(classifier, site, extent,
                   prefix.switches_stack || prefix.takes_saved_register) ||
        starts_in_a_frame(site, prefix.start) ||
        (!prefix.switches_stack && is_called(site, prefix.start)))
        return 0;
    return CLF_ENTRY_STUB | (zeroes ? CLF_FP_IS_ZERO : 0);
}

bool clf_has_overwritten_fp(const struct clf_classifier *classifier, const struct clf_site *site)
{
    struct extent extent;
    struct prefix prefix;
    bool is_function = find_extent(classifier, site, &extent);
    return (extent.has_start || !is_function) && read_prefix(site, extent, is_function, &prefix) &&
           prefix.saves_fp && prefix.changes_fp && !prefix.links_fp;
}

bool clf_has_zeroed_fp(const struct clf_site *site, struct clf_range function)
{
    struct extent extent = clip(site, function);
    struct prefix prefix;
    return extent.has_start && read_prefix(site, extent, true, &prefix) && prefix.zeroes_fp;
}

bool clf_is_planted_base(const struct clf_classifier *classifier, const struct clf_site *site)
{
    struct extent extent;
    bool is_function = find_extent(classifier, site, &extent);
    size_t at = clf_site_next(site), start = is_function && extent.has_start ? extent.start : at;
    return ((is_function && at == start) || !may_return(classifier, site, extent, false)) &&
           !is_called(site, start);
}
