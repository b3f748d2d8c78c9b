#include "unwind/recorded.h"

#include "base/memory.h"
#include "unwind/walks.h"

/* An outcome's bytes, from the lowest: the verdict and the root, as indices into these tables, to
 * which a release may only append; flags; and the KiB of stack that the walk wanted. */
static const uint8_t verdicts[] = {
    CLF_STACK_UNJUDGED,    CLF_STACK_GAPPED,    CLF_STACK_WHOLE,   CLF_CUT_STACK_COPY,
    CLF_CUT_DEPTH_LIMIT,   CLF_CUT_NO_CFI,      CLF_CUT_NO_OBJECT, CLF_CUT_NO_VDSO,
    CLF_CUT_NO_USER_STACK, CLF_CUT_OTHER_STACK, CLF_CUT_BAD_ROOT,  CLF_CUT_NO_FRAME_POINTERS,
    CLF_CUT_IN_THROW};
static const uint8_t roots[] = {CLF_ROOT_NONE, CLF_ROOT_THREAD, CLF_ROOT_FIBER,
                                CLF_ROOT_CFI,  CLF_ROOT_GO,     CLF_ROOT_ZEROED_FP};

enum {
    HAS_LABEL = 1 << 16,
    HAS_GUESSED = 1 << 17,
    COPY_WAS_FULL = 1 << 18,
    COPY_MET_HOLE = 1 << 19,
};

enum {
    MOST_SLOTS = 1 << 17 /* 2 MiB */
};

static uint32_t index_in(const uint8_t *table, uint32_t count, unsigned value)
{
    while (--count > 0 && table[count] != value)
        continue;
    return count;
}

static unsigned entry_of(const uint8_t *table, uint32_t count, uint32_t index)
{
    return table[index < count ? index : 0];
}

static uint32_t outcome_of(const struct clf_stack *stack, bool has_guessed)
{
    uint64_t kibibytes = (stack->bytes_wanted + 1023) / 1024;
    bool has_label = stack->root && stack->frames[stack->depth - 1] != stack->root_frame;
    return index_in(verdicts, CLF_COUNT_OF(verdicts), stack->verdict) |
           index_in(roots, CLF_COUNT_OF(roots), stack->root) << 8 | (has_label ? HAS_LABEL : 0) |
           (has_guessed ? HAS_GUESSED : 0) |
           (stack->overrun == CLF_OVERRUN_FULL_COPY ? COPY_WAS_FULL : 0) |
           (stack->overrun == CLF_OVERRUN_HOLE ? COPY_MET_HOLE : 0) |
           (uint32_t)(kibibytes < UINT8_MAX ? kibibytes : UINT8_MAX) << 24;
}

uint32_t clf_outcome_of_cut(enum clf_stack_verdict verdict)
{
    return outcome_of(&(struct clf_stack){.verdict = verdict}, false);
}

bool clf_outcome_lacks_label(uint32_t outcome)
{
    return entry_of(roots, CLF_COUNT_OF(roots), outcome >> 8 & 0xff) == CLF_ROOT_FIBER &&
           !(outcome & HAS_LABEL);
}

uint32_t clf_outcome_with_label(uint32_t outcome)
{
    return outcome | HAS_LABEL;
}

/* Repeats the kernel's walk within the copy, to learn which frame record each entry of its chain
 * came from. If the walk reaches `record`, leaves in *rest the entries from that record's on. */
static bool find_in_chain(const struct clf_user_sample *sample, uint64_t record,
                          struct clf_cursor *rest)
{
    const struct clf_abi *abi = clf_abi_of(sample->machine);
    struct clf_state state;
    uint64_t at, pc;
    clf_state_init(&state, sample);
    state.copy = sample->stack;
    if (!clf_state_get(&state, abi->sp, &state.copy_address) ||
        !clf_state_get(&state, abi->fp, &at))
        return false;
    *rest = sample->chain;
    clf_cursor_u64(rest); /* the leaf */
    /* The comparison notices an entry that the kernel added or rewrote, as it does for uprobes. */
    while (at != record)
        if (!clf_state_read(&state, at + 8, &pc) || !clf_state_read(&state, at, &at) ||
            ((clf_cursor_u64(rest) ^ pc) & abi->address_mask) != 0 || rest->failed)
            return false;
    return true;
}

