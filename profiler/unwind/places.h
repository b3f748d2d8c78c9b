/* What is known of each address that a walk meets, worked out once.
 *
 * A place is a frame of the profile: an object and an offset, as a leaf or as a caller. A hash
 * table leads there from a process's address, so a step that was taken before reads no mapping, no
 * CFI and no code. */
#ifndef CLF_UNWIND_PLACES_H
#define CLF_UNWIND_PLACES_H

#include "symbols/finder.h"
#include "unwind/abi.h"
#include "unwind/space.h"

enum clf_trait {
    CLF_EXAMINED = 1 << 0,
    CLF_NOT_CODE = 1 << 1,    /* in no executable mapping */
    CLF_ABSENT = 1 << 2,      /* its object cannot be read */
    CLF_GENERATED = 1 << 3,   /* made at run time */
    CLF_PLANTED = 1 << 4,     /* a return address with no call before it */
    CLF_ENDS_STACK = 1 << 5,  /* by its CFI */
    CLF_SIGNAL = 1 << 6,      /* a signal's trampoline, so the next frame was interrupted */
    CLF_JUMPED_TO = 1 << 7,   /* so no call need precede its return address */
    CLF_NO_RECORD = 1 << 8,   /* the frame pointer is not known to lead to this frame's record */
    CLF_FP_IS_DATA = 1 << 9,  /* and it may hold anything */
    CLF_IN_LINK = 1 << 10,    /* the return address is still in the link register */
    CLF_ROOT_KNOWN = 1 << 11, /* the two below have been worked out */
    CLF_IS_ROOT = 1 << 12,
    CLF_WRONG_CFI = 1 << 13, /* it leaves out a push */
    CLF_RULE_KNOWN = 1 << 14,
    CLF_HAS_LABEL = 1 << 15, /* it ends the stack, but for a label that its CFI leads to */

    CLF_UNREADABLE = CLF_ABSENT | CLF_GENERATED,
};

struct clf_place_slot {
    uint64_t address;
    uint32_t tag; /* the space's layout, and whether it is a caller; 0 if the slot is empty */
    uint32_t place;
};

struct clf_places {
    struct clf_finder *finder;
    struct clf_profile *profile;
    const struct clf_machine *machine; /* these two are the current sample's */
    const struct clf_space *space;

    struct clf_place_slot *slots;
    size_t slot_mask, slots_used;

    uint16_t *traits; /* these two have an element for each place */
    const struct clf_rule **rules;
    size_t capacity;
    struct clf_intern distinct_rules;
};

void clf_places_init(struct clf_places *places, struct clf_finder *finder,
                     struct clf_profile *profile);
void clf_places_deinit(struct clf_places *places);

/* Whether the address is in an executable mapping. Test this before asking for the place of what
 * may be junk, or else the profile would grow with the samples. */
bool clf_places_is_code(const struct clf_places *places, uint64_t address);

/* The place of any address, which for a caller is the return address minus one. */
uint32_t clf_places_add(struct clf_places *places, uint64_t address, bool is_caller);

static inline uint32_t clf_places_tag(const struct clf_places *places, bool is_caller)
{
    return 2 * (places->space->layout + 1) + is_caller;
}

static inline struct clf_place_slot *clf_places_slot(const struct clf_places *places,
                                                     uint64_t address, uint32_t tag)
{
    size_t index = ((address ^ (uint64_t)tag << 24) * UINT64_C(0x9e3779b97f4a7c15)) >> 40;
    for (;; index++) {
        struct clf_place_slot *slot = &places->slots[index & places->slot_mask];
        if (__builtin_expect(slot->address == address && slot->tag == tag, 1) || slot->tag == 0)
            return slot;
    }
}

static inline uint32_t clf_places_find(struct clf_places *places, uint64_t address, bool is_caller)
{
    const struct clf_place_slot *slot =
        clf_places_slot(places, address, clf_places_tag(places, is_caller));
    return slot->tag ? slot->place : clf_places_add(places, address, is_caller);
}

bool clf_places_add_return(struct clf_places *places, uint64_t address, uint32_t *place);

/* The place of a return address, which may be signed. Returns false unless it is in code. */
static inline bool clf_places_find_return(struct clf_places *places, uint64_t address,
                                          uint64_t address_mask, uint32_t *place)
{
    const struct clf_place_slot *slot =
        clf_places_slot(places, (address & address_mask) - 1, clf_places_tag(places, true));
    *place = slot->place;
    return slot->tag || clf_places_add_return(places, address & address_mask, place);
}

/* Each of these three is slow the first time for a place. */
unsigned clf_places_examine(struct clf_places *places, uint32_t place);
const struct clf_rule *clf_places_compile(struct clf_places *places, uint32_t place);
bool clf_places_is_root(struct clf_places *places, uint32_t place);

static inline unsigned clf_places_traits(struct clf_places *places, uint32_t place)
{
    unsigned traits = places->traits[place];
    return traits ? traits : clf_places_examine(places, place);
}

/* NULL if neither CFI nor the code tells how to leave the place. */
static inline const struct clf_rule *clf_places_rule(struct clf_places *places, uint32_t place)
{
    return places->rules[place] ? places->rules[place] : clf_places_compile(places, place);
}

/* Whether `caller` is a direct call to the function around `callee`. */
bool clf_places_calls(struct clf_places *places, uint32_t caller, uint32_t callee);

/* Whether the return address that was found beyond a root is a label, and its place if so. */
bool clf_places_find_label(struct clf_places *places, uint64_t address, uint32_t *place);

/* Whether a frame with these traits can be the caller of one with those. */
static inline bool clf_can_follow(unsigned caller, unsigned callee)
{
    return !(caller & CLF_PLANTED) || caller & CLF_ENDS_STACK ||
           callee & (CLF_SIGNAL | CLF_JUMPED_TO);
}

#endif
