#include "observe/control/lease.h"

#include "base/clock.h"
#include "base/futex.h"
#include "base/kept_file.h"
#include "base/own_fd.h"
#include "sched/records.h"

#include <sys/file.h>
#include <sys/mman.h>

#define OFFER_NS CLF_SECOND
#define OFFER_CHECK_NS (2 * CLF_MILLISECOND)
/* A worker visits fibers for this long, and then runs them for as long. */
#define STEP_NS CLF_MILLISECOND
#define STEP_MAX_NS (20 * CLF_MILLISECOND)
#define UNLOCK_PATIENCE_NS (200 * CLF_MILLISECOND)

enum {
    /* Saves come ever more seldom, so that the file grows with the logarithm of the time. */
    SAVE_SHARE = 8,
};

struct lease {
    struct clf_control_slot *slot;
    const struct clf_controlled *observer;
    struct clf_kept_file file; /* valid unless the state is OFF */
    bool is_adopted;
    int64_t began_at, stepped_at;
    int64_t deadline; /* of the offer, or of the next save */
    struct clf_record_cursor cursor;
};

static bool is_exiting;

static struct lease *lease_of(enum clf_control_observer observer)
{
    static struct lease leases[CLF_CONTROL_OBSERVERS];
    struct lease *lease = &leases[observer];
    lease->slot = &clf__control_block.slots[observer];
    lease->observer = clf__controlled[observer];
    return lease;
}

/* The program may have closed it. */
static int descriptor(const struct lease *lease)
{
    return clf__kept_file_is_open(&lease->file, &(struct stat){0}) ? lease->file.fd : -1;
}

static bool is_wanted(const struct lease *lease)
{
    return clf__lease_is_locked(descriptor(lease), CLF_LEASE_WANTED);
}

static void note_failure(struct lease *lease, int error)
{
    lease->slot->error = (uint8_t)-error;
    lease->slot->failures++;
}

/* Takes what a call that opens a file has just returned. */
static int keep_file(struct lease *lease, int fd)
{
    if ((fd = fd < 0 ? -errno : clf__own_fd(fd)) < 0)
        return fd;
    lease->file.fd = fd;
    fstat(fd, &lease->file.opened);
    fcntl(fd, F_SETFL, O_APPEND);
    return 0;
}

static void close_file(struct lease *lease)
{
    /* Closing would not unlock it while a child that is about to exec has a copy. */
    clf__lease_lock(descriptor(lease), CLF_LEASE_SERVED, F_UNLCK);
    clf__lease_lock(descriptor(lease), CLF_LEASE_FINISHING, F_UNLCK);
    clf__kept_file_close(&lease->file);
    lease->slot->state = CLF_LEASE_OFF;
}