static void end_at_root(struct clf_stack *stack, enum clf_root root, bool has_guessed)
{
    stack->root = root;
    stack->root_frame = stack->frames[stack->depth - 1];
    stack->verdict = has_guessed ? CLF_STACK_GAPPED : CLF_STACK_WHOLE;
    stack->overrun = CLF_OVERRUN_NONE;
    stack->bytes_wanted = 0;
}

/* Takes a walk that has left the copy on along the kernel's chain. A step is sure if the CFI says
 * that the frame pointer points at the frame's own record, and the kernel read that very record.
 * Generated code has no CFI, so a step from it is a guess, as it is within the copy. */
static void go_on_by_chain(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                           struct clf_trail *trail, struct clf_stack *stack)
{
    struct clf_frame_cache *cache = &unwinder->cache;
    uint64_t mask = clf_abi_of(sample->machine)->address_mask;
    uint32_t *frames = unwinder->frames;
    struct clf_cursor rest;
    if (!trail->knows_fp || !find_in_chain(sample, trail->fp, &rest))
        return;
    const unsigned unsure = CLF_NO_RECORD | CLF_ABSENT | CLF_HAS_NO_CALLER | CLF_LANDING;
    unsigned last = clf_cache_traits(cache, frames[stack->depth - 1]);
    while (!(last & unsure) && stack->depth < CLF_STACK_DEPTH_MAX - 1) {
        uint64_t address = clf_cursor_u64(&rest);
        if (rest.failed || !clf_cache_find_return(cache, address, mask, &frames[stack->depth]))
            break;
        unsigned traits = clf_cache_traits(cache, frames[stack->depth]);
        if (traits & CLF_ABSENT || !clf_can_follow(traits, last))
            break;
        trail->has_guessed |= (last & CLF_GENERATED) != 0;
        trail->addresses[stack->depth++] = address;
        last = traits;
    }
    enum clf_root root = clf_cache_root(cache, frames[stack->depth - 1]);
    if (root == CLF_ROOT_NONE)
        return;
    end_at_root(stack, root, trail->has_guessed);
    trail->addresses[stack->depth] = clf_cursor_u64(&rest);
    if (last & CLF_HAS_LABEL)
        stack->depth +=
            clf_cache_find_label(cache, trail->addresses[stack->depth], &frames[stack->depth]);
}

/* Go moves between stacks in assembly whose CFI does not say so, and keeps its frame pointers
 * intact instead. Returns false, with the frames overwritten, unless the chain reaches a root. */
static bool follow_go(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                      uint64_t *addresses, struct clf_stack *stack)
{
    const struct clf_abi *abi = clf_abi_of(sample->machine);
    struct clf_cursor rest = sample->chain;
    struct clf_state state;
    clf_follow_chain(&unwinder->cache, sample, unwinder->frames, stack);
    if (stack->verdict == CLF_STACK_UNJUDGED || clf_stack_is_cut(stack) ||
        stack->root == CLF_ROOT_BASE)
        return false;
    clf_state_init(&state, sample);
    addresses[0] = clf_cursor_u64(&rest);
    for (uint32_t i = 1, frame; i < stack->depth; i++) {
        struct clf_cursor after = rest;
        addresses[i] = clf_cursor_u64(&after);
        if (clf_cache_find_return(&unwinder->cache, addresses[i], abi->address_mask, &frame) &&
            frame == stack->frames[i])
            rest = after;
        else if (!abi->link || !clf_state_get(&state, abi->link, &addresses[i]))
            return false;
    }
    stack->overrun = CLF_OVERRUN_NONE;
    stack->bytes_wanted = 0;
    return true;
}

static bool is_in_go(struct clf_frame_cache *cache, const struct clf_stack *stack)
{
    return clf_cache_traits(cache, stack->frames[stack->depth - 1]) & CLF_GO;
}

