#include "stack/slab.h"

#include "base/compiler.h"
#include "base/invariant.h"
#include "base/list_validate.h"
#include "base/scramble.h"
#include "block.h"
#include "stack/os.h"

#include <stdlib.h>

enum {
    SLOTS_MAX = 4096,
    /* A size class's first stacks are guarded by mprotect even if the kernel has guard regions,
     * since gdb's gcore cannot read past a guard region. That uses 2,048 mappings. */
    SLOTS_WITH_OWN_MAPPING = 1024,
    /* Cache colouring. While stacks are few, their tops vary over many cache lines, so that all
     * stay in the cache. Later ones vary less, so that a shallow fiber touches only one page. */
    SLOTS_SPREAD_WIDELY = 4096,
    WIDE_SPREAD_LINES = 47,
    NARROW_SPREAD_LINES = 11,
    CACHE_LINE = 64,
    SLOTS_STRIPPED_AT_ONCE = 256, /* bounds how long the pool's lock is held */
};
#define SLAB_BYTES_MAX ((size_t)2 << 30)
#define SLABS "stack slabs"

/* A signal handler searches these records without the lock, so they are reused and never freed. */
struct clf_slab {
    struct clf_slab *older;
    char *_Atomic published; /* `memory`, while it is mapped and its geometry is fixed; else NULL */
    struct clf_link with_room;
    char *memory;
    size_t slot_size, guard_size;
    unsigned slots;
    unsigned spread_lines;
    unsigned size_class;
    bool open;         /* mapped writable as a whole; otherwise each slot is, as it is prepared */
    bool has_new_free; /* slots were freed since stripping was last planned */
    bool is_to_be_stripped;
    unsigned prepared; /* how many slots are not bare */
    unsigned lost;     /* how many of those the kernel refused to make accessible again */
    unsigned free_count;
    /* Slot numbers. Below `free_count` are those that are prepared and not in use, and from
     * `prepared` up those that are bare. */
    uint16_t *idle_slots;
};

static struct clf_slab *_Atomic newest_slab;

static struct clf_slab *slab_at(struct clf_link *with_room)
{
    return with_room ? CLF_CONTAINER(with_room, struct clf_slab, with_room) : NULL;
}

static struct size_class {
    struct clf_list with_room; /* the slabs that have an available slot */
    struct clf_slab *growing;  /* a slab that is not open, and has slots to prepare */
    size_t slots;
    size_t available, reserved; /* slots; never fewer available than reserved */
} size_classes[CLF_SIZE_CLASSES];

static size_t slab_bytes(const struct clf_slab *slab)
{
    return slab->slots * slab->slot_size;
}

/* Slots that can be taken without another mapping, and so can be reserved. */
static unsigned available_slots(const struct clf_slab *slab)
{
    return slab->free_count + (slab->open ? slab->slots - slab->prepared : 0);
}

struct slot_set {
    uint64_t bits[SLOTS_MAX / 64];
};

static bool has_slot(const struct slot_set *set, unsigned slot)
{
    return set->bits[slot / 64] >> slot % 64 & 1;
}

static void add_slot(struct slot_set *set, unsigned slot)
{
    set->bits[slot / 64] |= UINT64_C(1) << slot % 64;
}

/* The slots that entries `first` up to `end` of `idle_slots` name. */
static struct slot_set listed_slots(const struct clf_slab *slab, unsigned first, unsigned end)
{
    struct slot_set set = {0};
    for (unsigned i = first; i < end; i++)
        add_slot(&set, slab->idle_slots[i]);
    return set;
}

/* Returns how many entries it visited. */
static size_t walk_slab(const struct clf_slab *slab)
{
    CLF_INVARIANT(slab->published == slab->memory, SLABS, "a listed slab is not published");
    CLF_INVARIANT(slab->free_count <= slab->prepared && slab->prepared <= slab->slots, SLABS,
                  "a slab's counts of free, prepared and all slots are out of order");
    CLF_INVARIANT(available_slots(slab) > 0, SLABS, "a full slab is listed as having room");
    struct slot_set bare = listed_slots(slab, slab->prepared, slab->slots), seen = {0};
    for (unsigned i = 0; i < slab->free_count; i++) {
        unsigned slot = slab->idle_slots[i];
        CLF_INVARIANT(slot < slab->slots && !has_slot(&bare, slot), SLABS,
                      "a free slot was never prepared");
        CLF_INVARIANT(!has_slot(&seen, slot), SLABS, "a slot is free twice");
        add_slot(&seen, slot);
    }
    return 1 + slab->free_count + slab->slots - slab->prepared;
}

