#include "unwind/frame_cache.h"

#include "base/memory.h"
#include "unwind/base_votes.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SLOTS = 1 << 12,
    MOST_SLOTS = 1 << 21,
    SLOTS_PER_ENTRY = 4,
};

/* Stored beside a frame's traits: which questions the classifier has answered. */
enum {
    FRAME_KNOWN = CLF_LAST_TRAIT << 1,
    RULE_KNOWN = CLF_LAST_TRAIT << 2,
    FUNCTION_KNOWN = CLF_LAST_TRAIT << 3,
};

void clf_cache_init(struct clf_frame_cache *cache, struct clf_finder *finder,
                    struct clf_profile *profile)
{
    *cache = (struct clf_frame_cache){.classifier.finder = finder, .profile = profile};
    cache->slots = clf_alloc(FEWEST_SLOTS, sizeof *cache->slots);
    cache->slot_mask = FEWEST_SLOTS - 1;
    cache->most_slots = MOST_SLOTS;
}

void clf_cache_deinit(struct clf_frame_cache *cache)
{
    free(cache->slots);
    free(cache->traits);
    free(cache->rules);
    free(cache->roots);
    clf_intern_deinit(&cache->distinct_rules);
}

static void make_room_for_slot(struct clf_frame_cache *cache)
{
    size_t count = cache->slot_mask + 1;
    if (++cache->slots_used * SLOTS_PER_ENTRY <= count)
        return;
    struct clf_cache_entry *old = cache->slots;
    if (count == cache->most_slots) {
        memset(old, 0, count * sizeof *old);
        cache->slots_used = 1;
        return;
    }
    cache->slots = clf_alloc(2 * count, sizeof *old);
    cache->slot_mask = 2 * count - 1;
    for (size_t i = 0; i < count; i++)
        if (old[i].tag)
            *clf_cache_slot(cache, old[i].address, old[i].tag) = old[i];
    free(old);
}

static void make_room_for_frame(struct clf_frame_cache *cache, uint32_t frame)
{
    size_t old = cache->capacity;
    if (frame < old)
        return;
    cache->capacity = 2 * ((size_t)frame + 1);
    cache->traits = clf_resize(cache->traits, cache->capacity, sizeof *cache->traits);
    cache->rules = clf_resize(cache->rules, cache->capacity, sizeof(struct clf_rule *));
    cache->roots = clf_resize(cache->roots, cache->capacity, sizeof *cache->roots);
    for (size_t i = old; i < cache->capacity; i++) {
        cache->traits[i] = 0;
        cache->rules[i] = NULL;
        cache->roots[i] = (struct clf_root_notes){0};
    }
}

bool clf_cache_is_code(const struct clf_frame_cache *cache, uint64_t address)
{
    const struct clf_mapping *mapping = clf_space_find(cache->space, address);
    return mapping && mapping->is_executable;
}

uint32_t clf_cache_add(struct clf_frame_cache *cache, uint64_t address, bool is_caller)
{
    struct clf_frame added = {.offset = address, .is_caller = is_caller};
    const struct clf_mapping *mapping = clf_space_find(cache->space, address);
    if (mapping) {
        added.object = mapping->path;
        added.build_id = mapping->build_id;
        added.offset += mapping->offset - mapping->start;
    }
    uint32_t frame = clf_profile_add_frame(cache->profile, &added);
    make_room_for_frame(cache, frame);
    if (mapping && mapping->is_executable) {
        uint32_t tag = clf_cache_tag(cache, is_caller);
        make_room_for_slot(cache);
        *clf_cache_slot(cache, address, tag) = (struct clf_cache_entry){address, tag, frame};
    }
    return frame;
}

bool clf_cache_add_return(struct clf_frame_cache *cache, uint64_t address, uint32_t *frame)
{
    /* A recording does not say how wide aarch64's addresses were; a signature fills the rest. */
    static const unsigned narrower[] = {47, 42, 39};
    bool may_be_signed = cache->machine && cache->machine->elf_machine == EM_AARCH64;
    for (size_t i = 0; !clf_cache_is_code(cache, address - 1); i++) {
        if (!may_be_signed || i == CLF_COUNT_OF(narrower))
            return false;
        address &= (UINT64_C(1) << narrower[i]) - 1;
    }
    *frame = clf_cache_find(cache, address - 1, true);
    return true;
}

