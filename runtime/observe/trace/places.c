#include "observe/trace/places.h"

#include "base/lock.h"
#include "base/safe_read.h"
#include "observe/cfi/rules.h"
#include "sched/fiber.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)
#define NUMBER_MASK UINT64_C(0xffff)

enum {
    WORD = sizeof(uintptr_t),
    INDEX_SIZE = 2 * CLF_FLIGHT_PLACES,
};

enum step_kind {
    STEP_ROOT,         /* the address is no frame of the program's */
    STEP_LAST,         /* its caller cannot be found */
    STEP_FRAME_RECORD, /* as STEP_FROM_FP, where fp points to the saved fp and pc at the CFA */
    STEP_FROM_FP,
    STEP_FROM_SP,
};

static struct clf_lock table_lock;
static struct table {
    struct clf_flight_stack stacks[CLF_FLIGHT_PLACES];
    uint16_t index[INDEX_SIZE]; /* a hash table of their numbers */
} * table;
static _Atomic uint32_t *place_count;

int clf__places_set_up(struct clf_flight_state *state)
{
    if (table)
        return 0;
    void *memory = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return -ENOMEM;
    madvise(memory, sizeof *table, MADV_NOHUGEPAGE);
    state->places = (uintptr_t)memory;
    state->place_count = 1;
    place_count = &state->place_count;
    table = memory;
    return 0;
}

/* A place is counted before it is filled or indexed, so one that was half added is merely lost. */
void clf__places_reset_in_child(void)
{
    table_lock = (struct clf_lock){0};
}

static inline uint64_t mix(uint64_t hash, uintptr_t frame)
{
    return ((hash << 23 | hash >> 41) ^ frame) * GOLDEN;
}

static bool holds(const struct clf_flight_stack *stack, const uintptr_t *frames, size_t depth)
{
    for (size_t i = 0; i < CLF_FLIGHT_DEPTH; i++)
        if (stack->frames[i] != (i < depth ? frames[i] : 0))
            return false;
    return true;
}

static uint16_t intern(const uintptr_t *frames, size_t depth, uint64_t hash)
{
    clf__lock(&table_lock);
    uint16_t *slot;
    for (uint64_t i = hash >> 32;; i++) {
        slot = &table->index[i % INDEX_SIZE];
        if (!*slot || holds(&table->stacks[*slot], frames, depth))
            break;
    }
    if (!*slot && *place_count < CLF_FLIGHT_PLACES) {
        uint32_t number = (*place_count)++;
        /* Not by memcpy, in which ThreadSanitizer would see a race. */
        for (size_t i = 0; i < depth; i++)
            __atomic_store_n(&table->stacks[number].frames[i], frames[i], __ATOMIC_RELAXED);
        __atomic_store_n(slot, (uint16_t)number, __ATOMIC_RELEASE);
    }
    uint16_t number = *slot;
    clf__unlock(&table_lock);
    return number;
}

/* Not by memset, for the same reason: a cache passes from thread to thread. */
static void clear(void *words, size_t size)
{
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((volatile uint64_t *)words)[i] = 0;
}

/* The entry that has the hash, or the empty one that it would go in. */
static inline uint64_t *known_entry(struct clf_place_cache *cache, uint64_t hash)
{
    for (size_t i = hash >> (64 - CLF_KNOWN_PLACE_BITS);; i++) {
        uint64_t *entry = &cache->known[i % (1 << CLF_KNOWN_PLACE_BITS)];
        if (CLF_LIKELY((*entry ^ hash) <= NUMBER_MASK) || !*entry)
            return entry;
    }
}

static __attribute__((cold, noinline)) uint16_t
learn_place(struct clf_place_cache *cache, const uintptr_t *frames, size_t depth, uint64_t hash)
{
    if (++cache->known_count > 1 << (CLF_KNOWN_PLACE_BITS - 1)) {
        clear(cache->known, sizeof cache->known);
        cache->known_count = 1;
    }
    uint16_t number = intern(frames, depth, hash);
    *known_entry(cache, hash) = (hash & ~NUMBER_MASK) | number;
    return number;
}