/* The validator of a size class: see base/invariant.h. */
CLF_USES_THREAD_LOCALS static void validate(const struct size_class *class)
{
    static CLF_THREAD_LOCAL size_t debt;
    const struct clf_slab *growing = class->growing;
    CLF_INVARIANT(class->reserved <= class->available, SLABS,
                  "more slots are reserved than are available");
    CLF_INVARIANT(class->available <= class->slots, SLABS, "more slots are available than exist");
    CLF_INVARIANT(!growing || (!growing->open && growing->prepared < growing->slots), SLABS,
                  "the growing slab has no slot to prepare");
    if (!clf__walk_is_due(&debt))
        return;
    size_t available = 0;
    for (struct clf_link *link = NULL;
         (link = clf__list_validated_next(&class->with_room, link, SLABS));) {
        const struct clf_slab *slab = slab_at(link);
        debt += walk_slab(slab);
        available += available_slots(slab);
        CLF_INVARIANT(available <= class->available, SLABS, "an available slot is not counted");
    }
    CLF_INVARIANT(available == class->available, SLABS, "a slot counted as available is missing");
}

/* Records that a slab has `gained` more available slots. It moves to the head of the list, so that
 * a slot that was used before is taken ahead of one that has yet to be prepared. */
static void count_available(struct size_class *class, struct clf_slab *slab, unsigned gained)
{
    if (available_slots(slab) > gained)
        clf__list_remove(&class->with_room, &slab->with_room);
    clf__list_insert_after(&class->with_room, NULL, &slab->with_room);
    class->available += gained;
}

/* Each new slab doubles its size class, up to a limit. So a few stacks take little address space,
 * and a million take few mappings. */
static unsigned slots_to_add(const struct size_class *class, size_t slot_size)
{
    size_t slots = class->slots;
    if (slots > SLOTS_MAX)
        slots = SLOTS_MAX;
    if (slots > SLAB_BYTES_MAX / slot_size)
        slots = SLAB_BYTES_MAX / slot_size;
    return slots > 0 ? (unsigned)slots : 1;
}

static int map_slab(struct clf_slab *slab, bool may_use_guard_regions)
{
    int error = clf__os_reserve(slab_bytes(slab), &slab->memory);
    if (error)
        return error;
    slab->open = slab->guard_size == 0 ||
                 (may_use_guard_regions && clf__os_install_guard(slab->memory, slab->guard_size));
    if (slab->open && (error = clf__os_open(slab->memory, slab_bytes(slab))))
        clf__os_unmap(slab->memory, slab_bytes(slab));
    return error;
}

static struct clf_slab *unused_slab(void)
{
    struct clf_slab *slab = newest_slab;
    while (slab && slab->published)
        slab = slab->older;
    if (!slab && (slab = calloc(1, sizeof *slab))) {
        slab->older = newest_slab;
        newest_slab = slab;
    }
    return slab;
}

static int add_slab(unsigned size_class)
{
    struct size_class *class = &size_classes[size_class];
    size_t page = clf__os_page_size();
    size_t guard_size = size_class % 2 ? CLF_STACK_GUARD_SIZE : 0;
    size_t stack_size = (clf__size_class_bytes(size_class) + page - 1) & ~(page - 1);
    size_t slot_size = guard_size + stack_size + page;
    unsigned slots = slots_to_add(class, slot_size);

    struct clf_slab *slab = unused_slab();
    if (!slab || !(slab->idle_slots = malloc(slots * sizeof *slab->idle_slots)))
        return -ENOMEM;
    slab->slot_size = slot_size;
    slab->guard_size = guard_size;
    slab->slots = slots;
    slab->spread_lines =
        class->slots < SLOTS_SPREAD_WIDELY ? WIDE_SPREAD_LINES : NARROW_SPREAD_LINES;
    slab->size_class = size_class;
    slab->prepared = slab->lost = slab->free_count = 0;
    for (unsigned slot = 0; slot < slots; slot++)
        slab->idle_slots[slot] = (uint16_t)slot;
    int error;
    while ((error = map_slab(slab, class->slots >= SLOTS_WITH_OWN_MAPPING))) {
        slab->slots /= 2; /* a limit may still leave room for fewer */
        if (error != -ENOMEM || slab->slots == 0) {
            free(slab->idle_slots);
            return error;
        }
    }
    slab->published = slab->memory;
    class->slots += slab->slots;
    if (slab->open)
        count_available(class, slab, slab->slots);
    else
        class->growing = slab;
    return 0;
}

