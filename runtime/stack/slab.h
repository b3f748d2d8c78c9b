/* Slabs: mappings cut into equal slots, each a guard, a stack and one page more.
 *
 *     | guard | the stack's size .......... | page | guard | ...
 *             ^ low                       top ^
 *
 * The extra page holds the owner's records, and lets `top` vary from slot to
 * slot so that the hot ends of many stacks do not compete for the same cache sets.
 *
 * The pool's lock guards everything here. */
#ifndef CLF_STACK_SLAB_H
#define CLF_STACK_SLAB_H

#include <clearfiber/stack.h>

struct clf_slab;

/* A pooled stack. This record lies at its top, and its owner's lie just below. */
struct clf_pooled_stack {
    struct clf_pooled_stack *next; /* while idle */
    struct clf_slab *slab;
    char *low;
    unsigned size_class;
} __attribute__((aligned(64)));

/* Sizes round up to a power of two, and each comes with and without a guard. */
enum {
    CLF_SIZE_SHIFT_MIN = 14,
    CLF_SIZE_SHIFT_MAX = 30,
    CLF_SIZE_CLASSES = 2 * (CLF_SIZE_SHIFT_MAX - CLF_SIZE_SHIFT_MIN + 1),
};

/* Of an option, where 0 means the default. */
static inline bool clf__stack_size_is_valid(size_t size)
{
    return size == 0 || (size >= CLF_STACK_SIZE_MIN && size <= CLF_STACK_SIZE_MAX);
}

/* `size` is from CLF_STACK_SIZE_MIN to CLF_STACK_SIZE_MAX. */
static inline unsigned clf__size_class(size_t size, bool guarded)
{
    unsigned shift = 64 - (unsigned)__builtin_clzl(size - 1);
    return 2 * (shift - CLF_SIZE_SHIFT_MIN) + guarded;
}

static inline size_t clf__size_class_bytes(unsigned size_class)
{
    return (size_t)1 << (size_class / 2 + CLF_SIZE_SHIFT_MIN);
}

/* Sets one slot aside, mapping a slab if need be, but names and touches none. */
int clf__slab_reserve(unsigned size_class);
void clf__slab_unreserve(unsigned size_class, size_t promises);

/* Unmaps the slabs that only forgiven promises had kept. */
void clf__slab_trim(unsigned size_class);

/* Exchanges a promise for a slot. Fills `stack`, and sets *place to where that
 * record belongs, which the caller touches outside the lock. It fails, and the
 * promise stands, only if a guard region is refused at the mapping limit. */
int clf__slab_take(unsigned size_class, struct clf_pooled_stack *stack,
                   struct clf_pooled_stack **place);

/* Frees the pages of a stack, and with them its record. Needs no lock. */
void clf__slab_discard(const struct clf_pooled_stack *stack);

/* Frees a slot, and unmaps its slab if that was the last. */
void clf__slab_give(const struct clf_pooled_stack *stack);

/* The guarded stack that the caller runs on, given its stack pointer, which may be in the
 * guard; or NULL. Needs no lock, and a signal handler may call it. */
const struct clf_pooled_stack *clf__slab_find_guarded(uintptr_t sp);

#endif
