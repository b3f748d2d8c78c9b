#include "unwind/places.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SLOTS = 1 << 12,
    MOST_SLOTS = 1 << 21, /* then it starts afresh, for dead processes leave their entries */
    SLOTS_PER_ENTRY = 4,
};

void clf_places_init(struct clf_places *places, struct clf_finder *finder,
                     struct clf_profile *profile)
{
    *places = (struct clf_places){.finder = finder, .profile = profile};
    places->slots = clf_alloc(FEWEST_SLOTS, sizeof *places->slots);
    places->slot_mask = FEWEST_SLOTS - 1;
}

void clf_places_deinit(struct clf_places *places)
{
    free(places->slots);
    free(places->traits);
    free(places->rules);
    clf_intern_deinit(&places->distinct_rules);
}

static void make_room_for_slot(struct clf_places *places)
{
    size_t count = places->slot_mask + 1;
    if (++places->slots_used * SLOTS_PER_ENTRY <= count)
        return;
    struct clf_place_slot *old = places->slots;
    if (count == MOST_SLOTS) {
        memset(old, 0, count * sizeof *old);
        places->slots_used = 1;
        return;
    }
    places->slots = clf_alloc(2 * count, sizeof *old);
    places->slot_mask = 2 * count - 1;
    for (size_t i = 0; i < count; i++)
        if (old[i].tag)
            *clf_places_slot(places, old[i].address, old[i].tag) = old[i];
    free(old);
}

static void make_room_for_place(struct clf_places *places, uint32_t place)
{
    size_t old = places->capacity;
    if (place < old)
        return;
    places->capacity = 2 * ((size_t)place + 1);
    places->traits = clf_resize(places->traits, places->capacity, sizeof *places->traits);
    places->rules = clf_resize(places->rules, places->capacity, sizeof(struct clf_rule *));
    for (size_t i = old; i < places->capacity; i++) {
        places->traits[i] = 0;
        places->rules[i] = NULL;
    }
}

bool clf_places_is_code(const struct clf_places *places, uint64_t address)
{
    const struct clf_mapping *mapping = clf_space_find(places->space, address);
    return mapping && mapping->is_executable;
}

uint32_t clf_places_add(struct clf_places *places, uint64_t address, bool is_caller)
{
    struct clf_frame frame = {.offset = address, .is_caller = is_caller};
    const struct clf_mapping *mapping = clf_space_find(places->space, address);
    if (mapping) {
        frame.object = mapping->path;
        frame.build_id = mapping->build_id;
        frame.offset += mapping->offset - mapping->start;
    }
    uint32_t place = clf_profile_add_frame(places->profile, &frame);
    make_room_for_place(places, place);
    if (mapping && mapping->is_executable) {
        uint32_t tag = clf_places_tag(places, is_caller);
        make_room_for_slot(places);
        *clf_places_slot(places, address, tag) = (struct clf_place_slot){address, tag, place};
    }
    return place;
}

bool clf_places_add_return(struct clf_places *places, uint64_t address, uint32_t *place)
{
    /* A recording does not say how wide aarch64's addresses were; a signature fills the rest. */
    static const unsigned narrower[] = {47, 42, 39};
    bool may_be_signed = places->machine && places->machine->elf_machine == EM_AARCH64;
    for (size_t i = 0; !clf_places_is_code(places, address - 1); i++) {
        if (!may_be_signed || i == CLF_COUNT_OF(narrower))
            return false;
        address &= (UINT64_C(1) << narrower[i]) - 1;
    }
    *place = clf_places_find(places, address - 1, true);
    return true;
}
