#include "rules.h"

#include "formats/tally/set.h"

#define SET_LIMIT (4 << 20)

/* Many addresses share a rule, so rules are stored once. In `addresses`, values[0] is the offset of
 * the rule's bytes in `rules`, or 0. */
static struct clf_set addresses = {.limit = SET_LIMIT}, rules = {.limit = SET_LIMIT};

void clf__rules_forget(void)
{
    clf__set_deinit(&addresses);
    clf__set_deinit(&rules);
    addresses = rules = (struct clf_set){.limit = SET_LIMIT};
}

void *clf__rule_at(uintptr_t address)
{
    const struct clf_set_entry *entry = clf__set_add(&addresses, &address, sizeof address);
    return entry && entry->values[0] ? rules.entries + entry->values[0] : NULL;
}

static void *keep(uintptr_t address, const void *rule, size_t size)
{
    struct clf_set_entry *entry = clf__set_add(&addresses, &address, sizeof address);
    struct clf_set_entry *copy = entry ? clf__set_add(&rules, rule, size) : NULL;
    if (!copy)
        return NULL;
    entry->values[0] = (uint64_t)((char *)copy->key - rules.entries);
    return copy->key;
}

void *clf__rule_keep(uintptr_t address, const void *rule, size_t size)
{
    void *copy = keep(address, rule, size);
    if (copy)
        return copy;
    clf__rules_forget();
    return keep(address, rule, size);
}
