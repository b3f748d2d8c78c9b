/* Decides whether a frame is a root: the outermost frame of a thread's or a fiber's stack. Every
 * function that the classifier knows by name is named here. */
#include "unwind/site.h"

#include "base/memory.h"
#include "base/prefix.h"
#include "profile/short_names.h"
#include "unwind/base_votes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    ENTRY_CODE_SIZE = 128,
    FIBER_ROOT_SIZE_MAX = 16,
};

/* glibc's, musl's and the dynamic loader's. */
static const char *const thread_starts[] = {
    "_start",       "_dl_start_user", "__libc_start_main",      "__libc_start_call_main",
    "start_thread", "thread_start",   "libc_start_main_stage2", "_dl_start",
};

/* gcc's crtbegin.o puts these into every object, without CFI. */
static const char *const start_file_functions[] = {
    "frame_dummy",
    "__do_global_dtors_aux",
    "register_tm_clones",
    "deregister_tm_clones",
};

/* "name", "name@@VERSION" and, once demangled, "name(int)" are all `name`. */
static bool is_named(const char *symbol, const char *name)
{
    return symbol && clf__starts_with(symbol, name) && strchr("@(", symbol[strlen(name)]);
}

static bool is_among(const char *symbol, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_named(symbol, names[i]))
            return true;
    return false;
}

bool clf_is_clone(const char *symbol)
{
    symbol = symbol ? symbol + strspn(symbol, "_") : NULL;
    return is_named(symbol, "clone") || is_named(symbol, "clone3");
}

bool clf_never_returns(const char *symbol)
{
    static const char *const exits[] = {"exit", "_exit", "_Exit", "abort", "pthread_exit"};
    return is_among(symbol, exits, CLF_COUNT_OF(exits));
}

/* The C library's callers of main and of a thread's function have no names without its debug
 * info. Both call through a pointer, and end by making the exit system call themselves. */
static bool calls_thread_function(const struct clf_site *site)
{
    const struct clf_machine *machine = site->origin->object->machine;
    struct clf_code code;
    if (!site->frame->is_caller || site->traits & CLF_PLANTED ||
        !clf_site_function(site, site->address, &code))
        return false;
    for (size_t at = site->address - code.address; at < code.size; at++)
        if (machine->exits_thread(code, at))
            return true;
    return false;
}

/* The entry point may be nameless, and the dynamic loader's has no CFI either. */
static bool in_entry_code(const struct clf_site *site)
{
    struct clf_object *object = site->origin->object;
    struct clf_range function;
    if (clf_cfi_function(object, site->address, &function))
        return site->cfi.ends_stack && function.start == object->entry;
    if (!object->entry || site->address - object->entry >= ENTRY_CODE_SIZE)
        return false;
    for (uint64_t address = object->entry; address <= site->address; address++)
        if (clf_cfi_row(object, address).present)
            return false;
    return true;
}

static bool starts_thread(const struct clf_site *site, const char *symbol)
{
    if (is_among(symbol, thread_starts, CLF_COUNT_OF(thread_starts)))
        return true;
    if (site->traits & CLF_UNREADABLE)
        return clf_is_clone(symbol);
    return in_entry_code(site) ||
           ((!symbol || site->cfi.ends_stack) && calls_thread_function(site));
}

static bool is_given_as_root(const struct clf_search *search, const char *symbol)
{
    for (size_t i = 0; symbol && i < search->root_count; i++)
        if (is_named(symbol, search->roots[i]) || clf_is_short_for(search->roots[i], symbol))
            return true;
    return false;
}

/* Whether --root gives "OBJECT+0xADDRESS", as nameless code is shown. */
static bool has_named_address(const struct clf_search *search, const struct clf_site *site,
                              uint64_t address)
{
    char *name = clf_format("%s+0x%" PRIx64, basename(site->origin->path), address);
    bool is_given = is_given_as_root(search, name);
    free(name);
    return is_given;
}

/* A user gives the name that was printed, by us or by perf. */
static bool is_named_by_user(const struct clf_classifier *classifier, const struct clf_site *site,
                             const char *symbol)
{
    const struct clf_search *search = clf_finder_search(classifier->finder);
    const struct clf_origin *origin = site->origin;
    if (search->root_count == 0 || !origin)
        return false;
    if (is_given_as_root(search, symbol) || is_given_as_root(search, site->frame->symbol) ||
        has_named_address(search, site, site->frame->offset))
        return true;
    if (site->traits & CLF_UNREADABLE)
        return false;
    struct clf_range function = {site->address, 0};
    clf_cfi_function(origin->object, site->address, &function);
    uint64_t shown = site->address + ((site->traits & CLF_PLANTED) != 0);
    return has_named_address(search, site, function.start) ||
           is_given_as_root(
               search, clf_finder_name(classifier->finder, origin->path, origin->build_id, shown));
}