static int offer(struct lease *lease)
{
    if (!lease->observer)
        return -ENOSYS;
    int error = keep_file(lease, memfd_create(CLF_LEASE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (error)
        return error;
    lease->is_adopted = false;
    lease->deadline = clf__now() + OFFER_NS;
    lease->slot->fd = lease->file.fd;
    lease->slot->inode = lease->file.opened.st_ino;
    lease->slot->state = CLF_LEASE_OFFERED;
    return 0;
}

static void begin_visits(struct lease *lease)
{
    lease->cursor = (struct clf_record_cursor){0};
    lease->stepped_at = clf__now();
}

struct step {
    void (*visit)(clf_fiber *fiber);
    int64_t until;
    bool is_over;
};

/* A lock that is once seen to be free is not this thread's. */
static bool comes_free(const struct clf_lock *lock)
{
    for (int64_t limit = clf__now() + UNLOCK_PATIENCE_NS; CLF_PEEK(lock->held);
         clf__back_off(UINT32_MAX))
        if (clf__now() >= limit)
            return false;
    return true;
}

static bool visit_within_step(clf_fiber *fiber, void *context)
{
    struct step *step = context;
    if (step->is_over)
        return false;
    if (!is_exiting || comes_free(&fiber->lock))
        step->visit(fiber);
    step->is_over = clf__now() >= step->until;
    return true;
}

/* Returns whether every fiber has been visited. Where turns are long, so are the steps, or there
 * would be no end to them. */
static bool visit_some(struct lease *lease, void (*visit)(clf_fiber *fiber))
{
    int64_t now = clf__now(), length = (now - lease->stepped_at) / 8;
    length = length < STEP_NS ? STEP_NS : length > STEP_MAX_NS ? STEP_MAX_NS : length;
    struct step step = {.visit = visit, .until = now + length};
    while (visit && !step.is_over &&
           clf__records_visit_some(&lease->cursor, visit_within_step, &step))
        continue;
    lease->stepped_at = clf__now();
    return !step.is_over;
}

/* The file is closed if it fails. */
static int start(struct lease *lease, uint32_t argument)
{
    /* Lock, and then test: a command unlocks, and then tests whether it is being served. */
    int error = !clf__lease_lock(lease->file.fd, CLF_LEASE_SERVED, F_RDLCK) ? -errno
                : is_wanted(lease) ? lease->observer->on(argument)
                                   : -ESRCH;
    if (error) {
        if (error != -ESRCH)
            note_failure(lease, error);
        close_file(lease);
        return error;
    }
    begin_visits(lease);
    lease->began_at = lease->stepped_at;
    lease->deadline = lease->began_at + CLF_SECOND;
    lease->slot->state = CLF_LEASE_STARTING;
    return 0;
}

static void save(struct lease *lease, bool is_last)
{
    if (!lease->observer->save)
        return;
    int fd = descriptor(lease);
    /* Other processes append to an adopted file too. One of them may be stopped while it does, so
     * only the last save waits. */
    while (lease->is_adopted && flock(fd, is_last ? LOCK_EX : LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            return;
        if (errno != EINTR)
            break;
    }
    int error = lease->observer->save(fd, is_last);
    flock(fd, LOCK_UN);
    if (error)
        note_failure(lease, error);
    int64_t now = clf__now(), pause = (now - lease->began_at) / SAVE_SHARE;
    lease->deadline = now + (pause > CLF_SECOND ? pause : CLF_SECOND);
}

static void stop(struct lease *lease)
{
    lease->slot->state = CLF_LEASE_STOPPING;
    clf__lease_lock(descriptor(lease), CLF_LEASE_FINISHING, F_RDLCK);
    lease->observer->off();
    begin_visits(lease);
}

static void check_holder(struct lease *lease)
{
    if (is_wanted(lease)) {
        if (clf__now() >= lease->deadline)
            save(lease, false);
        return;
    }
    lease->slot->state = CLF_LEASE_STOPPING;
    if (is_wanted(lease)) /* by a command that has just joined */
        lease->slot->state = CLF_LEASE_ON;
    else
        stop(lease);
}

static void go_on_stopping(struct lease *lease)
{
    if (!visit_some(lease, lease->observer->visit_after_off))
        return;
    save(lease, true);
    fcntl(descriptor(lease), F_ADD_SEALS, F_SEAL_GROW);
    close_file(lease);
}

int64_t clf__lease_advance(enum clf_control_observer observer)
{
    struct lease *lease = lease_of(observer);
    struct clf_control_slot *slot = lease->slot;
    bool was_asked = atomic_exchange(&slot->asked, 0);
    int error = was_asked && slot->state == CLF_LEASE_OFF ? offer(lease) : 0;
    if (error)
        note_failure(lease, error);

    if (slot->state == CLF_LEASE_OFFERED && is_wanted(lease))
        start(lease, slot->argument);
    else if (slot->state == CLF_LEASE_OFFERED && clf__now() >= lease->deadline)
        close_file(lease);
    else if (slot->state == CLF_LEASE_ON)
        check_holder(lease);

    if (slot->state == CLF_LEASE_STARTING && visit_some(lease, lease->observer->visit_after_on))
        slot->state = CLF_LEASE_ON;
    else if (slot->state == CLF_LEASE_STOPPING)
        go_on_stopping(lease);

    if (slot->state == CLF_LEASE_OFF)
        return CLF_NEVER;
    return clf__now() + (slot->state == CLF_LEASE_ON        ? CLF_LEASE_CHECK_NS
                         : slot->state == CLF_LEASE_OFFERED ? OFFER_CHECK_NS
                                                            : STEP_NS);
}

int clf__lease_adopt(enum clf_control_observer observer, const char *path, uint32_t argument)
{
    struct lease *lease = lease_of(observer);
    clf__lease_end(observer);
    int error = keep_file(lease, open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (error)
        return error;
    lease->is_adopted = true;
    lease->slot->inode = 0;
    return start(lease, argument);
}

void clf__lease_end(enum clf_control_observer observer)
{
    struct lease *lease = lease_of(observer);
    const struct clf_control_slot *slot = lease->slot;
    if (slot->state == CLF_LEASE_OFFERED)
        close_file(lease);
    else if (slot->state == CLF_LEASE_STARTING || slot->state == CLF_LEASE_ON)
        stop(lease);
    while (slot->state == CLF_LEASE_STOPPING)
        go_on_stopping(lease);
}

void clf__lease_end_at_exit(enum clf_control_observer observer)
{
    is_exiting = true;
    if (lease_of(observer)->slot->state != CLF_LEASE_OFF && clf__records_can_be_visited())
        clf__lease_end(observer);
}

void clf__lease_forget(enum clf_control_observer observer)
{
    struct lease *lease = lease_of(observer);
    if (lease->slot->state != CLF_LEASE_OFF)
        clf__kept_file_close(&lease->file);
    lease->slot->state = CLF_LEASE_OFF;
    lease->slot->asked = 0;
}
