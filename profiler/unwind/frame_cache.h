/* Remembers the classifier's answers for each address that a walk meets.
 *
 * A frame here is the profile's number for an object and an offset, as a leaf or as a caller. A
 * hash table maps a process's address to that number, so a step that was taken before reads no
 * mapping, no CFI and no code. */
#ifndef CLF_UNWIND_FRAME_CACHE_H
#define CLF_UNWIND_FRAME_CACHE_H

#include "unwind/abi.h"
#include "unwind/classify.h"
#include "unwind/space.h"

struct clf_cache_entry {
    uint64_t address;
    uint32_t tag; /* the space's `layout`, and whether it is a caller; 0 if the slot is empty */
    uint32_t frame;
};

struct clf_root_notes {
    uint8_t root;  /* an enum clf_root */
    uint8_t votes; /* see base_votes.h */
    bool is_candidate;
    /* A candidate's frame as a caller. A planted one is in stacks as a leaf: see chain.c. */
    uint32_t caller;
};

struct clf_frame_cache {
    struct clf_classifier classifier;
    struct clf_profile *profile;
    const struct clf_machine *machine; /* these two are the current sample's */
    const struct clf_space *space;

    struct clf_cache_entry *slots;
    size_t slot_mask, slots_used;
    size_t most_slots; /* at this power of two it is emptied, to drop dead processes' entries */

    uint32_t *traits; /* these three have an element for each frame; 0 until it is classified */
    const struct clf_rule **rules;
    struct clf_root_notes *roots;
    size_t capacity;
    struct clf_intern distinct_rules;
};

void clf_cache_init(struct clf_frame_cache *cache, struct clf_finder *finder,
                    struct clf_profile *profile);
void clf_cache_deinit(struct clf_frame_cache *cache);

/* Whether the address is in an executable mapping. Test this before adding an address that may be
 * junk, or else the profile would grow with every sample. */
bool clf_cache_is_code(const struct clf_frame_cache *cache, uint64_t address);

/* The frame of any address, which for a caller is the return address minus one. */
uint32_t clf_cache_add(struct clf_frame_cache *cache, uint64_t address, bool is_caller);

static inline uint32_t clf_cache_tag(const struct clf_frame_cache *cache, bool is_caller)
{
    return 2 * (cache->space->layout + 1) + is_caller;
}

static inline struct clf_cache_entry *clf_cache_slot(const struct clf_frame_cache *cache,
                                                     uint64_t address, uint32_t tag)
{
    size_t index = ((address ^ (uint64_t)tag << 24) * UINT64_C(0x9e3779b97f4a7c15)) >> 40;
    for (;; index++) {
        struct clf_cache_entry *slot = &cache->slots[index & cache->slot_mask];
        if (__builtin_expect(slot->address == address && slot->tag == tag, 1) || slot->tag == 0)
            return slot;
    }
}

static inline uint32_t clf_cache_find(struct clf_frame_cache *cache, uint64_t address,
                                      bool is_caller)
{
    const struct clf_cache_entry *slot =
        clf_cache_slot(cache, address, clf_cache_tag(cache, is_caller));
    return slot->tag ? slot->frame : clf_cache_add(cache, address, is_caller);
}

bool clf_cache_add_return(struct clf_frame_cache *cache, uint64_t address, uint32_t *frame);

/* The frame of a return address, which may carry an aarch64 signature (PAC). Returns false unless
 * it is in code. */
static inline bool clf_cache_find_return(struct clf_frame_cache *cache, uint64_t address,
                                         uint64_t address_mask, uint32_t *frame)
{
    const struct clf_cache_entry *slot =
        clf_cache_slot(cache, (address & address_mask) - 1, clf_cache_tag(cache, true));
    *frame = slot->frame;
    return slot->tag || clf_cache_add_return(cache, address & address_mask, frame);
}

/* These three ask the classifier, which is slow, the first time that they see a frame. */
unsigned clf_cache_classify(struct clf_frame_cache *cache, uint32_t frame);
const struct clf_rule *clf_cache_compile(struct clf_frame_cache *cache, uint32_t frame);
enum clf_root clf_cache_root(struct clf_frame_cache *cache, uint32_t frame);

/* Once every chain has voted: whether a candidate is a root. */
bool clf_cache_is_base(struct clf_frame_cache *cache, uint32_t frame);

static inline unsigned clf_cache_traits(struct clf_frame_cache *cache, uint32_t frame)
{
    unsigned traits = cache->traits[frame];
    return traits ? traits : clf_cache_classify(cache, frame);
}

/* NULL if neither CFI nor the code tells how to reach the frame's caller. */
static inline const struct clf_rule *clf_cache_rule(struct clf_frame_cache *cache, uint32_t frame)
{
    return cache->rules[frame] ? cache->rules[frame] : clf_cache_compile(cache, frame);
}

/* Whether `caller` is a direct call to the function around `callee`. */
bool clf_cache_calls(struct clf_frame_cache *cache, uint32_t caller, uint32_t callee);

/* Whether the return address that was found beyond a root is a label, and its frame if so. */
bool clf_cache_find_label(struct clf_frame_cache *cache, uint64_t address, uint32_t *frame);

#endif