/* A 32-bit process: the chain as far as it stays in code. */
static void take_unjudged(struct clf_unwinder *unwinder, struct clf_cursor chain,
                          uint64_t *addresses, struct clf_stack *stack)
{
    for (uint32_t i = 0; clf_cursor_left(&chain) >= 8; stack->depth = ++i) {
        addresses[i] = clf_cursor_u64(&chain);
        if (i > 0 && !clf_cache_is_code(&unwinder->cache, addresses[i] - 1))
            break;
        unwinder->frames[i] = clf_cache_find(&unwinder->cache, addresses[i] - (i > 0), i > 0);
    }
}

/* Other readers do not expect aarch64's signatures, whose width the kernel does not tell. */
static uint64_t without_signature(const struct clf_frame_cache *cache, uint64_t address)
{
    address &= clf_abi_aarch64.address_mask;
    for (unsigned bits = 63; bits >= 39 && !clf_cache_is_code(cache, address - 1); bits--)
        address &= (UINT64_C(1) << bits) - 1;
    return address;
}

struct clf_unwinder *clf_unwinder_create_to_store(struct clf_finder *finder,
                                                  struct clf_profile *profile)
{
    struct clf_unwinder *unwinder = clf_unwinder_create(finder, profile);
    unwinder->cache.most_slots = MOST_SLOTS;
    return unwinder;
}

uint32_t clf_unwind_to_store(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                             struct clf_stack *stack, uint64_t *addresses)
{
    struct clf_frame_cache *cache = &unwinder->cache;
    struct clf_trail trail = {.addresses = addresses};
    clf_unwinder_begin(unwinder, sample, stack);
    if (!sample->machine || !clf_walk_copy(cache, sample, unwinder->frames, &trail, stack)) {
        take_unjudged(unwinder, sample->chain, addresses, stack);
        return outcome_of(stack, false);
    }
    if (clf_stack_is_cut(stack) && is_in_go(cache, stack) && clf_cursor_left(&sample->chain) > 0 &&
        !follow_go(unwinder, sample, addresses, stack)) {
        clf_unwinder_begin(unwinder, sample, stack);
        clf_walk_copy(cache, sample, unwinder->frames, &trail, stack);
    }
    if (clf_stack_is_cut(stack))
        go_on_by_chain(unwinder, sample, &trail, stack);
    for (uint32_t i = 1; clf_abi_of(sample->machine)->link && i < stack->depth; i++)
        if (clf_profile_frame(cache->profile, stack->frames[i])->is_caller)
            addresses[i] = without_signature(cache, addresses[i]);
    return outcome_of(stack, trail.has_guessed);
}

void clf_unwind_stored(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                       uint32_t outcome, struct clf_stack *stack)
{
    struct clf_frame_cache *cache = &unwinder->cache;
    struct clf_cursor chain = sample->chain;
    clf_unwinder_begin(unwinder, sample, stack);
    for (bool is_caller = false; clf_cursor_left(&chain) >= 8;) {
        uint64_t entry = clf_cursor_u64(&chain);
        if (entry != CLF_CHAIN_INTERRUPTED)
            unwinder->frames[stack->depth++] = clf_cache_find(cache, entry - is_caller, is_caller);
        is_caller = entry != CLF_CHAIN_INTERRUPTED;
    }
    uint32_t beyond_root = outcome & HAS_LABEL ? 1 : 0;
    if (stack->depth <= beyond_root)
        return;
    stack->verdict = entry_of(verdicts, CLF_COUNT_OF(verdicts), outcome & 0xff);
    stack->root = entry_of(roots, CLF_COUNT_OF(roots), outcome >> 8 & 0xff);
    stack->root_frame = stack->frames[stack->depth - 1 - beyond_root];
    stack->overrun = outcome & COPY_WAS_FULL   ? CLF_OVERRUN_FULL_COPY
                     : outcome & COPY_MET_HOLE ? CLF_OVERRUN_HOLE
                                               : CLF_OVERRUN_NONE;
    stack->bytes_wanted = (uint64_t)(outcome >> 24) * 1024;
    /* The recorder did not know the roots that --root names. */
    if (clf_stack_is_cut(stack) && clf_cache_root(cache, stack->root_frame) == CLF_ROOT_NAMED)
        end_at_root(stack, CLF_ROOT_NAMED, outcome & HAS_GUESSED);
}