/* The cache trusts 48 bits of a hash. The chance that two of its stacks share them is 2^-27. */
static inline uint16_t number_of(struct clf_place_cache *cache, const uintptr_t *frames,
                                 size_t depth, uint64_t hash)
{
    uint64_t entry = *known_entry(cache, hash);
    return CLF_LIKELY(entry) ? (uint16_t)entry : learn_place(cache, frames, depth, hash);
}

uint16_t clf__place_of_frames(struct clf_place_cache *cache, const uintptr_t *frames, size_t depth)
{
    uint64_t hash = 0;
    depth = depth < CLF_FLIGHT_DEPTH ? depth : CLF_FLIGHT_DEPTH;
    for (size_t i = 0; i < depth; i++)
        hash = mix(hash, frames[i]);
    return depth ? number_of(cache, frames, depth, hash) : 0;
}

static bool is_saved_at_cfa(struct clf_cfi_rule rule)
{
    return rule.kind == CLF_CFI_SAVED && rule.from == CLF_CFI_CFA && rule.offset < 0 &&
           rule.offset % WORD == 0 && rule.offset / WORD >= INT16_MIN;
}

static struct clf_step find_step(uintptr_t pc)
{
    struct clf_cfi_rules rules;
    if (clf__is_root_address(pc) ||
        !clf__cfi_rules_at(&(struct clf_cfi_objects){0}, pc - 1, &rules))
        return (struct clf_step){.kind = STEP_ROOT};
    struct clf_cfi_rule cfa = rules.of[CLF_CFI_CFA], fp = rules.of[CLF_CFI_FP];
    bool keeps_fp = fp.kind == CLF_CFI_SUM && fp.from == CLF_CFI_FP && fp.offset == 0;
    if (cfa.kind != CLF_CFI_SUM || (cfa.from != CLF_CFI_SP && cfa.from != CLF_CFI_FP) ||
        !is_saved_at_cfa(rules.of[CLF_CFI_PC]) || !(keeps_fp || is_saved_at_cfa(fp)))
        return (struct clf_step){.kind = STEP_LAST};
    struct clf_step step = {.kind = cfa.from == CLF_CFI_FP ? STEP_FROM_FP : STEP_FROM_SP,
                            .cfa = cfa.offset,
                            .saved_pc = (int16_t)(rules.of[CLF_CFI_PC].offset / WORD),
                            .saved_fp = (int16_t)(fp.offset / WORD)};
    if (step.kind == STEP_FROM_FP && step.cfa == 2 * WORD && step.saved_pc == -1 &&
        step.saved_fp == -2)
        step.kind = STEP_FRAME_RECORD;
    return step;
}

/* As known_entry. */
static inline struct clf_step *step_entry(struct clf_place_cache *cache, uintptr_t pc)
{
    for (size_t i = pc * GOLDEN >> (64 - CLF_STEP_BITS);; i++) {
        struct clf_step *step = &cache->steps[i % (1 << CLF_STEP_BITS)];
        if (CLF_LIKELY(step->pc == pc) || !step->pc)
            return step;
    }
}

static __attribute__((cold, noinline)) const struct clf_step *
learn_step(struct clf_place_cache *cache, uintptr_t pc)
{
    if (++cache->step_count > 1 << (CLF_STEP_BITS - 1)) {
        clear(cache->steps, sizeof cache->steps);
        cache->step_count = 1;
    }
    struct clf_step *step = step_entry(cache, pc);
    *step = find_step(pc);
    step->pc = pc & (UINT64_MAX >> 8);
    return step;
}

struct walk {
    uintptr_t pc, sp, fp;
    uintptr_t low; /* `size` bytes from here on are known to be mapped */
    size_t size;
};

static __attribute__((cold, noinline)) uintptr_t load_through_kernel(uintptr_t address)
{
    uintptr_t word = 0;
    clf__read_own_memory(address, &word, sizeof word);
    return word;
}

/* Any other address is in the stack of a nested coroutine, or the result of wrong CFI. Gives 0 if
 * it cannot be read. */
