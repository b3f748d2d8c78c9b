/* Confirms a doubtful step of a walk by decoding the call instruction in the supposed caller. */
#include "unwind/site.h"

#include "unwind/abi.h"

/* The target of the caller's call, or 0 unless that is direct and both sites are in one object. */
static uint64_t target_of(const struct clf_site *caller, const struct clf_site *callee)
{
    if ((caller->traits | callee->traits) & CLF_UNREADABLE ||
        caller->origin->object != callee->origin->object)
        return 0;
    return caller->origin->object->machine->call_target(caller->segment, clf_site_next(caller));
}

bool clf_site_calls(const struct clf_classifier *classifier, const struct clf_site *caller,
                    const struct clf_site *callee)
{
    uint64_t target = target_of(caller, callee);
    if (!target || target > callee->address)
        return false;
    const char *called = clf_site_symbol(classifier, callee, target);
    return target == callee->address ||
           (called && called == clf_site_symbol(classifier, callee, callee->address));
}

bool clf_site_leads_to(const struct clf_site *caller, const struct clf_site *leaf)
{
    uint64_t target = target_of(caller, leaf);
    struct clf_code function, between;
    if (!target || !clf_site_function(leaf, leaf->address, &function))
        return false;
    if (target == function.address)
        return true;
    if (!clf_site_function(caller, target, &between))
        return false;
    for (size_t at = 0; at <= between.size; at++)
        if (leaf->origin->object->machine->call_target(between, at) == function.address)
            return true;
    return false;
}

bool clf_site_is_at_border(const struct clf_classifier *classifier, const struct clf_site *site)
{
    return clf_site_symbol(classifier, site, site->address) !=
           clf_site_symbol(classifier, site, site->address + 1);
}

bool clf_site_is_called(const struct clf_site *site)
{
    struct clf_code function;
    return clf_site_function(site, site->address, &function) &&
           clf_abi_of(site->origin->object->machine)
               ->enters(site->segment, function.address, function.address);
}
