/* Judges the call chain that the kernel made by following the frame pointer. The kernel follows it
 * wherever it leads, so past the last real frame record the chain holds junk. Junk is recognised
 * because it is not the address after a call. */
#include "unwind/walks.h"

#include "unwind/base_votes.h"

struct chain {
    struct clf_frame_cache *cache;
    struct clf_cursor rest;
    uint64_t address_mask;
    uint32_t *frames;
    uint32_t depth;
    unsigned passed; /* the traits of all frames but the last, together */
    unsigned last;   /* the traits of the last frame */
};

/* The chain omits the caller of a leaf that has made no frame record. On aarch64 that caller is in
 * the link register. */
static void add_link_register(struct chain *chain, const struct clf_user_sample *sample)
{
    struct clf_state state;
    struct clf_cursor rest = chain->rest;
    uint64_t link;
    uint32_t frame;
    clf_state_init(&state, sample);
    if (!clf_state_get(&state, clf_abi_of(sample->machine)->link, &link) ||
        !clf_cache_find_return(chain->cache, link, chain->address_mask, &frame))
        return;
    unsigned traits = clf_cache_traits(chain->cache, frame);
    /* The chain may already have this caller: then either the function is recursive, or it made its
     * record before the CFI said so. */
    bool repeats = ((clf_cursor_u64(&rest) ^ link) & chain->address_mask) == 0;
    if (!clf_can_follow(traits, chain->last) ||
        (repeats && !clf_cache_calls(chain->cache, frame, frame)))
        return;
    chain->frames[chain->depth++] = frame;
    chain->last = traits;
}

/* Takes frames while each could be real. It works on a copy of `chain`, so that the compiler can
 * keep the fields in registers. */
static void take_callers(struct chain *chain)
{
    struct chain local = *chain;
    while (!(local.last & (CLF_HAS_NO_CALLER | CLF_LANDING)) && local.depth < CLF_STACK_DEPTH_MAX) {
        struct clf_cursor rest = local.rest;
        uint64_t address = clf_cursor_u64(&rest);
        uint32_t frame;
        if (rest.failed || !clf_cache_find_return(local.cache, address, local.address_mask, &frame))
            break;
        unsigned traits = clf_cache_traits(local.cache, frame);
        if (!clf_can_follow(traits, local.last))
            break;
        local.frames[local.depth++] = frame;
        local.passed |= local.last;
        local.last = traits;
        local.rest = rest;
    }
    *chain = local;
}

static void take_the_rest(struct chain *chain)
{
    while (clf_cursor_left(&chain->rest) >= 8 && chain->depth < CLF_STACK_DEPTH_MAX) {
        uint64_t address = clf_cursor_u64(&chain->rest) & chain->address_mask;
        chain->frames[chain->depth++] = clf_cache_find(chain->cache, address - 1, true);
    }
}

/* If the chain has stopped at a candidate for a root, casts its vote. Returns whether the chain
 * ends there; it then has the candidate as its last frame, until clf_unwinder_settle decides. */
static bool ends_at_candidate(struct chain *chain, bool is_at_limit)
{
    struct clf_frame_cache *cache = chain->cache;
    struct clf_cursor rest = chain->rest;
    uint32_t caller = chain->frames[chain->depth - 1], shown = caller;
    unsigned passed = chain->passed;
    bool is_planted = !(chain->last & CLF_ENTRY_STUB);
    if (is_planted) {
        uint64_t address = clf_cursor_u64(&rest) & chain->address_mask;
        if (rest.failed || chain->depth == CLF_STACK_DEPTH_MAX ||
            !clf_cache_find_return(cache, address, chain->address_mask, &caller))
            return false;
        /* No call precedes the address, so the byte before it may be another function's. */
        shown = clf_cache_find(cache, address, false);
        passed |= chain->last;
    }
    bool is_last = clf_cursor_left(&rest) < 8;
    if (is_last && is_at_limit)
        return false;
    unsigned vote = clf_base_vote(clf_cache_traits(cache, caller), chain->last, passed, is_last);
    cache->roots[shown].votes |= (uint8_t)vote;
    if (!is_last || passed & (CLF_FP_IS_DATA | CLF_UNREADABLE))
        return false;
    cache->roots[shown].is_candidate = true;
    cache->roots[shown].caller = caller;
    if (is_planted)
        chain->frames[chain->depth++] = shown;
    chain->passed = passed;
    return true;
}

/* Generated code has no CFI to show that it keeps a frame record, so a chain through it may have
 * gaps. But it is there, unlike a missing object's, so a chain that ends in it is cut. */
static enum clf_stack_verdict judge(struct chain *chain, bool is_at_limit, enum clf_root *root)
{
    const unsigned doubtful = CLF_NO_RECORD | CLF_GENERATED;
    unsigned all = chain->passed | chain->last;
    *root = clf_cache_root(chain->cache, chain->frames[chain->depth - 1]);
    if (*root == CLF_ROOT_NONE && chain->last & CLF_LANDING)
        return CLF_CUT_IN_THROW;
    if (*root == CLF_ROOT_NONE && ends_at_candidate(chain, is_at_limit))
        *root = CLF_ROOT_BASE;
    if (*root != CLF_ROOT_NONE) {
        if (all & CLF_ABSENT)
            return CLF_STACK_UNJUDGED;
        return chain->passed & doubtful ? CLF_STACK_GAPPED : CLF_STACK_WHOLE;
    }
    if (all & CLF_ABSENT)
        take_the_rest(chain);
    if (is_at_limit && clf_cursor_left(&chain->rest) < 8)
        return CLF_CUT_DEPTH_LIMIT;
    if (all & CLF_ABSENT)
        return CLF_STACK_UNJUDGED;

    if (chain->last & CLF_ENTRY_STUB && !(chain->passed & CLF_FP_IS_DATA))
        return CLF_CUT_BAD_ROOT;

    /* Data in the frame pointer register can point at a stale return address, so the frame that it
     * led to is dropped. It is unlikely to point at a longer chain. */
    if (chain->depth > 1 && chain->cache->traits[chain->frames[chain->depth - 2]] & CLF_FP_IS_DATA)
        chain->depth--;
    return all & doubtful ? CLF_CUT_NO_FRAME_POINTERS : CLF_CUT_BAD_ROOT;
}

void clf_follow_chain(struct clf_frame_cache *cache, const struct clf_user_sample *sample,
                      uint32_t *frames, struct clf_stack *stack)
{
    struct chain chain = {
        .cache = cache,
        .rest = sample->chain,
        .address_mask = sample->machine ? clf_abi_of(sample->machine)->address_mask : UINT64_MAX,
        .frames = frames,
        .depth = 1,
    };
    frames[0] = clf_cache_find(cache, clf_cursor_u64(&chain.rest), false);
    if (sample->has_call_graph) {
        chain.last = clf_cache_traits(cache, frames[0]);
        if (chain.last & CLF_IN_LINK && sample->machine)
            add_link_register(&chain, sample);
        take_callers(&chain);
        stack->verdict = judge(&chain, sample->chain_is_at_limit, &stack->root);
        stack->root_frame = frames[chain.depth - 1];
        if (chain.last & CLF_HAS_LABEL && chain.depth < CLF_STACK_DEPTH_MAX)
            chain.depth +=
                clf_cache_find_label(cache, clf_cursor_u64(&chain.rest), &frames[chain.depth]);
    }
    stack->depth = chain.depth;
}
