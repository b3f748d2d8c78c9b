#include "io/descriptor.h"

#include "base/compiler.h"
#include "base/futex.h"
#include "base/own_call.h"
#include "base/own_fd.h"
#include "io/file.h"
#include "io/system.h"
#include "sched/host.h"

#include <clearfiber/io.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Two levels cover the 2^30 numbers that Linux allows. Untouched entries cost no memory. */
enum {
    PAGES = 1 << 15,
    PER_PAGE = 1 << 15
};
#define IN_SYSTEM_CLOSE UINT32_MAX /* a value of `users`, during the close system call */
#define PAGE_BYTES (PER_PAGE * sizeof(struct clf_descriptor))

static struct clf_descriptor *_Atomic pages[PAGES];
static _Atomic unsigned pages_end;

__attribute__((noinline)) int clf__errno(void)
{
    __asm__ volatile(""); /* so that no compiler takes it for pure */
    return errno;
}

/* The calls that were in progress in the parent will never finish in the child. */
static void forget_all_in_child(void)
{
    for (unsigned i = 0; i < pages_end; i++)
        pages[i] = NULL;
    clf__thread_waits_forget();
}

static void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, forget_all_in_child);
}

static __attribute__((cold)) void add_page(unsigned index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, prepare_for_fork);
    for (unsigned end = pages_end;
         end <= index && !atomic_compare_exchange_weak(&pages_end, &end, index + 1);)
        continue;
    struct clf_descriptor *none = NULL;
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (page == MAP_FAILED)
        return;
    madvise(page, PAGE_BYTES, MADV_NOHUGEPAGE);
    if (!atomic_compare_exchange_strong(&pages[index], &none, page))
        munmap(page, PAGE_BYTES);
}

struct clf_descriptor *clf__descriptor_find(int fd)
{
    unsigned index = (unsigned)fd / PER_PAGE;
    /* A new page holds only the kernel's zeros, so there is nothing to acquire. */
    struct clf_descriptor *page = index < PAGES ? CLF_PEEK(pages[index]) : NULL;
    return page ? &page[(unsigned)fd % PER_PAGE] : NULL;
}

/* During the close system call, we cannot tell whether a caller means the old file or a new one
 * that has already reused the number. Afterwards the kernel can, so this waits for that call. */
static uint32_t settled_users(const struct clf_descriptor *descriptor)
{
    uint32_t users;
    for (unsigned attempt = 0;
         CLF_UNLIKELY((users = CLF_PEEK(descriptor->users)) == IN_SYSTEM_CLOSE);)
        clf__back_off(attempt++);
    return users;
}

int clf__descriptor_enter(int fd, struct clf_descriptor **descriptor)
{
    if (CLF_UNLIKELY(!(*descriptor = clf__descriptor_find(fd)))) {
        if ((unsigned)fd / PER_PAGE >= PAGES)
            return -EBADF;
        add_page((unsigned)fd / PER_PAGE);
        if (!(*descriptor = clf__descriptor_find(fd)))
            return -ENOMEM;
    }
    CLF_POKE((*descriptor)->number, fd);
    /* Acquire: our system calls come after we are counted. */
    for (uint32_t users; !((users = settled_users(*descriptor)) & CLF_CLOSING);)
        if (atomic_compare_exchange_weak_explicit(&(*descriptor)->users, &users, users + 1,
                                                  memory_order_acquire, memory_order_relaxed))
            return 0;
    return -EBADF;
}

void clf__descriptor_leave(struct clf_descriptor *descriptor)
{
    clf__race_release(descriptor);
    /* Release: our system calls precede the close. Acquire: if we are the last user, and wake the
     * closer, so do those of the other users. */
    if (CLF_LIKELY(atomic_fetch_sub_explicit(&descriptor->users, 1, memory_order_acq_rel) !=
                   CLF_CLOSING + 1))
        return;
    clf__lock(&descriptor->queue.lock);
    struct clf_task *closer = descriptor->closer;
    descriptor->closer = NULL;
    clf__unlock(&descriptor->queue.lock);
    if (clf__task_claim(closer, 0))
        clf__wake(closer, clf__here());
}

void clf__descriptor_forget(struct clf_descriptor *descriptor)
{
    if (!descriptor)
        return;
    CLF_POKE(descriptor->watcher, 0);
    CLF_POKE(descriptor->role, CLF_ROLE_UNKNOWN);
    CLF_POKE(descriptor->is_drained, false);
    CLF_POKE(descriptor->is_not_socket, false);
    CLF_POKE(descriptor->short_read_drains, false);
}

void clf__descriptor_assign(int fd, enum clf_descriptor_role role)
{
    if (!clf__descriptor_find(fd) && (unsigned)fd / PER_PAGE < PAGES)
        add_page((unsigned)fd / PER_PAGE);
    struct clf_descriptor *descriptor = clf__descriptor_find(fd);
    clf__descriptor_forget(descriptor);
    if (descriptor)
        CLF_POKE(descriptor->role, (uint8_t)role);
}