static void remove_if_unused(struct size_class *class, struct clf_slab *slab)
{
    if (slab->free_count + slab->lost < slab->prepared ||
        class->available - available_slots(slab) < class->reserved)
        return;
    slab->published = NULL;
    if (!clf__os_unmap(slab->memory, slab_bytes(slab))) {
        slab->published = slab->memory;
        return;
    }
    class->slots -= slab->slots;
    class->available -= available_slots(slab);
    if (available_slots(slab) > 0)
        clf__list_remove(&class->with_room, &slab->with_room);
    if (class->growing == slab)
        class->growing = NULL;
    free(slab->idle_slots);
}

static int prepare_slot(struct clf_slab *slab)
{
    char *slot = slab->memory + slab->idle_slots[slab->prepared] * slab->slot_size;
    int error = 0;
    if (!slab->open)
        error = clf__os_open(slot + slab->guard_size, slab->slot_size - slab->guard_size);
    else if (slab->guard_size && !clf__os_install_guard(slot, slab->guard_size))
        error = clf__os_close(slot, slab->guard_size); /* the program has locked its memory */
    if (!error)
        slab->idle_slots[slab->free_count++] = slab->idle_slots[slab->prepared++];
    return error;
}

static bool is_of_class(const struct clf_slab *slab, unsigned size_class)
{
    return slab->published && slab->size_class == size_class;
}

static struct clf_slab *slab_to_grow(unsigned size_class)
{
    struct clf_slab *slab = newest_slab;
    while (slab && !(is_of_class(slab, size_class) && !slab->open && slab->prepared < slab->slots))
        slab = slab->older;
    return slab;
}

int clf__slab_reserve(unsigned size_class)
{
    struct size_class *class = &size_classes[size_class];
    CLF_VALIDATE(validate(class));
    while (class->available == class->reserved) {
        if (!class->growing)
            class->growing = slab_to_grow(size_class);
        struct clf_slab *slab = class->growing;
        int error = slab ? prepare_slot(slab) : add_slab(size_class);
        if (error && slab)
            remove_if_unused(class, slab);
        if (error)
            return error;
        if (slab)
            count_available(class, slab, 1);
        if (slab && slab->prepared == slab->slots)
            class->growing = NULL;
    }
    class->reserved++;
    CLF_VALIDATE(validate(class));
    return 0;
}

void clf__slab_unreserve(unsigned size_class, size_t reservations)
{
    CLF_VALIDATE(validate(&size_classes[size_class]));
    CLF_INVARIANT(size_classes[size_class].reserved >= reservations, SLABS,
                  "more reservations are given back than were made");
    size_classes[size_class].reserved -= reservations;
}

void clf__slab_trim(unsigned size_class)
{
    struct size_class *class = &size_classes[size_class];
    for (struct clf_slab *slab = slab_at(class->with_room.first), *next; slab; slab = next) {
        next = slab_at(slab->with_room.next);
        remove_if_unused(class, slab);
    }
    CLF_VALIDATE(validate(class));
}

/* Makes the slots from `first` up to `end` bare. None is in use, and at least one is free. */
static void strip_run(struct clf_slab *slab, unsigned first, unsigned end)
{
    struct size_class *class = &size_classes[slab->size_class];
    char *memory = slab->memory + first * slab->slot_size;
    size_t size = (end - first) * slab->slot_size, span = clf__os_page_table_span();
    bool spans_a_page_table = -(uintptr_t)memory % span + span <= size;
    if (!spans_a_page_table || !clf__os_renew(memory, size))
        return;
    bool is_lost = slab->open && clf__os_open(memory, size) != 0;

    class->available -= available_slots(slab);
    clf__list_remove(&class->with_room, &slab->with_room);
    /* Take the whole run off both lists, and then list it as bare. */
    unsigned kept = 0, bare_from = slab->slots;
    for (unsigned i = 0; i < slab->free_count; i++)
        if (slab->idle_slots[i] < first || slab->idle_slots[i] >= end)
            slab->idle_slots[kept++] = slab->idle_slots[i];
    for (unsigned i = slab->slots; i-- > slab->prepared;)
        if (slab->idle_slots[i] < first || slab->idle_slots[i] >= end)
            slab->idle_slots[--bare_from] = slab->idle_slots[i];
    for (unsigned slot = end; !is_lost && slot-- > first;)
        slab->idle_slots[--bare_from] = (uint16_t)slot;
    slab->free_count = kept;
    slab->prepared = bare_from;
    slab->lost += is_lost ? end - first : 0;
    if (available_slots(slab) > 0)
        count_available(class, slab, available_slots(slab));
    CLF_VALIDATE(validate(class));
}

