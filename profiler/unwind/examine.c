/* Reads an object's CFI and code to learn a place's traits and rule. */
#include "unwind/places.h"

#include "symbols/site.h"

#include <stdlib.h>

struct spot {
    const struct clf_frame *frame;
    struct clf_object *object;
    uint64_t address;
    struct clf_code code;
    size_t next; /* the index in `code` of the instruction that runs next */
};

static bool locate(struct clf_places *places, uint32_t place, struct spot *spot)
{
    const struct clf_frame *frame = clf_profile_frame(places->profile, place);
    *spot = (struct spot){.frame = frame};
    if (!places->machine || !frame->object || clf_is_generated_code(frame->object))
        return false;
    spot->object = clf_finder_object(places->finder, frame->object, frame->build_id);
    if (!spot->object || spot->object->machine != places->machine ||
        !clf_object_locate(spot->object, frame->offset, &spot->address, &spot->code))
        return false;
    spot->next = spot->address - spot->code.address + frame->is_caller;
    return true;
}

static Dwarf_Frame *row_in(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *row;
    return cfi && dwarf_cfi_addrframe(cfi, address, &row) == 0 ? row : NULL;
}

/* clf_coro_start, which lies just before the root, begins life with a frame record. Its CFI cannot
 * say so, since it must not depend on the frame pointer. */
static bool has_planted_record(const struct spot *spot, const struct clf_cfi_row *row)
{
    struct clf_range function;
    return row->fp_use == CLF_FP_SCRATCH && clf_cfi_row(spot->object, row->end).ends_stack &&
           clf_cfi_function(spot->object, spot->address, &function) &&
           clf_cfi_row(spot->object, function.start).end == row->end;
}

/* Returns whether it filled `rule`, which it does only for the sake of a trait unless asked. */
static bool study(struct clf_places *places, const struct spot *spot, unsigned *traits,
                  struct clf_rule *rule, bool needs_rule)
{
    const struct clf_abi *abi = clf_abi_of(places->machine);
    const struct clf_frame *frame = spot->frame;
    bool is_leaf = !frame->is_caller;
    struct clf_cfi_row row = {0};
    Dwarf_Frame *cfi = row_in(spot->object->cfi, spot->address);
    if (cfi)
        clf_cfi_describe(places->machine, cfi, &row);
    if (has_planted_record(spot, &row))
        row.fp_use = CLF_FP_FRAME;

    if ((!is_leaf || !cfi || row.signal_frame) &&
        abi->sigreturn_rule(spot->code, spot->next, rule)) {
        *traits |= CLF_SIGNAL | CLF_NO_RECORD;
        free(cfi);
        return true;
    }
    bool in_stub = !cfi && is_leaf && clf_object_in_stubs(spot->object, spot->address) &&
                   abi->stub_rule(spot->code, spot->next, rule);
    if (!cfi && !in_stub) {
        cfi = row_in(clf_finder_debug_frame(places->finder, frame->object, frame->build_id),
                     spot->address);
        if (cfi)
            clf_cfi_describe(places->machine, cfi, &row);
    }
    bool by_code = in_stub || (is_leaf && !row.ends_stack && !row.jumped_to && !row.signal_frame &&
                               abi->return_rule(spot->code, spot->next, rule));
    bool has_rule = by_code || (row.present && (needs_rule || (is_leaf && abi->link)) &&
                                clf_rule_compile(abi, cfi, rule));
    free(cfi);