void clf__host_note_socket(int fd, bool is_accepted)
{
    int callers_errno = errno;
    clf__descriptor_assign(fd, is_accepted ? CLF_ROLE_ACCEPTED : CLF_ROLE_CONNECTED);
    errno = callers_errno;
}

/* The caller holds the lock. */
static void validate(const struct clf_descriptor *descriptor)
{
    uint32_t users = CLF_PEEK(descriptor->users);
    CLF_INVARIANT(!descriptor->queue.waiters.first || (users & ~CLF_CLOSING) > 0, "descriptor",
                  "it has waiters, but no call in progress");
    CLF_INVARIANT(!descriptor->closer || (users & CLF_CLOSING), "descriptor",
                  "a task waits to close it, but it is not marked as closing");
}

void clf__descriptor_add_waiter(struct clf_descriptor *descriptor, struct clf_waiter *waiter)
{
    struct clf_task *closed_out = NULL;
    clf__lock(&descriptor->queue.lock);
    clf__waiters_append(&descriptor->queue.waiters, waiter);
    CLF_VALIDATE(validate(descriptor));
    if (CLF_UNLIKELY(clf__descriptor_is_closing(descriptor)))
        closed_out = clf__waiter_claim(&descriptor->queue.waiters, waiter, -EBADF);
    clf__unlock(&descriptor->queue.lock);
    clf__wake(closed_out, clf__here());
}

/* Ends every wait on the descriptor, and waits for its users to leave. Returns false if another
 * caller is already closing it. */
static bool evict_users(struct clf_descriptor *descriptor, struct clf_task *self)
{
    struct clf_list claimed = {0};
    settled_users(descriptor);
    clf__lock(&descriptor->queue.lock);
    CLF_VALIDATE(validate(descriptor));
    uint32_t users = atomic_fetch_or(&descriptor->users, CLF_CLOSING);
    bool must_wait = users > 0 && users < CLF_CLOSING;
    if (must_wait) {
        clf__waiters_claim_all(&descriptor->queue.waiters, -EBADF, &claimed);
        clf__task_arm(self, CLF_WAIT_CLOSE, descriptor, CLF_FOREVER);
        descriptor->closer = self;
    }
    clf__unlock(&descriptor->queue.lock);
    clf__wake_all(&claimed, self->worker);
    if (must_wait) {
        clf__thread_waits_interrupt(CLF_PEEK(descriptor->number));
        clf__park(self, CLF_FOREVER);
    }
    clf__race_acquire(descriptor);
    return users < CLF_CLOSING;
}

static void *close_now(void *fd)
{
    long result = clf__result(CLF_OWN_CALL(close((int)(intptr_t)fd)));
    return (void *)(result == -EINTR ? 0 : result); /* Linux has closed it all the same */
}

static int close_on_pool(enum clf_pool_kind kind, int fd)
{
    void *result, *argument = (void *)(intptr_t)fd;
    if (clf__blocking_call(kind, close_now, argument, &result, CLF_FOREVER) != 0)
        result = close_now(argument);
    return (int)(intptr_t)result;
}

static bool lingers(int fd)
{
    struct linger linger = {0};
    socklen_t size = sizeof linger;
    return getsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, &size) == 0 && linger.l_onoff &&
           linger.l_linger != 0;
}

/* Closes `fd` if that cannot block, and sets *result. Returns a descriptor that a pool
 * must still close, or -1. Only the last close of a socket lingers, so the pool gets a duplicate of
 * such a socket, and its number is freed at once. */
static int close_if_quick(int fd, bool was_watched, int *result)
{
    /* Closing a regular file may write it out, or free its blocks. Its number may be closed late,
     * since no call on a regular file waits indefinitely. */
    if (!was_watched && clf__file_type(fd) == S_IFREG)
        return fd;
    bool will_linger = lingers(fd);
    int duplicate = will_linger ? clf__own_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0)) : -1;
    if (will_linger && duplicate < 0)
        return fd;
    *result = (int)(intptr_t)close_now((void *)(intptr_t)fd);
    return duplicate;
}

int clf_close(int fd)
{
    struct clf_task *self = clf__task_self();
    struct clf_descriptor *descriptor = clf__descriptor_find(fd);
    int result = -EBADF;
    bool was_cancellable = !self->worker && clf__pthread_cancel_hold();
    self->shields++;
    if (!descriptor || evict_users(descriptor, self)) {
        bool was_watched = descriptor && CLF_PEEK(descriptor->watcher);
        /* Before the close, after which the number may be another's at once. */
        clf__descriptor_forget(descriptor);
        if (descriptor)
            descriptor->users = IN_SYSTEM_CLOSE;
        int slow = close_if_quick(fd, was_watched, &result);
        if (descriptor)
            descriptor->users = 0;
        if (slow >= 0)
            result = close_on_pool(lingers(slow) ? CLF_POOL_LINGER : CLF_POOL_FILES, slow);
    }
    self->shields--;
    clf__pthread_cancel_release(was_cancellable);
    return result;
}