/* Returns false if it stopped before the end of the slab. */
static bool strip_slab(struct clf_slab *slab)
{
    const struct size_class *class = &size_classes[slab->size_class];
    struct slot_set is_free = listed_slots(slab, 0, slab->free_count);
    struct slot_set is_bare = listed_slots(slab, slab->prepared, slab->slots);
    unsigned prepared = slab->prepared;
    for (unsigned first = 0, end; first < slab->slots; first = end + 1) {
        /* The run may cease to be available, and must not be needed for reservations. */
        size_t spare = class->available - class->reserved;
        unsigned count = 0;
        for (end = first; end < slab->slots && count < SLOTS_STRIPPED_AT_ONCE &&
                          (slab->open ? end - first : count) < spare &&
                          (has_slot(&is_free, end) || has_slot(&is_bare, end));
             end++)
            count += has_slot(&is_free, end);
        if (count > 0)
            strip_run(slab, first, end);
        if (slab->prepared + SLOTS_STRIPPED_AT_ONCE <= prepared)
            return false;
    }
    return true;
}

void clf__slab_plan_stripping(void)
{
    for (struct clf_slab *slab = newest_slab; slab; slab = slab->older) {
        slab->is_to_be_stripped |= slab->has_new_free;
        slab->has_new_free = false;
    }
}

bool clf__slab_strip_some(void)
{
    struct clf_slab *slab = newest_slab;
    while (slab && !(slab->published && slab->is_to_be_stripped))
        slab = slab->older;
    if (!slab)
        return false;
    slab->is_to_be_stripped = !strip_slab(slab);
    /* If no slot of it is left available, clf__slab_trim would never find it. */
    remove_if_unused(&size_classes[slab->size_class], slab);
    return true;
}

/* Neighbouring slots differ by one line. Fibers tend to run in the order in which they took their
 * stacks, and a constant stride measures faster than one that wraps every few slots. */
static struct clf_pooled_stack *record_address(const struct clf_slab *slab, char *slot)
{
    size_t line = (uintptr_t)slot / slab->slot_size % slab->spread_lines;
    return (struct clf_pooled_stack *)(void *)(slot + slab->slot_size - line * CACHE_LINE) - 1;
}

int clf__slab_take(unsigned size_class, struct clf_pooled_stack *stack,
                   struct clf_pooled_stack **destination)
{
    struct size_class *class = &size_classes[size_class];
    struct clf_slab *slab = slab_at(class->with_room.first);
    CLF_VALIDATE(validate(class));
    CLF_INVARIANT(class->reserved > 0 && slab, SLABS, "a slot is taken without a reservation");
    int error = slab->free_count == 0 ? prepare_slot(slab) : 0;
    while (error && (slab = slab_at(slab->with_room.next)))
        error = slab->free_count > 0 ? 0 : error;
    if (error)
        return error;
    char *slot = slab->memory + slab->idle_slots[--slab->free_count] * slab->slot_size;
    if (available_slots(slab) == 0)
        clf__list_remove(&class->with_room, &slab->with_room);
    class->available--;
    class->reserved--;
    *stack = (struct clf_pooled_stack){
        .slab = slab, .low = slot + slab->guard_size, .size_class = size_class};
    *destination = record_address(slab, slot);
    CLF_VALIDATE(validate(class));
    return 0;
}

void clf__slab_discard(const struct clf_pooled_stack *stack)
{
    clf__os_discard(stack->low, stack->slab->slot_size - stack->slab->guard_size);
}

