/* Walks a copied stack by the rules compiled from CFI, and by the frame pointer through code that
 * has none.
 *
 * However a caller was found, it is accepted only if it lies in code, after a call. A walk that has
 * gone wrong therefore ends, instead of reporting junk. */
#include "unwind/walks.h"

#include "unwind/overrun.h"

#include <string.h>

struct walk {
    struct clf_frame_cache *cache;
    const struct clf_abi *abi;
    struct clf_state state;
    uint32_t *frames;
    struct clf_trail *trail; /* or NULL */
    uint32_t depth;
    uint32_t sure_depth; /* frames beyond it were guessed, in objects that cannot confirm them */
    bool is_interrupted; /* the last frame is the leaf, or was interrupted by a signal */
    enum clf_stack_verdict first_guess; /* why a step was first guessed, or CLF_STACK_WHOLE */
};

static inline bool recover(struct clf_state *state, const struct clf_recipe *recipe,
                           const uint64_t *cfa, uint64_t *value)
{
    uint64_t offset = (uint64_t)(int64_t)recipe->offset;
    if (recipe->source == CLF_SAVED_AT_CFA && cfa)
        return clf_state_read(state, *cfa + offset, value);
    if (recipe->source == CLF_FROM_REGISTER && clf_state_get(state, recipe->base, value)) {
        *value += offset;
        return true;
    }
    if (recipe->source == CLF_FROM_CFA && cfa) {
        *value = *cfa + offset;
        return true;
    }
    return recipe->ops && clf_state_evaluate(state, recipe->ops, recipe->op_count, cfa, value) &&
           (recipe->source == CLF_FROM_OPS || clf_state_read(state, *value, value));
}

/* An aarch64 frame record does not tell where its frame ends, so a step by the frame pointer loses
 * the stack pointer. The next frame's CFI says how far its own record is from the CFA, which
 * recovers it. */
static bool find_cfa_by_record(struct walk *walk, const struct clf_rule *rule, unsigned traits,
                               uint64_t *cfa)
{
    for (uint32_t i = 0; i < rule->count && !(traits & CLF_NO_RECORD); i++) {
        const struct clf_recipe *recipe = &rule->saved[i];
        if (recipe->target == walk->abi->fp && recipe->source == CLF_SAVED_AT_CFA &&
            clf_state_get(&walk->state, recipe->target, cfa)) {
            *cfa -= (uint64_t)(int64_t)recipe->offset;
            return true;
        }
    }
    return false;
}

/* A compiler's CFI does not say when an epilogue has popped a register: the register's slot just
 * ends up below the stack pointer, outside the copy. The register then holds the caller's value
 * already, so it is left alone. perf's unwinder gives up here. */
static inline void pop_registers(struct clf_state *state, const struct clf_rule *rule, uint64_t cfa,
                                 uint64_t sp)
{
    for (uint32_t i = 0; i < rule->count; i++) {
        const struct clf_recipe *recipe = rule->saved + i;
        uint64_t slot = cfa + (uint64_t)(int64_t)recipe->offset, value;
        if (slot < sp)
            continue;
        if (clf_state_read(state, slot, &value))
            clf_state_set(state, recipe->target, value);
        else
            clf_state_forget(state, recipe->target);
    }
}

static void restore_registers(struct walk *walk, const struct clf_rule *rule, uint64_t cfa,
                              uint64_t sp)
{
    struct clf_state callee = walk->state;
    clf_state_set(&walk->state, walk->abi->sp, cfa);
    for (uint32_t i = 0; i < rule->count; i++) {
        const struct clf_recipe *recipe = rule->saved + i;
        uint64_t value;
        callee.missed = 0;
        if (recover(&callee, recipe, &cfa, &value))
            clf_state_set(&walk->state, recipe->target, value);
        else if (!callee.missed || callee.missed >= sp)
            clf_state_forget(&walk->state, recipe->target);
    }
}

static inline bool step_by_rule(struct walk *walk, const struct clf_rule *rule, unsigned traits,
                                uint64_t *pc)
{
    struct clf_state *state = &walk->state;
    uint64_t cfa, sp = state->registers[walk->abi->sp]; /* if stale, still a lower bound */
    if (!recover(state, &rule->cfa, NULL, &cfa) && !find_cfa_by_record(walk, rule, traits, &cfa))
        return false;
    /* The stack pointer must rise with each step, so that a walk cannot loop. */
    bool may_stay = walk->is_interrupted || traits & CLF_JUMPED_TO;
    if (rule->only_pops && (cfa < sp || (cfa == sp && !may_stay)))
        return false;
    if (!recover(state, &rule->pc, &cfa, pc))
        return false;
    if (rule->only_pops) {
        pop_registers(state, rule, cfa, sp);
        clf_state_set(state, walk->abi->sp, cfa);
    } else {
        restore_registers(walk, rule, cfa, sp);
    }
    return walk->is_interrupted || rule->only_pops || state->registers[walk->abi->sp] != sp;
}