    bool awaits =
        is_leaf && row.fp_use == CLF_FP_FRAME && abi->awaits_frame_pointer(spot->code, spot->next);
    bool in_link =
        has_rule && abi->link && rule->pc.source == CLF_FROM_REGISTER && rule->pc.base == abi->link;
    if (is_leaf && !row.ends_stack && (awaits || in_link))
        *traits |= CLF_IN_LINK;
    if (by_code || awaits || row.fp_use != CLF_FP_FRAME)
        *traits |= CLF_NO_RECORD;
    if (!is_leaf && !row.signal_frame && !places->machine->follows_call(spot->code, spot->next))
        *traits |= CLF_PLANTED;
    if (*traits & CLF_PLANTED && !row.ends_stack &&
        clf_cfi_is_labelled_root(spot->object, spot->address))
        *traits |= CLF_ENDS_STACK | CLF_HAS_LABEL;
    *traits |= (row.fp_use == CLF_FP_SCRATCH ? CLF_FP_IS_DATA : 0) |
               (row.ends_stack ? CLF_ENDS_STACK : 0) | (row.signal_frame ? CLF_SIGNAL : 0) |
               (row.jumped_to ? CLF_JUMPED_TO : 0);
    return has_rule;
}

static void learn(struct clf_places *places, uint32_t place, bool needs_rule)
{
    unsigned traits = CLF_EXAMINED | (needs_rule ? CLF_RULE_KNOWN : 0);
    struct spot spot;
    struct clf_rule rule;
    if (locate(places, place, &spot)) {
        if (study(places, &spot, &traits, &rule, needs_rule) && needs_rule) {
            size_t size = offsetof(struct clf_rule, saved) + rule.count * sizeof *rule.saved;
            uint32_t number = clf_intern(&places->distinct_rules, &rule, size);
            places->rules[place] = places->distinct_rules.entries[number].key;
        }
    } else if (!spot.frame->object) {
        traits |= CLF_NOT_CODE | CLF_ABSENT;
    } else {
        traits |= clf_is_generated_code(spot.frame->object) ? CLF_GENERATED : CLF_ABSENT;
    }
    places->traits[place] |= (uint16_t)traits;
}

unsigned clf_places_examine(struct clf_places *places, uint32_t place)
{
    learn(places, place, false);
    return places->traits[place];
}

const struct clf_rule *clf_places_compile(struct clf_places *places, uint32_t place)
{
    if (!(places->traits[place] & CLF_RULE_KNOWN))
        learn(places, place, true);
    return places->rules[place];
}

static const char *symbol_at(struct clf_places *places, const struct spot *spot, uint64_t address)
{
    return clf_finder_symbol(places->finder, spot->frame->object, spot->frame->build_id, address);
}

bool clf_places_is_root(struct clf_places *places, uint32_t place)
{
    unsigned traits = clf_places_traits(places, place);
    struct spot spot;
    if (traits & (CLF_ENDS_STACK | CLF_ROOT_KNOWN))
        return traits & (CLF_ENDS_STACK | CLF_IS_ROOT);
    traits |= CLF_ROOT_KNOWN;
    if (locate(places, place, &spot)) {
        struct clf_frame named = *spot.frame;
        named.symbol = symbol_at(places, &spot, spot.address);
        struct clf_module module = {.path = named.object, .object = spot.object};
        struct clf_site site = {.frame = &named, .module = &module};
        clf_site_examine(&site, NULL, 0);
        traits |= (site.root != CLF_ROOT_NONE ? CLF_IS_ROOT : 0) |
                  (site.undeclared_push ? CLF_WRONG_CFI : 0);
    }
    places->traits[place] = (uint16_t)traits;
    return traits & CLF_IS_ROOT;
}

bool clf_places_find_label(struct clf_places *places, uint64_t address, uint32_t *place)
{
    return clf_places_find_return(places, address, UINT64_MAX, place) &&
           clf_places_traits(places, *place) & CLF_GENERATED;
}

bool clf_places_calls(struct clf_places *places, uint32_t caller, uint32_t callee)
{
    struct spot from, to;
    if (!locate(places, caller, &from) || !locate(places, callee, &to) || from.object != to.object)
        return false;
    uint64_t target = places->machine->call_target(from.code, from.next);
    if (!target || target > to.address)
        return false;
    const char *called = symbol_at(places, &to, target);
    return target == to.address || (called && called == symbol_at(places, &to, to.address));
}
