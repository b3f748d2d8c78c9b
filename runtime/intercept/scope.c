#include "intercept/scope.h"

#include <clearfiber/intercept.h>
#include <clearfiber/io.h>

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static __attribute__((used)) const void *const every_hook = clf__all_hooks;

void clf__complain(const char *text, const char *more)
{
    const char *texts[] = {"clearfiber: ", text, more, "\n"};
    struct iovec pieces[4];
    for (int i = 0; i < 4; i++)
        pieces[i] = (struct iovec){(void *)(uintptr_t)texts[i], strlen(texts[i])};
    syscall(SYS_writev, STDERR_FILENO, pieces, 4);
}

/* The code of an allocator that is a shared library of its own. */
static uintptr_t allocator_start, allocator_size;

static int note_if_allocator(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = object->dlpi_phdr;
         *object->dlpi_name && part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        /* A sanitizer is an allocator too, and passes on everyone's locks. */
        if (part->p_type == PT_LOAD && (uintptr_t)malloc - start < part->p_memsz &&
            (uintptr_t)pthread_mutex_lock - start >= part->p_memsz) {
            allocator_start = start;
            allocator_size = part->p_memsz;
        }
    }
    return allocator_size > 0;
}

static __attribute__((constructor)) void find_allocator(void)
{
    dl_iterate_phdr(note_if_allocator, NULL);
}

bool clf__may_park(const clf_fiber *self, const void *return_address)
{
    return (uintptr_t)return_address - allocator_start >= allocator_size &&
           !clf__is_in_signal_handler(self);
}

static struct pollfd probe = {.fd = -1};
static atomic_bool probe_was_answered;

bool clf__answers_probe(const struct pollfd *fds)
{
    if (fds == &probe)
        probe_was_answered = true;
    return fds == &probe;
}

/* Calls poll as another library would, since something ahead of us may rightly pass calls on. */
static void check_binding(void)
{
    __typeof__(&poll) theirs = (__typeof__(&poll))dlsym(RTLD_DEFAULT, "poll");
    if (theirs)
        theirs(&probe, 0, 0);
    if (!probe_was_answered)
        clf__complain("libraries' calls go straight to libc, and will block their workers. ",
                      "Link the program itself with libclearfiber-intercept, ahead of -lc.");
}

void clf_intercept_begin(void)
{
    static atomic_bool has_checked;
    if (!clf_self())
        return;
    if (CLF_UNLIKELY(!CLF_PEEK(has_checked)) && !atomic_exchange(&has_checked, true))
        check_binding();
    clf__host_count_scopes(1);
    clf__host_pin();
}

/* A fiber-local value: the deadline of the innermost scope that has one. */
struct scope_deadline {
    clf_deadline deadline;
    unsigned scope;
    struct scope_deadline *outer;
};

static _Atomic clf_key deadline_key;
static atomic_bool has_deadline_key;

static void free_deadlines(void *innermost)
{
    for (struct scope_deadline *next = innermost, *outer; next; next = outer) {
        outer = next->outer;
        free(next);
    }
}

static void create_deadline_key(void)
{
    clf_key key;
    if (clf_key_create(&key, free_deadlines) == 0) {
        deadline_key = key;
        has_deadline_key = true;
    }
}

static struct scope_deadline *innermost_deadline(void)
{
    return has_deadline_key ? clf_local_get(deadline_key) : NULL;
}

static clf_deadline earlier_of(clf_deadline deadline, const struct scope_deadline *scope)
{
    return scope && scope->deadline.nanoseconds < deadline.nanoseconds ? scope->deadline : deadline;
}

int clf_intercept_deadline(clf_deadline deadline)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    unsigned scope = clf_self() ? clf__host_count_scopes(0) : 0;
    if (scope == 0)
        return -EPERM;
    NEXT(pthread_once)(&once, create_deadline_key);
    if (!has_deadline_key)
        return -EAGAIN;
    struct scope_deadline *own = innermost_deadline(), *outer = own;
    if (!own || own->scope != scope) {
        if (!(own = malloc(sizeof *own)) || clf_local_set(deadline_key, own) != 0) {
            free(own);
            return -ENOMEM;
        }
        *own = (struct scope_deadline){.scope = scope, .outer = outer};
    }
    own->deadline = earlier_of(deadline, own->outer);
    return 0;
}

void clf_intercept_end(void)
{
    if (!clf_self())
        return;
    unsigned left = clf__host_count_scopes(-1);
    struct scope_deadline *own = innermost_deadline();
    if (own && own->scope > left) {
        clf_local_set(deadline_key, own->outer);
        free(own);
    }
    clf__host_unpin();
}

struct clf_limits clf__limits(clf_deadline own, int own_result)
{
    return (struct clf_limits){own, earlier_of(own, innermost_deadline()), own_result};
}

long clf__limits_apply(const struct clf_limits *limits, long result)
{
    /* A connection can itself fail with ETIMEDOUT. */
    bool is_own = result == -ETIMEDOUT && limits->own.nanoseconds == limits->first.nanoseconds &&
                  limits->own.nanoseconds <= clf_after(0).nanoseconds;
    return is_own ? limits->own_result : result;
}

int clf__await(struct pollfd *fds, size_t count, clf_deadline deadline)
{
    int result = clf_poll(fds, count, deadline);
    int ready = result == -ECANCELED ? NEXT(poll)(fds, count, 0) : 0;
    return ready > 0 ? ready : result;
}

bool clf__is_valid_time(const struct timespec *time)
{
    return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < CLF_SECOND;
}

clf_deadline clf__deadline_in(const struct timespec *length)
{
    if (!length || length->tv_sec >= INT64_MAX / CLF_SECOND)
        return CLF_FOREVER;
    return clf_after(length->tv_sec < -1 ? -CLF_SECOND
                                         : length->tv_sec * CLF_SECOND + length->tv_nsec);
}

clf_deadline clf__deadline_at(clockid_t clock, const struct timespec *instant)
{
    struct timespec now;
    if (!instant)
        return CLF_FOREVER;
    clock_gettime(clock, &now);
    time_t seconds = instant->tv_sec < 0 ? -2 : instant->tv_sec - now.tv_sec;
    return clf__deadline_in(&(struct timespec){seconds, instant->tv_nsec - now.tv_nsec});
}
