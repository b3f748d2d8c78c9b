/* The protocol by which a command turns on an observer in another process.
 *
 * The layout's entry `control` leads to the block below. Asking is a write to it, so the kernel
 * lets only those ask who could ptrace the process. The process has no thread, signal or socket for
 * this. Its workers answer between turns (sched/errand.h), and until they are asked they only test
 * a flag when they poll.
 *
 * An observer is on for as long as a command holds its *lease*: a lock on a file. The kernel drops
 * a lock however its holder ends, and needs no process id for it, which would mean nothing in
 * another namespace. The locks are those of open file descriptions, each on one byte.
 *
 *     the command                           the process
 *     sets `asked`, and rings
 *                                           makes a memfd, and publishes it      OFFERED
 *     opens it as /proc/PID/fd/N
 *     locks CLF_LEASE_WANTED
 *                                           locks CLF_LEASE_SERVED
 *                                           turns the observer on                STARTING, then ON
 *     unlocks, or dies
 *                                           locks CLF_LEASE_FINISHING
 *                                           turns it off                         STOPPING
 *                                           writes any result, and seals the file
 *                                           unlocks and closes it                OFF
 *     reads the file
 *
 * An offer that nobody takes expires, so a command may die at any step. The file outlives the
 * process, and so does what was written to it.
 *
 * A write from outside is not atomic, so the command writes only single bytes, and values that the
 * process checks or merely compares. All else that commands must agree on is decided by the lock.
 * Where several may share an observer, they take it for reading. One that joins must not take an
 * ending lease for a live one, so each side writes and then reads: the command locks, and then
 * reads the state; the process sets STOPPING, and then tests the lock once more.
 *
 * The command writes through /proc/PID/mem. That descriptor stays with the address space that it
 * was opened on, so nothing is ever written to another program after an exec, or when a pid is
 * reused.
 *
 * A command that starts the program needs none of the first steps. It locks a file of its own, and
 * names it in CLF_WAIT_LEASE_VARIABLE. Each process that finds the variable *adopts* that lease.
 *
 * Slots may be added at the end. Any other change needs a new version. */
#ifndef CLF_FORMATS_CONTROL_H
#define CLF_FORMATS_CONTROL_H

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define CLF_CONTROL_VERSION 1
#define CLF_LEASE_NAME "clearfiber-lease" /* the memfd's */

/* "VERSION:ARGUMENT:PATH" */
#define CLF_WAIT_LEASE_VARIABLE "CLEARFIBER_WAIT_LEASE"

enum clf_control_observer {
    CLF_CONTROL_LABELS, /* its argument is 0 or CLF_MAP_MAY_BE_MEMFD */
    CLF_CONTROL_WAITS,  /* its argument is the frequency, and its result is pprof */
    CLF_CONTROL_TRACE,
    CLF_CONTROL_OBSERVERS
};

/* The command finds a perf map among the process's descriptors, so that needs no /tmp. */
#define CLF_MAP_MAY_BE_MEMFD 1

enum clf_lease_state {
    CLF_LEASE_OFF,
    CLF_LEASE_OFFERED,
    CLF_LEASE_STARTING,
    CLF_LEASE_ON,
    CLF_LEASE_STOPPING,
};

enum clf_lease_byte {
    CLF_LEASE_WANTED,
    CLF_LEASE_SERVED,
    CLF_LEASE_FINISHING, /* which can take a while with many fibers, and is worth waiting for */
};

struct clf_control_slot {
    /* The command writes these. An argument of 0 means the default. */
    _Atomic uint32_t argument;
    _Atomic uint8_t asked;

    _Atomic uint8_t state;
    _Atomic uint8_t failures; /* counts them, and wraps */
    _Atomic uint8_t error;    /* the errno value of the latest */
    _Atomic uint64_t inode;   /* by which the command knows the file; 0 if it was adopted */
    _Atomic int64_t fd;
};

struct clf_control_block {
    uint32_t version, slot_count;
    /* Addresses of the fields of sched/errand.h: `rung` (1 byte) and `held` (8). */
    uint64_t rung, held;
    /* Offsets in a worker: of its state of sleep (2), its bell (2), and `relabels` (8). */
    uint32_t worker_sleep, worker_bell, worker_relabels;
    uint32_t asleep; /* that state's value while it sleeps */
    _Atomic uint32_t is_forbidden;
    struct clf_control_slot slots[CLF_CONTROL_OBSERVERS];
};

/* `type` is F_RDLCK, F_WRLCK or F_UNLCK. It does not wait. */
static inline bool clf__lease_lock(int fd, enum clf_lease_byte byte, short type)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) ==
           0;
}

/* Whether anyone else has locked it. */
static inline bool clf__lease_is_locked(int fd, enum clf_lease_byte byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

#endif
