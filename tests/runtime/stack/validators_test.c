/* The validators of the stack caches and the slabs catch each kind of corruption, and pass a sound
 * pool. The sources are included so that the test can reach their private state. */
#include "runtime/corruption.h"
#include "stack/pool.c" /* NOLINT(bugprone-suspicious-include) */
#include "stack/slab.c" /* NOLINT(bugprone-suspicious-include) */

enum {
    CLASS = 0, /* the smallest size, with no guard: so its slabs are open */
    TAKEN = 5,
};

static struct clf_pooled_stack *stacks[TAKEN];
static struct clf_stack_list *own_cache;
static struct size_class *const slabs = &size_classes[CLASS];
static struct clf_slab *newest;

/* Slabs have 1, 1, 2 and 4 slots, so stack 4 lies in the newest, which has three more available.
 * Stacks 0 to 2 go to the thread's cache. */
static void fill_pool(void)
{
    for (int i = 0; i < TAKEN; i++)
        REQUIRE(clf__pool_take(CLASS, &stacks[i]) == 0);
    for (int i = 0; i < 3; i++)
        clf__pool_give(stacks[i]);
    own_cache = &clf__stack_cache[CLASS];
    newest = stacks[4]->slab;
    REQUIRE(own_cache->count == 3 && available_slots(newest) == 3);
}

static void take(void)
{
    clf__pool_take(CLASS, &(struct clf_pooled_stack *){NULL});
}

static void take_slot(void)
{
    clf__slab_take(CLASS, &(struct clf_pooled_stack){0}, &(struct clf_pooled_stack *){NULL});
}

static void reserve_slot(void)
{
    clf__slab_reserve(CLASS);
}

static void free_a_slot_twice(void)
{
    for (int i = 0; i < 2; i++) { /* other slots in use, which keep the slab mapped */
        reserve_slot();
        take_slot();
    }
    clf__slab_give(stacks[4]);
    clf__slab_give(stacks[4]);
}

// clang-format off
#define IN_CACHE(X, name, fault, ...) X(name, "stack cache: " fault, fill_pool(); __VA_ARGS__)
#define IN_SLABS(X, name, fault, ...) X(name, "stack slabs: " fault, fill_pool(); __VA_ARGS__)

#define CORRUPTIONS(X)                                                                             \
    IN_CACHE(X, released_twice, "a stack is released twice", clf__pool_give(stacks[1]))            \
    IN_CACHE(X, no_such_class, "there is no such size class", clf__pool_reserve(CLF_SIZE_CLASSES)) \
    IN_CACHE(X, count_zero, "the count and the list disagree", own_cache->count = 0; take())       \
    IN_CACHE(X, over_limit, "it holds more stacks than its limit", own_cache->limit = 2; take())   \
    IN_CACHE(X, reservations_over_limit, "it holds more reservations than its limit",              \
             own_cache->reservations = own_cache->limit + 1; clf__pool_unreserve(CLASS))           \
    IN_CACHE(X, cache_cycle, "the list is longer than its count",                                  \
             stacks[0]->next = stacks[2]; take())                                                  \
    IN_CACHE(X, cache_cut, "the list is shorter than its count",                                   \
             stacks[1]->next = NULL; clf__pool_take_reserved(CLASS, &stacks[0]))                   \
    IN_CACHE(X, wrong_class, "a stack is in the wrong size class",                                 \
             stacks[0]->size_class++; take())                                                      \
    IN_CACHE(X, shared_on_take, "the list is shorter than its count",                              \
             spill(own_cache, 0); shared_cache[CLASS].count++; take())                             \
    IN_CACHE(X, shared_on_spill, "the list is shorter than its count",                             \
             shared_cache[CLASS].count++; spill(own_cache, 0))                                     \
    IN_CACHE(X, shared_on_decay, "the count and the list disagree",                                \
             shared_cache[CLASS].count++; clf__pool_expire_unneeded())                             \
                                                                                                   \
    IN_SLABS(X, wrong_slab, "a stack lies outside its slab", stacks[0]->slab = newest; take())     \
    IN_SLABS(X, wrong_low, "a stack's record does not match its slot",                             \
             stacks[3]->low += 16; clf__pool_give(stacks[3]))                                      \
    IN_SLABS(X, overbooked, "more slots are reserved than are available",                          \
             slabs->reserved = 4; take_slot())                                                     \
    IN_SLABS(X, slots_invented, "more slots are available than exist",                             \
             slabs->slots = 2; reserve_slot())                                                     \
    IN_SLABS(X, open_and_growing, "the growing slab has no slot to prepare",                       \
             slabs->growing = newest; reserve_slot())                                              \
    IN_SLABS(X, undercounted, "an available slot is not counted",                                  \
             slabs->available--; reserve_slot())                                                   \
    IN_SLABS(X, slab_unlisted, "a slot counted as available is missing",                           \
             clf__list_remove(&slabs->with_room, &newest->with_room); clf__slab_trim(CLASS))                                \
    IN_SLABS(X, back_link, "a list's forward and backward links disagree",                         \
             newest->with_room.previous = &newest->with_room; reserve_slot())                           \
    IN_SLABS(X, unpublished, "a listed slab is not published",                                     \
             newest->published = NULL; reserve_slot())                                             \
    IN_SLABS(X, overprepared, "a slab's counts of free, prepared and all slots are out of order",  \
             newest->prepared = 5; reserve_slot())                                                 \
    IN_SLABS(X, full_but_listed, "a full slab is listed as having room",                           \
             newest->prepared = 4; reserve_slot())                                                 \
    IN_SLABS(X, unprepared_slot, "a free slot was never prepared",                                 \
             stacks[4]->low += newest->slot_size; clf__slab_give(stacks[4]))                       \
    IN_SLABS(X, free_twice, "a slot is free twice", free_a_slot_twice())                           \
    IN_SLABS(X, none_in_use, "a slot is given back to a slab that has none in use",                \
             reserve_slot(); clf__slab_give(stacks[4]); clf__slab_give(stacks[4]))                 \
    IN_SLABS(X, unreserved, "a slot is taken without a reservation", take_slot())                  \
    IN_SLABS(X, never_reserved, "more reservations are given back than were made",                 \
             clf__slab_unreserve(CLASS, 1))

CORRUPTIONS(DEFINE_CORRUPTION)
// clang-format on

static void use_a_sound_pool(void)
{
    fill_pool();
    REQUIRE(clf__pool_reserve(CLASS) == 0 && clf__pool_take_reserved(CLASS, &stacks[2]) == 0);
    spill(own_cache, 0);
    for (int i = 2; i < TAKEN; i++)
        clf__pool_give(stacks[i]);
    clf__pool_expire_unneeded();
    clf_stack_trim();
    REQUIRE(slabs->slots == 0);
}

TEST(a_sound_pool_passes)
{
    child_must_succeed(use_a_sound_pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_sound_pool_passes),
                                       CORRUPTIONS(LIST_CORRUPTION)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