static inline __attribute__((no_sanitize("address"))) uintptr_t load(const struct walk *walk,
                                                                     uintptr_t address)
{
    return CLF_LIKELY(address - walk->low < walk->size && address % WORD == 0)
               ? *(const uintptr_t *)address
               : load_through_kernel(address);
}

static inline struct walk begin_walk(const clf_coro *coro)
{
    const uintptr_t least_page = 4096, sp = (uintptr_t)coro->block.own.sp;
    struct walk walk = {(uintptr_t)coro->block.pc, sp, (uintptr_t)coro->block.own.fp, sp,
                        (uintptr_t)coro - sp};
    /* A fiber's stack has at least a page, so the usual case needs no other field. */
    if (walk.size > least_page && (sp < (uintptr_t)coro->stack || sp > (uintptr_t)coro))
        walk.size = least_page - sp % least_page;
    return walk;
}

static inline const struct clf_step *step_at(struct clf_place_cache *cache, uintptr_t pc)
{
    const struct clf_step *step = step_entry(cache, pc);
    return CLF_LIKELY(step->pc) ? step : learn_step(cache, pc);
}

/* Goes on to the caller's frame. Returns false if there is none, or if that is at `stop`. */
static inline __attribute__((always_inline)) bool
advance(struct walk *walk, const struct clf_step *step, uintptr_t stop)
{
    uintptr_t fp = walk->fp;
    /* A branch of its own, so that the CPU need not wait for the step to follow the chain. */
    if (step->kind == STEP_FRAME_RECORD) {
        if ((walk->sp = fp + 2 * WORD) == stop)
            return false;
        walk->pc = load(walk, fp + WORD);
        walk->fp = load(walk, fp);
    } else {
        walk->sp = (step->kind == STEP_FROM_FP ? fp : walk->sp) + (uintptr_t)(intptr_t)step->cfa;
        if (step->kind <= STEP_LAST || walk->sp == stop)
            return false;
        walk->pc = load(walk, walk->sp + (uintptr_t)step->saved_pc * WORD);
        if (step->saved_fp)
            walk->fp = load(walk, walk->sp + (uintptr_t)step->saved_fp * WORD);
    }
    walk->pc = clf__strip_signature(walk->pc);
    return walk->pc != 0;
}

/* A plain fiber's stack ends in clf_fiber_main, clf_coro_start and the root. */
static __attribute__((cold, noinline)) void find_entry_depth(struct clf_place_cache *cache,
                                                             const clf_coro *coro)
{
    struct walk walk = begin_walk(coro);
    if (walk.size != (uintptr_t)coro - walk.sp ||
        coro->block.entry != (clf_entry_fn *)(void (*)(void))clf_fiber_main)
        return;
    uintptr_t last_sp = 0, sp_before = 0;
    for (unsigned depth = 0; !clf__is_root_address(walk.pc); depth++) {
        sp_before = last_sp;
        last_sp = walk.sp;
        if (depth == CLF_FLIGHT_DEPTH || !advance(&walk, step_at(cache, walk.pc), 0))
            return;
    }
    cache->entry_depth = sp_before ? (uintptr_t)coro - sp_before : 0;
}

uint16_t clf__place_of_suspended(struct clf_place_cache *cache, const clf_coro *coro)
{
    struct walk walk = begin_walk(coro);
    uintptr_t frames[CLF_FLIGHT_DEPTH], stop = (uintptr_t)coro - cache->entry_depth;
    const struct clf_step *step;
    uint64_t hash = 0;
    size_t depth = 0;
    do {
        if ((step = step_at(cache, walk.pc))->kind == STEP_ROOT)
            break;
        hash = mix(hash, frames[depth++] = walk.pc);
    } while (depth < CLF_FLIGHT_DEPTH && advance(&walk, step, stop));
    if (CLF_UNLIKELY(!cache->entry_depth) && clf__is_root_address(walk.pc))
        find_entry_depth(cache, coro);
    return depth ? number_of(cache, frames, depth, hash) : 0;
}