static bool is_called_from(struct walk *walk, uint64_t pc)
{
    uint32_t caller;
    return clf_cache_find_return(walk->cache, pc, walk->abi->address_mask, &caller) &&
           clf_cache_calls(walk->cache, caller, walk->frames[walk->depth - 1]);
}

static enum clf_stack_verdict why_no_rule(const struct walk *walk, uint32_t frame, unsigned traits)
{
    if (!(traits & CLF_ABSENT))
        return CLF_CUT_NO_CFI;
    const char *object = clf_profile_frame(walk->cache->profile, frame)->object;
    return object && strcmp(object, CLF_VDSO) == 0 ? CLF_CUT_NO_VDSO : CLF_CUT_NO_OBJECT;
}

/* The frame pointer may be an outer frame's, so the step is a guess unless the code confirms it. */
static bool step_without_rule(struct walk *walk, enum clf_stack_verdict why, uint64_t *pc)
{
    const struct clf_abi *abi = walk->abi;
    struct clf_state *state = &walk->state;
    uint64_t sp = state->registers[abi->sp], record, fp;
    bool has_record = clf_state_get(state, abi->fp, &record) && record >= sp && record % 8 == 0 &&
                      clf_state_read(state, record, &fp) && clf_state_read(state, record + 8, pc);
    if (!has_record || !is_called_from(walk, *pc)) {
        struct clf_rule entry;
        uint64_t cfa = sp + 8, direct;
        clf_rule_at_entry(abi, 0, &entry);
        if (walk->is_interrupted && recover(state, &entry.pc, &cfa, &direct) &&
            is_called_from(walk, direct)) {
            /* A link register says nothing of how far the stack pointer has moved since. */
            if (abi->link)
                clf_state_forget(state, abi->sp);
            else
                clf_state_set(state, abi->sp, cfa);
            *pc = direct;
            return true;
        }
        if (walk->first_guess == CLF_STACK_WHOLE)
            walk->first_guess = why;
    }
    if (!has_record)
        return false;
    state->known = 0;
    clf_state_set(state, abi->fp, fp);
    clf_state_set(state, abi->sp, record + 16);
    if (abi->link)
        clf_state_forget(state, abi->sp);
    return true;
}

static inline void leave_trail(struct walk *walk, uint32_t index, uint64_t pc)
{
    if (!walk->trail)
        return;
    walk->trail->addresses[index] = pc;
    walk->trail->knows_fp = clf_state_get(&walk->state, walk->abi->fp, &walk->trail->fp);
}

static inline bool add_caller(struct walk *walk, uint64_t pc, unsigned callee, bool by_rule)
{
    struct clf_frame_cache *cache = walk->cache;
    uint32_t frame;
    walk->is_interrupted = callee & CLF_SIGNAL;
    if (walk->is_interrupted && clf_cache_is_code(cache, pc))
        frame = clf_cache_find(cache, pc, false);
    else if (!clf_cache_find_return(cache, pc, walk->abi->address_mask, &frame))
        return false;
    clf_cache_rule(cache, frame); /* this also finds the traits */
    unsigned traits = cache->traits[frame];
    if (!clf_can_follow(traits, callee))
        return false;
    if (walk->abi->link && !walk->is_interrupted)
        clf_state_forget(&walk->state, walk->abi->link);
    clf_state_set(&walk->state, walk->abi->pc, pc);
    leave_trail(walk, walk->depth, pc);
    walk->frames[walk->depth++] = frame;
    if (by_rule || !(traits & CLF_ABSENT))
        walk->sure_depth = walk->depth;
    return true;
}

