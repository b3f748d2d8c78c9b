/* make_fcontext, which also decides whose contexts a caller gets. The switches are in arch/.
 *
 * Before Boost 1.61, jump_fcontext had the same name and other arguments, and programs still bundle
 * copies of it. The loader binds their calls to us all the same. ontop_fcontext came with the
 * present arguments, so we replace an implementation only if one object defines all three names.
 * Any other goes on making its own contexts, and our switches pass those on to it: see compat.h. So
 * does Boost itself while the CPU keeps a shadow stack. */
#include "compat/layout.h"
#include "context.h"
#include "originals.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define NEWER_MAKE "_ZN5boost7context6detail13make_fcontextEPvmPFvNS1_10transfer_tEE"

typedef void *make_fn(void *top, size_t size, const void *function);
EXPORTED make_fn make_fcontext;
EXPORTED make_fn newer_make_fcontext __asm__(NEWER_MAKE);

struct implementation {
    void *make, *jump, *ontop;
};

/* Boost exports the first names up to 1.86, and the second from 1.87 on. */
static const struct names {
    const char *make, *jump, *ontop;
} c_names = {"make_fcontext", "jump_fcontext", "ontop_fcontext"},
  newer_names = {NEWER_MAKE, "_ZN5boost7context6detail13jump_fcontextEPvS2_",
                 "_ZN5boost7context6detail14ontop_fcontextEPvS2_PFNS1_10transfer_tES3_E"};

struct clf_fcontext_state clf__fcontext;

/* What the process is like as it starts. */
static struct {
    atomic_bool is_known, has_shadow_stack;
    /* Functions here get our contexts under the C name, without a look at their library. */
    _Atomic uintptr_t served_start, served_size;
} process;

static struct implementation find_implementation(void *scope, const struct names *names)
{
    return (struct implementation){clf__find_definition(scope, names->make),
                                   clf__find_definition(scope, names->jump),
                                   clf__find_definition(scope, names->ontop)};
}

static bool is_replaceable(struct implementation original)
{
    if (!original.make || original.make == make_fcontext || original.make == newer_make_fcontext)
        return true;
    struct clf_loaded_object object = clf__object_at(original.make);
    return !process.has_shadow_stack && clf__object_holds(&object, original.jump) &&
           clf__object_holds(&object, original.ontop);
}

/* Another library's constructor may make a context before this has run, so it may run twice. */
__attribute__((constructor)) static void examine_process(void)
{
    if (process.is_known)
        return;
    int saved_errno = errno;
    process.has_shadow_stack = clf__has_shadow_stack();
    clf__fcontext.always_loads_fp = clf__fp_load_beats_comparing();
    struct implementation global = find_implementation(RTLD_NEXT, &c_names);
    /* A program may hold the other two itself, taken from a static Boost, and yet call this. */
    clf__fcontext.other_ontop = global.ontop;
    if (global.make) {
        process.served_size = is_replaceable(global) ? UINTPTR_MAX : 0;
    } else { /* only a plugin can bring one */
        struct clf_loaded_object program = clf__object_at((void *)getauxval(AT_PHDR));
        process.served_start = program.start;
        process.served_size = program.end - program.start;
    }
    process.is_known = true;
    errno = saved_errno;
}

/* Returns the make_fcontext that must serve a caller in `object`, or NULL for ours. It looks where
 * the loader would have: in the global scope, and then among what was loaded with a plugin. */
static make_fn *find_other_maker(const struct clf_loaded_object *object, const struct names *names)
{
    struct implementation original = find_implementation(RTLD_NEXT, names);
    void *plugin = NULL;
    if (!original.make && object->path && object->path[0]) {
        plugin = clf__open_loaded(object);
        if (plugin)
            original = find_implementation(plugin, names);
    }
    if (is_replaceable(original)) {
        if (plugin)
            dlclose(plugin);
        return NULL;
    }
    /* The plugin stays open, since the switches now point into it. */
    clf__fcontext.other_jump = original.jump;
    if (original.ontop)
        clf__fcontext.other_ontop = original.ontop;
    return original.make;
}

/* The context's function stands for the caller, whom a tail call would hide. */
static make_fn *other_maker(const void *function, const struct names *names)
{
    static _Thread_local struct {
        struct clf_loaded_object object;
        const struct names *names;
        unsigned long long unload_count;
        make_fn *maker;
    } last;
    unsigned long long unload_count = clf__unload_count();
    if (last.names != names || last.unload_count != unload_count ||
        !clf__object_holds(&last.object, function)) {
        int saved_errno = errno;
        last.object = clf__object_at(function);
        last.maker = find_other_maker(&last.object, names);
        last.names = names;
        last.unload_count = unload_count;
        errno = saved_errno;
    }
    return last.maker;
}

/* A context's function has nowhere to return to. Boost then ends the process like this. */
static void finish(void *unused)
{
    (void)unused;
    _exit(0);
}

static inline void *make_ours(void *top, const void *function)
{
    struct clf_context_start start = {
        .frame = clf__plant_context_root((uintptr_t)top), .function = function, .finish = finish};
    struct clf_fcontext *context = (struct clf_fcontext *)start.frame - 1;
    clf__fcontext_init(context, start);
    return context;
}

static bool is_served(const void *function, const struct names *names)
{
    if (names == &newer_names)
        return !process.has_shadow_stack;
    return (uintptr_t)function - process.served_start < process.served_size;
}

__attribute__((noinline)) static void *make_with_care(void *top, size_t size, const void *function,
                                                      const struct names *names)
{
    examine_process();
    make_fn *other = is_served(function, names) ? NULL : other_maker(function, names);
    if (other)
        return other(top, size, function);
    if (!clf__fcontext.made_any) /* every switch reads this cache line */
        clf__fcontext.made_any = true;
    return make_ours(top, function);
}

static inline void *make(void *top, size_t size, const void *function, const struct names *names)
{
    if (clf__fcontext.made_any && is_served(function, names))
        return make_ours(top, function);
    return make_with_care(top, size, function, names);
}

void *make_fcontext(void *top, size_t size, const void *function)
{
    return make(top, size, function, &c_names);
}

void *newer_make_fcontext(void *top, size_t size, const void *function)
{
    return make(top, size, function, &newer_names);
}