/* `origin` is storage for the site to point to. */
static struct clf_site site_of(struct clf_frame_cache *cache, uint32_t frame,
                               struct clf_origin *origin)
{
    struct clf_site site = {.frame = clf_profile_frame(cache->profile, frame)};
    if (!site.frame->object)
        return site;
    *origin = (struct clf_origin){.path = site.frame->object, .build_id = site.frame->build_id};
    site.origin = origin;
    if (cache->machine && !clf_is_generated_code(origin->path))
        origin->object =
            clf_finder_object(cache->classifier.finder, origin->path, origin->build_id);
    if (origin->object && origin->object->machine != cache->machine)
        origin->object = NULL;
    return site;
}

/* `questions` are any of RULE_KNOWN and FUNCTION_KNOWN. Returns all that is known by then. */
static unsigned ask(struct clf_frame_cache *cache, uint32_t frame, unsigned questions)
{
    struct clf_origin origin;
    struct clf_site site = site_of(cache, frame, &origin);
    struct clf_rule rule;
    bool wants_rule = questions & RULE_KNOWN;
    if (clf_classify_frame(&cache->classifier, &site, wants_rule ? &rule : NULL) && wants_rule) {
        size_t size = offsetof(struct clf_rule, saved) + rule.count * sizeof *rule.saved;
        uint32_t number = clf_intern(&cache->distinct_rules, &rule, size);
        cache->rules[frame] = cache->distinct_rules.entries[number].key;
    }
    /* A walk accepts a planted address only if it is a root, so it must know at once. */
    if (site.traits & CLF_PLANTED && !(site.traits & CLF_ENDS_STACK))
        questions |= FUNCTION_KNOWN;
    if (questions & FUNCTION_KNOWN) {
        clf_classify_function(&cache->classifier, &site);
        cache->roots[frame].root = (uint8_t)site.root;
    }
    return cache->traits[frame] |= site.traits | questions | FRAME_KNOWN;
}

unsigned clf_cache_classify(struct clf_frame_cache *cache, uint32_t frame)
{
    return ask(cache, frame, 0);
}

const struct clf_rule *clf_cache_compile(struct clf_frame_cache *cache, uint32_t frame)
{
    if (!(cache->traits[frame] & RULE_KNOWN))
        ask(cache, frame, RULE_KNOWN);
    return cache->rules[frame];
}

enum clf_root clf_cache_root(struct clf_frame_cache *cache, uint32_t frame)
{
    if (!(cache->traits[frame] & FUNCTION_KNOWN))
        ask(cache, frame, FUNCTION_KNOWN);
    return cache->roots[frame].root;
}

bool clf_cache_is_base(struct clf_frame_cache *cache, uint32_t frame)
{
    const struct clf_root_notes *notes = &cache->roots[frame];
    const struct clf_frame *caller = clf_profile_frame(cache->profile, notes->caller);
    struct clf_origin origin = {.path = caller->object, .build_id = caller->build_id};
    origin.object = clf_finder_object(cache->classifier.finder, origin.path, origin.build_id);
    struct clf_site site = {
        .frame = caller, .origin = &origin, .traits = cache->traits[notes->caller]};
    return clf_is_base(&cache->classifier, &site, notes->votes);
}

bool clf_cache_find_label(struct clf_frame_cache *cache, uint64_t address, uint32_t *frame)
{
    return clf_cache_find_return(cache, address, UINT64_MAX, frame) &&
           clf_cache_traits(cache, *frame) & CLF_GENERATED;
}

bool clf_cache_calls(struct clf_frame_cache *cache, uint32_t caller, uint32_t callee)
{
    struct clf_origin origins[2];
    struct clf_site from = site_of(cache, caller, &origins[0]);
    struct clf_site to = site_of(cache, callee, &origins[1]);
    return clf_site_locate(&from) && clf_site_locate(&to) &&
           clf_site_calls(&cache->classifier, &from, &to);
}