/* Walks as far as it can. Returns why it stopped, as far as the last step shows. */
static enum clf_stack_verdict run(struct walk *walk)
{
    while (walk->depth < CLF_STACK_DEPTH_MAX) {
        uint32_t frame = walk->frames[walk->depth - 1];
        const struct clf_rule *rule = clf_cache_rule(walk->cache, frame);
        unsigned traits = walk->cache->traits[frame];
        uint64_t pc;
        if (traits & CLF_ENDS_STACK)
            return CLF_STACK_WHOLE;
        if (traits & CLF_ENTRY_STUB)
            return CLF_CUT_BAD_ROOT;
        if (traits & CLF_LEFT_STACK)
            return CLF_CUT_OTHER_STACK;
        if (traits & CLF_LANDING)
            return CLF_CUT_IN_THROW;
        if (!rule) {
            enum clf_stack_verdict why = why_no_rule(walk, frame, traits);
            if (traits & CLF_NOT_CODE || clf_cache_root(walk->cache, frame) ||
                !step_without_rule(walk, why, &pc) || !add_caller(walk, pc, traits, false))
                return why;
            continue;
        }
        walk->state.missed = 0;
        if (!step_by_rule(walk, rule, traits, &pc))
            return walk->state.missed ? CLF_CUT_STACK_COPY : CLF_CUT_BAD_ROOT;
        if (!add_caller(walk, pc, traits, true))
            return CLF_CUT_BAD_ROOT;
    }
    return CLF_CUT_DEPTH_LIMIT;
}

static enum clf_stack_verdict explain(struct walk *walk, enum clf_stack_verdict stop,
                                      const struct clf_user_sample *sample, struct clf_stack *stack)
{
    const struct clf_state *state = &walk->state;
    uint32_t last = walk->frames[walk->depth - 1];
    size_t copied = clf_cursor_left(&state->copy);
    stack->root = clf_cache_root(walk->cache, last);
    stack->root_frame = last;
    if (stack->root != CLF_ROOT_NONE)
        return walk->first_guess == CLF_STACK_WHOLE ? CLF_STACK_WHOLE : CLF_STACK_GAPPED;
    if (copied == 0)
        return CLF_CUT_NO_USER_STACK;
    uint64_t height = state->registers[walk->abi->sp] - state->copy_address;
    if (clf_overrun_of(height, copied, sample->stack_size_asked) == CLF_OVERRUN_NONE)
        return CLF_CUT_OTHER_STACK;
    if (stop == CLF_CUT_STACK_COPY) {
        uint64_t distance = state->missed - state->copy_address;
        stack->overrun = clf_overrun_of(distance, copied, sample->stack_size_asked);
        if (stack->overrun == CLF_OVERRUN_NONE || stack->overrun == CLF_OVERRUN_TOP)
            stop = CLF_CUT_BAD_ROOT;
        else
            stack->bytes_wanted = distance + 8;
    }
    if (stop == CLF_CUT_BAD_ROOT && walk->first_guess != CLF_STACK_WHOLE)
        return walk->first_guess;
    return stop == CLF_CUT_BAD_ROOT && walk->cache->traits[last] & CLF_UNDECLARED_PUSH
               ? CLF_CUT_NO_CFI
               : stop;
}

static void add_label(struct walk *walk)
{
    uint32_t root = walk->frames[walk->depth - 1];
    unsigned traits = walk->cache->traits[root];
    const struct clf_rule *rule = traits & CLF_HAS_LABEL ? walk->cache->rules[root] : NULL;
    uint64_t pc;
    if (rule && walk->depth < CLF_STACK_DEPTH_MAX && step_by_rule(walk, rule, traits, &pc) &&
        clf_cache_find_label(walk->cache, pc, &walk->frames[walk->depth])) {
        leave_trail(walk, walk->depth, pc);
        walk->sure_depth = ++walk->depth;
    }
}

bool clf_walk_copy(struct clf_frame_cache *cache, const struct clf_user_sample *sample,
                   uint32_t *frames, struct clf_trail *trail, struct clf_stack *stack)
{
    struct walk walk = {
        .cache = cache,
        .abi = clf_abi_of(sample->machine),
        .frames = frames,
        .trail = trail,
        .depth = 1,
        .sure_depth = 1,
        .is_interrupted = true,
        .first_guess = CLF_STACK_WHOLE,
    };
    uint64_t pc;
    clf_state_init(&walk.state, sample);
    if (!clf_state_get(&walk.state, walk.abi->pc, &pc) ||
        !clf_state_get(&walk.state, walk.abi->sp, &walk.state.copy_address))
        return false;
    walk.state.copy = sample->stack;
    frames[0] = clf_cache_find(cache, pc, false);
    leave_trail(&walk, 0, pc);
    stack->verdict = explain(&walk, run(&walk), sample, stack);
    add_label(&walk);
    stack->depth = walk.sure_depth;
    if (trail) {
        trail->knows_fp &= walk.depth == walk.sure_depth;
        trail->has_guessed = walk.first_guess != CLF_STACK_WHOLE;
    }
    return true;
}
