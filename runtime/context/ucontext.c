/* makecontext, and the choice between our ucontext calls and those that come after them. The
 * switches are in arch/. getcontext stays glibc's: it changes no stack, and its CFI is exact. */
#include "compat/layout.h"
#include "originals.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

CLF_HIDDEN void clf__makecontext(ucontext_t *context, void (*function)(void), int count, ...);

atomic_bool clf__serves_ucontext;

static const struct {
    const char *name;
    void *ours;
} calls[] = {
    [CLF_MAKECONTEXT] = {"makecontext", makecontext},
    [CLF_SWAPCONTEXT] = {"swapcontext", swapcontext},
    [CLF_SETCONTEXT] = {"setcontext", setcontext},
};
#define CALL_COUNT (sizeof calls / sizeof calls[0])

static void *_Atomic targets[CALL_COUNT];
static atomic_bool has_chosen;

/* We stand aside where the next definitions do something that ours do not. glibc's give each
 * context a shadow stack if those are on. Any but glibc's, such as a sanitizer's, have their own
 * purpose. Another library's constructor may switch before this has run, so it may run twice. */
__attribute__((constructor)) static void choose(void)
{
    if (has_chosen)
        return;
    int saved_errno = errno;
    struct clf_loaded_object libc =
        clf__object_at(clf__find_definition(RTLD_NEXT, "gnu_get_libc_version"));
    void *next[CALL_COUNT];
    bool has_next = true, is_libc = true;
    for (size_t i = 0; i < CALL_COUNT; i++) {
        next[i] = clf__find_definition(RTLD_NEXT, calls[i].name);
        has_next &= next[i] != NULL; /* a fully static program has none */
        is_libc &= clf__object_holds(&libc, next[i]);
    }
    bool serves = !has_next || (is_libc && !clf__has_shadow_stack());
    for (size_t i = 0; i < CALL_COUNT; i++)
        targets[i] = serves ? calls[i].ours : next[i];
    clf__serves_ucontext = serves;
    has_chosen = true;
    errno = saved_errno;
}

void *clf__ucontext_target(int call)
{
    choose();
    return targets[call];
}

int clf__ucontext_failed(long result)
{
    errno = (int)-result;
    return -1;
}

/* Where a context goes when its function returns. */
static void follow_link(void *link)
{
    exit(link ? setcontext(link) : 0);
}

/* POSIX has the arguments as ints. glibc passes whole words, and programs rely on it for pointers.
 */
void clf__makecontext(ucontext_t *context, void (*function)(void), int count, ...)
{
    struct clf_context_start start = {
        .function = function, .finish = follow_link, .link = context->uc_link};
    uintptr_t top = (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    size_t total = count > 0 ? (size_t)count : 0, taken = 0;
    va_list arguments;
    va_start(arguments, count);
    /* NOLINTBEGIN(clang-analyzer-valist.*): va_start is just above */
    for (; taken < total && taken < CLF_ARGUMENT_REGISTERS; taken++)
        clf__ucontext_set_argument(context, taken, va_arg(arguments, uintptr_t));
    if (taken < total) {
        size_t words = (total - taken + 1) & ~(size_t)1;
        top = clf__align_stack(top) - sizeof *start.stack_arguments - words * sizeof(uintptr_t);
        struct clf_stack_arguments *rest = (struct clf_stack_arguments *)top;
        rest->function = function;
        rest->count = words;
        for (size_t i = 0; i < total - taken; i++)
            rest->words[i] = va_arg(arguments, uintptr_t);
        start.function = clf__context_addresses.call;
        start.stack_arguments = rest;
    }
    /* NOLINTEND(clang-analyzer-valist.*) */
    va_end(arguments);
    start.frame = clf__plant_context_root(top);
    clf__ucontext_init(context, start);
}
