/* The functions that we replace, and how to reach the next definition of each, which is libc's. */
#ifndef CLF_INTERCEPT_NEXT_H
#define CLF_INTERCEPT_NEXT_H

#include "base/compiler.h"

// clang-format off
#define CLF_NEXT_FUNCTIONS(X)                                                                      \
    X(read) X(readv) X(pread) X(preadv) X(preadv2) X(recv) X(recvfrom) X(recvmsg) X(recvmmsg)      \
    X(write) X(writev) X(pwrite) X(pwritev) X(pwritev2) X(send) X(sendto) X(sendmsg) X(sendmmsg)   \
    X(sendfile) X(splice) X(tee) X(copy_file_range)                                                \
    X(connect) X(accept) X(accept4) X(setsockopt) X(close)                                         \
    X(poll) X(ppoll) X(select) X(pselect) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)             \
    X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(sched_yield)                              \
    X(getaddrinfo) X(getnameinfo) X(gethostbyname) X(gethostbyname2) X(gethostbyaddr)              \
    X(gethostbyname_r) X(gethostbyname2_r) X(gethostbyaddr_r) X(res_query) X(res_search)           \
    X(res_nquery) X(res_nsearch)                                                                   \
    X(fsync) X(fdatasync) X(syncfs) X(sync_file_range) X(msync) X(flock)                           \
    X(wait4) X(waitid) X(system) X(pclose) X(pthread_join) X(sem_wait) X(sem_timedwait)            \
    X(sem_clockwait)                                                                               \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock)                      \
    X(pthread_mutex_clocklock) X(pthread_mutex_unlock)                                             \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock)           \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock)           \
    X(pthread_rwlock_tryrdlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_unlock)               \
    X(pthread_cond_wait) X(pthread_cond_signal)                                                    \
    X(pthread_cond_broadcast) X(pthread_cond_clockwait) X(pthread_once)                            \
    X(sigaction) X(signal) X(sysv_signal)
// clang-format on

enum clf_next {
#define X(name) CLF_NEXT_##name,
    CLF_NEXT_FUNCTIONS(X)
#undef X
    CLF_NEXT_COUNT
};

typedef void clf_any_fn(void);

extern __attribute__((visibility("hidden"))) clf_any_fn *_Atomic clf__next[CLF_NEXT_COUNT];

/* A constructor finds them all. This is for a call that comes earlier, and allocates nothing. */
__attribute__((cold)) clf_any_fn *clf__next_find(enum clf_next which);

static inline clf_any_fn *clf__next_at(enum clf_next which)
{
    clf_any_fn *found = CLF_PEEK(clf__next[which]);
    return CLF_LIKELY(found) ? found : clf__next_find(which);
}

#define NEXT(name) ((__typeof__(&(name)))clf__next_at(CLF_NEXT_##name))

#define HOOK __attribute__((visibility("default")))

/* See whole.c. */
#define ANCHOR(file) const char clf__hooks_of_##file = 0
extern const char *const clf__all_hooks[];

/* Another name for a hook of this file, such as its 64-bit variant. */
#define ALSO(alias_name, name)                                                            \
    __asm__(".globl " #alias_name "\n.type " #alias_name ", %function\n.set " #alias_name \
            ", " #name)

#endif
