/* The hooks of pthread_once and of C++'s static initialisers. Both would wait for another's
 * initialiser by a raw system call, and that initialiser may be a parked fiber of the same worker.
 */
#include "intercept/lot.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ONCE_DONE_BIT = 2 /* glibc's */
};

/* Only one task at a time is let into libc's pthread_once for each control. */
struct entrant {
    struct clf_link link;
    pthread_once_t *control;
};

static pthread_mutex_t entrants_lock = PTHREAD_MUTEX_INITIALIZER;
static struct clf_list entrants;

/* The child has none of the other threads, and libc lets it run their initialisers again. Their
 * stacks will be reused, so each entry is cut loose. */
static void forget_entrants(void)
{
    entrants_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (struct clf_link *link = entrants.first; link; link = link->next)
        CLF_CONTAINER(link, struct entrant, link)->control = NULL;
    entrants = (struct clf_list){0};
}

static __attribute__((constructor)) void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, forget_entrants);
}

static bool try_entering(struct entrant *self)
{
    NEXT(pthread_mutex_lock)(&entrants_lock);
    struct clf_link *link = entrants.first;
    while (link && CLF_CONTAINER(link, struct entrant, link)->control != self->control)
        link = link->next;
    if (!link)
        clf__list_append(&entrants, &self->link);
    NEXT(pthread_mutex_unlock)(&entrants_lock);
    return !link;
}

/* Also runs if the initialiser throws, or its thread is cancelled. */
static void leave(struct entrant *const *entered)
{
    struct entrant *self = *entered;
    if (!self->control) /* its initialiser forked, and this is the child */
        return;
    NEXT(pthread_mutex_lock)(&entrants_lock);
    clf__list_remove(&entrants, &self->link);
    NEXT(pthread_mutex_unlock)(&entrants_lock);
    clf__lot_wake_after_release(self->control, true);
}

/* std::call_once passes its function in two of libstdc++'s thread-locals, which other fibers
 * overwrite. We need them again if the initialiser that we wait for throws. */
static void wait_keeping_call_once(struct clf_parker *parker)
{
    void **words[] = {dlsym(RTLD_DEFAULT, "_ZSt15__once_callable"),
                      dlsym(RTLD_DEFAULT, "_ZSt11__once_call")};
    bool has_them = words[0] && words[1];
    void *kept[] = {has_them ? *words[0] : NULL, has_them ? *words[1] : NULL};
    if (!has_them)
        dlerror();
    clf__lot_wait(parker, CLF_FOREVER);
    for (int i = 0; has_them && i < 2; i++)
        *words[i] = kept[i];
}

static __attribute__((noinline)) int initialise(pthread_once_t *control, void (*fn)(void),
                                                bool is_fiber)
{
    struct entrant waiting = {.control = control};
    while (!try_entering(&waiting)) {
        struct clf_parker parker;
        clf__lot_enter(&parker, control);
        if (try_entering(&waiting)) {
            clf__lot_leave(&parker);
            break;
        }
        if (is_fiber)
            wait_keeping_call_once(&parker);
        else
            clf__lot_wait(&parker, CLF_FOREVER);
    }
    struct entrant *entered __attribute__((cleanup(leave))) = &waiting;
    return NEXT(pthread_once)(entered->control, fn);
}

HOOK int pthread_once(pthread_once_t *control, void (*fn)(void))
{
    if (CLF_LIKELY(__atomic_load_n(control, __ATOMIC_ACQUIRE) & ONCE_DONE_BIT))
        return 0;
    const clf_fiber *fiber = PARKING_FIBER();
    if (!fiber && clf_self()) /* it must not park, and a wait in the lot would */
        return NEXT(pthread_once)(control, fn);
    return initialise(control, fn, fiber != NULL);
}

/* A static's guard. The ABI fixes its first byte, and the rest is as in libstdc++, of which another
 * copy may share the guard. */
enum {
    GUARD_DONE = 1,
    GUARD_PENDING = 1 << 8,
    GUARD_AWAITED = 1 << 16,
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are the ABI's */
HOOK int __cxa_guard_acquire(_Atomic int *guard);
HOOK void __cxa_guard_release(_Atomic int *guard);
HOOK void __cxa_guard_abort(_Atomic int *guard);

static void await_guard(_Atomic int *guard, bool may_park)
{
    const int awaited = GUARD_PENDING | GUARD_AWAITED;
    if (!may_park) {
        int callers_errno = errno;
        syscall(SYS_futex, guard, FUTEX_WAIT, awaited, NULL);
        errno = callers_errno;
        return;
    }
    struct clf_parker parker;
    clf__lot_enter(&parker, guard);
    if (*guard == awaited)
        clf__lot_wait(&parker, CLF_FOREVER);
    else
        clf__lot_leave(&parker);
}

int __cxa_guard_acquire(_Atomic int *guard)
{
    for (int state = *guard; !(state & GUARD_DONE); state = *guard) {
        if (!atomic_compare_exchange_strong(guard, &state,
                                            state ? state | GUARD_AWAITED : GUARD_PENDING))
            continue;
        if (state == 0)
            return 1;
        await_guard(guard, PARKING_FIBER() != NULL);
    }
    return 0;
}

static void end_guard(_Atomic int *guard, int state)
{
    if (atomic_exchange(guard, state) & GUARD_AWAITED) {
        syscall(SYS_futex, guard, FUTEX_WAKE, INT_MAX);
        clf__lot_wake(guard, true);
    }
}

void __cxa_guard_release(_Atomic int *guard)
{
    end_guard(guard, GUARD_DONE);
}

void __cxa_guard_abort(_Atomic int *guard)
{
    end_guard(guard, 0);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

ANCHOR(once);
