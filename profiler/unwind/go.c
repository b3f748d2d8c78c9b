/* Classifies a frame of Go code by the program's own table of functions. That marks where Go's
 * stacks start and gives each frame's size, neither of which its CFI does on every machine. */
#include "unwind/site.h"

#include "symbols/go_table.h"
#include "unwind/abi.h"

#include <string.h>

static bool is_named(const struct clf_go_function *function, const char *name)
{
    return strcmp(function->name, name) == 0;
}

/* The runtime enters these from a signal, as though the interrupted instruction had called them. */
static bool is_injected(const struct clf_go_function *function)
{
    return is_named(function, "runtime.asyncPreempt") || is_named(function, "runtime.sigpanic") ||
           is_named(function, "runtime.sigpanic0") || is_named(function, "runtime.debugCallV2");
}

/* Other modules' paths begin with a host's name, which has a dot in it. */
static bool is_in_standard_library(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash ? !memchr(name, '.', (size_t)(slash - name)) : strncmp(name, "main.", 5) != 0;
}

/* Whether a leaf has its frame, but not yet or no longer its frame record. */
static bool is_between_records(const struct clf_abi *abi, const struct clf_site *site)
{
    size_t at = clf_site_next(site);
    struct clf_instruction first = abi->decode(site->segment, at);
    struct clf_instruction second = abi->decode(site->segment, at + first.size);
    if (first.effects & CLF_MOVES_SP && second.flow == CLF_FLOW_RETURN)
        return !(first.effects & CLF_CHANGES_FP);
    return first.effects & CLF_LINKS_FP ||
           (first.effects & CLF_SAVES_FP && second.effects & CLF_LINKS_FP);
}

/* The compiler gives every function that has a frame a frame record. Assembly gets one too, but may
 * then use the register for data. */
static enum clf_fp_use fp_use_of(const struct clf_site *site,
                                 const struct clf_go_function *function)
{
    const struct clf_object *object = site->origin->object;
    int64_t size = clf_go_frame_size(object, function, site->address);
    if (size < 0 || function->flags & CLF_GO_ASSEMBLY)
        return CLF_FP_UNKNOWN;
    return size == 0 || (!site->frame->is_caller &&
                         is_between_records(clf_abi_of(object->machine), site))
               ? CLF_FP_INHERITED
               : CLF_FP_FRAME;
}

/* A signal's handler is a top frame to Go, but the frame pointer leads on to what it interrupted.
 * The scheduler's stack starts where the runtime moves to it and zeroes the frame pointer. */
static bool starts_stack(const struct clf_site *site, const struct clf_go_function *function)
{
    if (function->flags & CLF_GO_TOP_FRAME)
        return !is_named(function, "runtime.sigtramp");
    return function->flags & CLF_GO_WRITES_SP && clf_has_zeroed_fp(site, function->range);
}

void clf_classify_go(struct clf_site *site)
{
    struct clf_go_function function;
    if (!clf_go_function_around(site->origin->object, site->address, &function))
        return;
    bool is_root = starts_stack(site, &function);
    site->cfi.fp_use = fp_use_of(site, &function);
    site->cfi.ends_stack = is_root;
    site->cfi.jumped_to = is_injected(&function);
    site->traits |= CLF_GO;
    if (function.flags & CLF_GO_WRITES_SP && site->frame->is_caller && !is_root)
        site->traits |= CLF_LEFT_STACK;
    if (function.flags & CLF_GO_ASSEMBLY && !is_in_standard_library(function.name))
        site->traits |= CLF_OWN_GO_ASSEMBLY;
}

/* Before Go 1.17 a deferred function returned to the call that ran it, so that it ran the next. And
 * a callback from C returns to a function that stands for the switch of stacks. */
bool clf_is_forged_by_go(const struct clf_site *site)
{
    struct clf_object *object = site->origin->object;
    struct clf_go_function function;
    struct clf_instruction next =
        clf_abi_of(object->machine)->decode(site->segment, clf_site_next(site));
    if (next.flow == CLF_FLOW_CALL && clf_go_function_around(object, next.target, &function) &&
        is_named(&function, "runtime.deferreturn"))
        return true;
    return clf_go_function_around(object, site->address, &function) &&
           is_named(&function, "runtime.systemstack_switch");
}