void clf__slab_give(const struct clf_pooled_stack *stack)
{
    struct size_class *class = &size_classes[stack->size_class];
    struct clf_slab *slab = stack->slab;
    CLF_INVARIANT(slab->free_count < slab->prepared, SLABS,
                  "a slot is given back to a slab that has none in use");
    size_t slot = (size_t)(stack->low - slab->memory) / slab->slot_size;
    slab->idle_slots[slab->free_count++] = (uint16_t)slot;
    slab->has_new_free = true;
    count_available(class, slab, 1);
    CLF_VALIDATE(validate(class));
    remove_if_unused(class, slab);
}

static unsigned taken_slots(const struct clf_slab *slab)
{
    return slab->prepared - slab->free_count - slab->lost;
}

/* Cuts the taken slots into equal runs, and gives the rank of one slot from that run. Its place
 * varies from run to run, so that a regular pattern of deep stacks is not always hit or missed. */
static size_t rank_to_sample(size_t run, size_t taken)
{
    if (taken <= CLF_SLAB_SAMPLE_MAX)
        return run;
    size_t first = run * taken / CLF_SLAB_SAMPLE_MAX, end = (run + 1) * taken / CLF_SLAB_SAMPLE_MAX;
    return first + clf__scramble(run) % (end - first);
}

/* `before` is how many taken slots the slabs before this one have. */
static void sample_slab(const struct clf_slab *slab, size_t before, struct clf_slab_survey *survey)
{
    size_t end = before + taken_slots(slab),
           wanted = rank_to_sample(survey->sampled, survey->taken);
    if (wanted >= end)
        return;
    struct slot_set is_free = listed_slots(slab, 0, slab->free_count);
    struct slot_set is_bare = listed_slots(slab, slab->prepared, slab->slots);
    for (unsigned word = 0; wanted < end; word++) {
        uint64_t taken = ~(is_free.bits[word] | is_bare.bits[word]);
        size_t after = before + (size_t)__builtin_popcountl(taken);
        for (; wanted < after && wanted < end; taken &= taken - 1) {
            if (before++ < wanted)
                continue;
            size_t slot = word * 64 + (unsigned)__builtin_ctzl(taken);
            survey->sample[survey->sampled++] =
                slab->memory + slot * slab->slot_size + slab->guard_size;
            wanted = rank_to_sample(survey->sampled, survey->taken);
        }
        before = after;
    }
}

void clf__slab_survey(unsigned size_class, struct clf_slab_survey *survey)
{
    survey->mapped_bytes = survey->taken = survey->sampled = 0;
    if (size_classes[size_class].slots == 0)
        return;
    for (const struct clf_slab *slab = newest_slab; slab; slab = slab->older) {
        if (is_of_class(slab, size_class)) {
            survey->mapped_bytes += slab_bytes(slab);
            survey->taken += taken_slots(slab);
            survey->stack_bytes = slab->slot_size - slab->guard_size;
        }
    }
    size_t before = 0;
    for (const struct clf_slab *slab = newest_slab; slab; slab = slab->older) {
        if (is_of_class(slab, size_class)) {
            sample_slab(slab, before, survey);
            before += taken_slots(slab);
        }
    }
}

#if CLF_INVARIANTS_ARE_ON
void clf__slab_validate_stack(const struct clf_pooled_stack *stack)
{
    const struct clf_slab *slab = stack->slab;
    size_t offset = (uintptr_t)stack - (uintptr_t)slab->memory;
    CLF_INVARIANT(offset < slab_bytes(slab), SLABS, "a stack lies outside its slab");
    char *slot = slab->memory + offset - offset % slab->slot_size;
    CLF_INVARIANT(stack == record_address(slab, slot) && stack->low == slot + slab->guard_size,
                  SLABS, "a stack's record does not match its slot");
}
#endif

static const struct clf_pooled_stack *find_stack(uintptr_t sp, bool needs_guard)
{
    for (const struct clf_slab *slab = newest_slab; slab; slab = slab->older) {
        char *memory = slab->published;
        size_t offset = sp - (uintptr_t)memory;
        /* A slab that holds a live stack cannot change. Any other may be unmapped and reused while
         * we read its fields, hence the second look at `published`. */
        if (memory && offset < slab_bytes(slab) && slab->published == memory &&
            (slab->guard_size || !needs_guard))
            return record_address(slab, memory + offset - offset % slab->slot_size);
    }
    return NULL;
}

const struct clf_pooled_stack *clf__slab_find(uintptr_t sp)
{
    return find_stack(sp, false);
}

const struct clf_pooled_stack *clf__slab_find_guarded(uintptr_t sp)
{
    return find_stack(sp, true);
}