static bool is_fiber_root(const struct clf_site *site)
{
    return site->traits & CLF_HAS_LABEL || is_named(site->frame->symbol, CLF_FIBER_ROOT) ||
           (site->cfi.ends_stack && clf_is_labelled_root(site->origin->object, site->cfi.end));
}

/* Each step of a walk looks for entry stubs only among callers without a frame. This also finds a
 * leaf in one, and the inline assembly of a function that has a frame. */
static unsigned find_zeroed_fp(const struct clf_classifier *classifier, const struct clf_site *site)
{
    if (site->traits & (CLF_HAS_NO_CALLER | CLF_UNREADABLE | CLF_PLANTED | CLF_SIGNAL | CLF_GO))
        return 0;
    unsigned traits = clf_entry_stub_traits(classifier, site);
    return traits & CLF_FP_IS_ZERO ? traits : 0;
}

static enum clf_root root_kind(const struct clf_classifier *classifier, const struct clf_site *site,
                               const char *symbol)
{
    bool is_go = site->traits & CLF_GO;
    if (!is_go && starts_thread(site, symbol))
        return CLF_ROOT_THREAD;
    if (!is_go && (is_named(symbol, CLF_FIBER_ROOT) || is_fiber_root(site)))
        return CLF_ROOT_FIBER;
    if (site->traits & CLF_ENDS_STACK)
        return is_go ? CLF_ROOT_GO : CLF_ROOT_CFI;
    if (is_named_by_user(classifier, site, symbol))
        return CLF_ROOT_NAMED;
    return site->traits & CLF_FP_IS_ZERO ? CLF_ROOT_ZEROED_FP : CLF_ROOT_NONE;
}

static bool is_stub(const struct clf_site *site, const char *symbol)
{
    if (site->traits & (CLF_UNREADABLE | CLF_EH_FRAME))
        return false;
    if (clf_object_in_stubs(site->origin->object, site->address))
        return true;
    return symbol ? is_among(symbol, start_file_functions, CLF_COUNT_OF(start_file_functions))
                  : clf_is_nameless_start_file(site);
}

void clf_classify_root(const struct clf_classifier *classifier, struct clf_site *site)
{
    /* perf demangles, chooses other aliases, and stretches a symbol over the nameless code after
     * it. So its name for a frame is used only where the object cannot be read. */
    const char *symbol = site->traits & CLF_UNREADABLE
                             ? site->frame->symbol
                             : clf_site_symbol(classifier, site, site->address);
    site->traits |= find_zeroed_fp(classifier, site);
    site->root = root_kind(classifier, site, symbol);
    site->traits |= (site->root != CLF_ROOT_NONE ? CLF_ROOT : 0) |
                    (site->root == CLF_ROOT_FIBER ? CLF_ENDS_STACK : 0) |
                    (is_stub(site, symbol) ? CLF_STUB : 0) |
                    (clf_is_clone(symbol) ? CLF_IN_CLONE : 0);
}

/* clf_fiber_root is known without its name: no other function's CFI declares the end of the stack
 * and then, a few bytes later, a caller. */
bool clf_is_labelled_root(struct clf_object *object, uint64_t address)
{
    struct clf_range function;
    return clf_cfi_function(object, address, &function) &&
           function.end - function.start <= FIBER_ROOT_SIZE_MAX &&
           clf_cfi_row(object, function.start).ends_stack &&
           !clf_cfi_row(object, address).ends_stack;
}

/* While a label is being set or cleared, a frame-pointer walk can find it beyond either half. */
bool clf_site_is_label(const struct clf_site *site, const struct clf_site *root)
{
    const char *symbol = site->frame->symbol; /* NULL without the perf map file */
    return site->traits & CLF_GENERATED &&
           (!symbol || clf__starts_with(symbol, CLF_LABEL_PREFIX)) && root->root == CLF_ROOT_FIBER;
}

bool clf_is_base(const struct clf_classifier *classifier, const struct clf_site *site,
                 unsigned votes)
{
    if (votes != CLF_CHAIN_ENDS || !(site->traits & CLF_PLANTED))
        return votes == CLF_CHAIN_ENDS;
    struct clf_frame frame = {.offset = site->frame->offset + 1};
    struct clf_site target = {.frame = &frame, .origin = site->origin};
    return clf_site_locate(&target) && clf_is_planted_base(classifier, &target);
}
