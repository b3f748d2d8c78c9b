/* Slabs, where pooled stacks come from. A slab is one mapping, cut into equal *slots*. Each slot
 * is a guard, a stack and one extra page:
 *
 *     | guard | the stack's size .......... | page | guard | ...
 *             ^ low                       top ^
 *
 * The extra page holds the records of the stack and of its coroutine. It also lets `top` vary from
 * slot to slot (cache colouring), so that the hot ends of many stacks do not compete for the same
 * cache sets.
 *
 * A slot is *bare* until it is *prepared*: given its guard, and made accessible. A guard costs page
 * tables or mappings, so a long run of free slots is made bare again.
 *
 * The pool's lock guards everything here. */
#ifndef CLF_STACK_SLAB_H
#define CLF_STACK_SLAB_H

#include <clearfiber/stack.h>

struct clf_slab;

/* A pooled stack. This record lies at its top, and its coroutine's record just below. */
struct clf_pooled_stack {
    struct clf_pooled_stack *next; /* while it is in a cache */
    struct clf_slab *slab;
    char *low;
    unsigned size_class;
    bool is_locked;          /* the kernel has refused to free its pages */
    size_t freed_high_water; /* the most bytes used, as far as pages since freed showed it */
    /* Padded, not aligned: an aligned copy would force a frame pointer on its function. */
    char padding[24];
};
_Static_assert(sizeof(struct clf_pooled_stack) == 64, "the record fills one cache line");

/* Sizes round up to a power of two. Each has two size classes: even without a guard, odd with. */
enum {
    CLF_SIZE_SHIFT_MIN = 14,
    CLF_SIZE_SHIFT_MAX = 30,
    CLF_SIZE_CLASSES = 2 * (CLF_SIZE_SHIFT_MAX - CLF_SIZE_SHIFT_MIN + 1),
};

/* For the `stack_size` of an options struct, where 0 means the default. */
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

/* Makes sure that one more slot can be taken later, and maps a slab if need be. A reservation is
 * only a count: it chooses no slot, and touches no memory. */
int clf__slab_reserve(unsigned size_class);
void clf__slab_unreserve(unsigned size_class, size_t reservations);

/* Unmaps the unused slabs that were kept only for reservations since given back. */
void clf__slab_trim(unsigned size_class);

/* Stripping makes runs of free slots bare. The first call chooses the slabs in which slots have
 * been freed, so that frees that go on meanwhile cannot prolong the work. The second does a bounded
 * part of it, and returns false if none was left. */
void clf__slab_plan_stripping(void);
bool clf__slab_strip_some(void);

/* Exchanges a reservation for a slot. Fills `stack`, and sets *destination to where that record
 * belongs. The caller copies it there after unlocking, since that may take a page fault. Fails only
 * if the kernel refuses a guard region while the process is at its limit on mappings; the
 * reservation then remains. */
int clf__slab_take(unsigned size_class, struct clf_pooled_stack *stack,
                   struct clf_pooled_stack **destination);

/* Frees the pages of a stack, and with them its record. Needs no lock. */
void clf__slab_discard(const struct clf_pooled_stack *stack);

/* Frees a slot, and unmaps its slab if no slot of it is in use or needed for a reservation. */
void clf__slab_give(const struct clf_pooled_stack *stack);

enum {
    CLF_SLAB_SAMPLE_MAX = 256
};

/* What a size class holds. A slot is *taken* while its stack is in use or in a cache. */
struct clf_slab_survey {
    size_t mapped_bytes, taken;
    size_t stack_bytes; /* of a slot, without its guard */
    /* The stacks of all taken slots, or else of an even sample of them. */
    size_t sampled;
    char *sample[CLF_SLAB_SAMPLE_MAX];
};

void clf__slab_survey(unsigned size_class, struct clf_slab_survey *survey);

/* Aborts unless the record describes the slot that it lies in. Needs no lock. */
void clf__slab_validate_stack(const struct clf_pooled_stack *stack);

/* The pooled stack that a stack pointer lies in, or in the guard of; or NULL. That stack must not
 * be released meanwhile. Needs no lock, and a signal handler may call it. */
const struct clf_pooled_stack *clf__slab_find(uintptr_t sp);

/* The same, but NULL for a stack without a guard. */
const struct clf_pooled_stack *clf__slab_find_guarded(uintptr_t sp);

#endif
