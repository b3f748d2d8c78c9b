/* Stands in for a command that turns observers on from outside: see formats/control.h. It writes to
 * the control block directly, and never wakes a worker, since waves soon do. */
#include "soak/scenes.h"

#include "observe/control/control.h"
#include "sched/errand.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct lease {
    enum {
        UNWANTED,
        WANTED,
        LOCKED,
        SERVED,
    } state;
    int fd;
} leases[CLF_CONTROL_OBSERVERS];

/* The offer may end at any moment, and its descriptor become another's. */
static bool lock_offer(struct lease *lease, const struct clf_control_slot *slot)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/self/fd/%d", (int)slot->fd);
    int reference = open(path, O_PATH | O_CLOEXEC);
    if (reference < 0)
        return false;
    snprintf(path, sizeof path, "/proc/self/fd/%d", reference);
    bool is_offer =
        fstat(reference, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == slot->inode;
    if (is_offer) {
        REQUIRE((lease->fd = open(path, O_RDWR | O_CLOEXEC)) >= 0);
        REQUIRE(clf__lease_lock(lease->fd, CLF_LEASE_WANTED, F_RDLCK));
    }
    close(reference);
    return is_offer;
}

static void let_go(struct lease *lease)
{
    if (lease->state >= LOCKED)
        close(lease->fd);
    lease->state = UNWANTED;
}

static void tend(enum clf_control_observer observer)
{
    static const enum count counted_as[] = {[CLF_CONTROL_LABELS] = LABEL_LEASES,
                                            [CLF_CONTROL_WAITS] = WAIT_LEASES,
                                            [CLF_CONTROL_TRACE] = FLIGHT_LEASES};
    struct lease *lease = &leases[observer];
    struct clf_control_slot *slot = &clf__control_block.slots[observer];
    if (lease->state == WANTED && slot->state == CLF_LEASE_OFFERED && lock_offer(lease, slot)) {
        lease->state = LOCKED;
    } else if (lease->state == WANTED) {
        slot->asked = 1;
        clf__errand.rung = 1;
    } else if (lease->state == LOCKED && clf__lease_is_locked(lease->fd, CLF_LEASE_SERVED)) {
        lease->state = SERVED;
        count(counted_as[observer], 1);
    } else if (slot->state == CLF_LEASE_OFF) { /* it was refused, or its runtime has ended */
        let_go(lease);
    }
}

void outsider_tend(void)
{
    for (unsigned i = 0; i < CLF_CONTROL_OBSERVERS; i++)
        tend(i);
}

void outsider_switch_a_lease(void)
{
    static unsigned turns;
    struct lease *lease = &leases[turns++ % CLF_CONTROL_OBSERVERS];
    if (lease->state == UNWANTED)
        lease->state = WANTED;
    else
        let_go(lease);
}

void outsider_leave(void)
{
    clf_control_set(false);
    for (unsigned i = 0; i < CLF_CONTROL_OBSERVERS; i++) {
        REQUIRE(clf__control_block.slots[i].state == CLF_LEASE_OFF);
        clf__control_block.slots[i].asked = 0;
        let_go(&leases[i]);
    }
    clf_control_set(true);
}

void outsider_use_every_lease(void)
{
    for (unsigned i = 0; i < CLF_CONTROL_OBSERVERS; i++) {
        while (leases[i].state != SERVED) {
            leases[i].state = leases[i].state == UNWANTED ? WANTED : leases[i].state;
            tend(i);
            REQUIRE(clf_sleep(clf_after(100 * CLF_MICROSECOND)) == 0);
        }
    }
    outsider_leave();
}
