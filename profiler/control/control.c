#include "control/control.h"

#include "base/clock.h"
#include "base/memory.h"
#include "control/knock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A worker that is awake answers sooner, and then none has to be stopped. */
#define FIRST_KNOCK_NS (10 * CLF_MILLISECOND)
#define KNOCK_PAUSE_MAX_NS (250 * CLF_MILLISECOND)
#define POLL_US 1000

static const struct {
    const char *name;
    bool is_shared;
} observers[CLF_CONTROL_OBSERVERS] = {
    [CLF_CONTROL_LABELS] = {"labels", true},
    [CLF_CONTROL_WAITS] = {"a wait profile", false},
    [CLF_CONTROL_TRACE] = {"the flight recorder", true},
};

struct clf_control {
    struct clf_remote process;
    enum clf_control_observer observer;
    uint64_t slot;    /* its address */
    uint8_t failures; /* how many of the slot's we have seen */

    int lease; /* which we have locked, unless it has been turned off; or -1 */
    uint64_t inode;

    int64_t knock_at, knock_pause;
    struct clf_knock knock; /* the latest */
};

static int64_t after(double seconds)
{
    return clf__now() + (int64_t)(seconds * CLF_SECOND);
}

/* The state is read first: the other fields are written before it. */
static bool read_slot(const struct clf_control *control, struct clf_control_slot *slot)
{
    uint8_t state = (uint8_t)clf_remote_get(
        &control->process, control->slot + offsetof(struct clf_control_slot, state), 1);
    if (!clf_remote_read(&control->process, control->slot, slot, sizeof *slot))
        return false;
    slot->state = state;
    return true;
}

static void expect_answer(struct clf_control *control)
{
    control->knock_pause = FIRST_KNOCK_NS;
    control->knock_at = clf__now() + FIRST_KNOCK_NS;
}

/* Has some worker look at the leases. It knocks only if none has since the last call. */
static void ring(struct clf_control *control)
{
    const struct clf_remote *process = &control->process;
    if (!clf_remote_get(process, process->block.rung, 1)) {
        clf_remote_set(process, process->block.rung, 1, 1);
        expect_answer(control);
    } else if (clf__now() >= control->knock_at) {
        control->knock = clf_knock(process);
        if (control->knock_pause < KNOCK_PAUSE_MAX_NS)
            control->knock_pause *= 2;
        control->knock_at = clf__now() + control->knock_pause;
    }
}

static void drop_lease(struct clf_control *control)
{
    if (control->lease < 0)
        return;
    /* Closing would not unlock it while a child of ours has a copy. */
    clf__lease_lock(control->lease, CLF_LEASE_WANTED, F_UNLCK);
    close(control->lease);
    control->lease = -1;
}

struct clf_control *clf_control_attach(pid_t pid, enum clf_control_observer observer,
                                       struct clf_error *error)
{
    struct clf_remote process;
    if (!clf_remote_open(&process, pid, error))
        return NULL;
    if (observer >= process.block.slot_count) {
        clf_fail(error, "old_library", "the library in process %d is too old for %s", pid,
                 observers[observer].name);
        clf_remote_close(&process);
        return NULL;
    }
    struct clf_control *control = clf_alloc(1, sizeof *control);
    *control = (struct clf_control){.process = process,
                                    .observer = observer,
                                    .slot = process.layout[CLF_LAYOUT_control] +
                                            offsetof(struct clf_control_block, slots) +
                                            observer * sizeof(struct clf_control_slot),
                                    .lease = -1};
    control->failures = (uint8_t)clf_remote_get(
        &process, control->slot + offsetof(struct clf_control_slot, failures), 1);
    expect_answer(control);
    return control;
}

static bool is_finished(int lease)
{
    int seals = fcntl(lease, F_GET_SEALS);
    return seals > 0 && (seals & F_SEAL_GROW);
}

static bool fail_for_silence(const struct clf_control *control, struct clf_error *error)
{
    const struct clf_knock *knock = &control->knock;
    pid_t pid = control->process.pid;
    struct clf_remote_worker *workers;
    size_t count = clf_remote_workers(&control->process, &workers);
    struct clf_remote_turn turn = {0};
    for (size_t i = 0; i < count && !turn.fiber_id; i++)
        turn = clf_remote_turn(&control->process, workers[i]);
    free(workers);
    if (count == 0)
        return clf_fail(error, "no_runtime", "process %d has no runtime running", pid);
    if (knock->is_stopped)
        return clf_fail(error, "no_answer", "process %d is stopped", pid);
    if (knock->tracer)
        return clf_fail(error, "no_answer",
                        "the workers of process %d are asleep, and cannot be woken while %d traces "
                        "them",
                        pid, knock->tracer);
    if (knock->refusal)
        return clf_fail(error, "no_answer",
                        "the workers of process %d are asleep, and ptrace cannot wake them: %s",
                        pid, strerror(knock->refusal));
    if (!turn.fiber_id)
        return clf_fail(error, "no_answer", "process %d has not answered yet", pid);
    char text[CLF_LABEL_TEXT_SIZE], label[sizeof text + sizeof " (\"\")"] = "";
    if (clf_remote_label(&control->process, turn.label, text))
        snprintf(label, sizeof label, " (\"%s\")", text);
    return clf_fail(error, "no_answer",
                    "process %d does not answer, since %s fiber %" PRIu64
                    "%s; `clearfiber dump %d` shows where",
                    pid,
                    count == 1 ? "its only worker is in a long turn, of"
                               : "each of its workers is in a long turn, such as that of",
                    turn.fiber_id, label, pid);
}

static bool has_not_failed(struct clf_control *control, const struct clf_control_slot *slot,
                           const char *action, struct clf_error *error)
{
    bool is_news = slot->failures != control->failures;
    control->failures = slot->failures;
    return !is_news ||
           clf_fail(error, "failed", "process %d could not %s %s: %s%s", control->process.pid,
                    action, observers[control->observer].name, strerror(slot->error),
                    control->observer == CLF_CONTROL_LABELS
                        ? " (they need its /tmp/perf-PID.map, and an executable mapping)"
                        : "");
}

/* Fails if another command has a lease that cannot be shared. */
static bool try_to_take_lease(struct clf_control *control, const struct clf_control_slot *slot)
{
    bool is_shared = observers[control->observer].is_shared;
    int lease = clf_remote_open_lease(&control->process, slot->fd, slot->inode);
    if (lease < 0)
        return slot->inode != 0;
    /* An observer that a dead command left on has counted time that is not ours. */
    if ((is_shared || slot->state == CLF_LEASE_OFFERED) &&
        clf__lease_lock(lease, CLF_LEASE_WANTED, is_shared ? F_RDLCK : F_WRLCK)) {
        control->lease = lease;
        control->inode = slot->inode;
        return true;
    }
    bool is_free = !clf__lease_is_locked(lease, CLF_LEASE_WANTED);
    close(lease);
    return is_free;
}

/* Takes the next step, and tells in *is_on whether that was the last. */
static bool step_towards_on(struct clf_control *control, uint32_t argument, bool *is_on,
                            struct clf_error *error)
{
    const struct clf_remote *process = &control->process;
    const char *name = observers[control->observer].name;
    struct clf_control_slot slot;
    bool is_there = read_slot(control, &slot);
    /* It may have been on and off again since we looked, and left a result. */
    *is_on = !observers[control->observer].is_shared && control->inode != UINT64_MAX &&
             is_finished(control->lease);
    if (*is_on)
        return true;
    if (!is_there)
        return clf_fail(error, "ended", "process %d has ended", process->pid);
    if (clf_remote_get(process,
                       process->layout[CLF_LAYOUT_control] +
                           offsetof(struct clf_control_block, is_forbidden),
                       4))
        return clf_fail(error, "forbidden",
                        "process %d forbids turning on %s from outside, by CLEARFIBER_CONTROL=0 or "
                        "clf_control_set",
                        process->pid, name);
    if (!has_not_failed(control, &slot, "turn on", error))
        return false;
    if (slot.state == CLF_LEASE_OFF || slot.inode != control->inode)
        drop_lease(control);
    *is_on = control->lease >= 0 && slot.state == CLF_LEASE_ON;
    if (slot.state == CLF_LEASE_OFF) {
        clf_remote_set(process, control->slot + offsetof(struct clf_control_slot, argument), 4,
                       argument);
        clf_remote_set(process, control->slot + offsetof(struct clf_control_slot, asked), 1, 1);
    } else if (control->lease < 0 && !try_to_take_lease(control, &slot)) {
        return clf_fail(error, "busy", "another command is already taking %s of process %d", name,
                        process->pid);
    }
    /* From the offer on, the workers wake by themselves. */
    if (slot.state == CLF_LEASE_OFF)
        ring(control);
    return true;
}

bool clf_control_turn_on(struct clf_control *control, uint32_t argument, double patience,
                         struct clf_error *error)
{
    bool is_on = false;
    for (int64_t limit = after(patience); step_towards_on(control, argument, &is_on, error);) {
        if (is_on)
            return true;
        if (clf__now() >= limit)
            return fail_for_silence(control, error);
        usleep(POLL_US);
    }
    drop_lease(control);
    return false;
}

bool clf_control_is_on(const struct clf_control *control)
{
    return clf__lease_is_locked(control->lease, CLF_LEASE_SERVED);
}

/* `control` is NULL if the processes cannot be rung, and must notice by themselves. */
static bool release_and_wait(int lease, struct clf_control *control, double patience)
{
    clf__lease_lock(lease, CLF_LEASE_WANTED, F_UNLCK);
    int64_t limit = after(patience), last_limit = after(patience + CLF_CONTROL_FINISH_MAX);
    while (clf__lease_is_locked(lease, CLF_LEASE_SERVED) &&
           !clf__lease_is_locked(lease, CLF_LEASE_WANTED)) {
        bool is_finishing = clf__lease_is_locked(lease, CLF_LEASE_FINISHING);
        if (clf__now() >= (is_finishing ? last_limit : limit))
            return false;
        if (control && !is_finishing)
            ring(control);
        usleep(POLL_US);
    }
    return true;
}

bool clf_control_release(int lease, double patience)
{
    return release_and_wait(lease, NULL, patience);
}

bool clf_control_turn_off(struct clf_control *control, double patience, struct clf_error *error)
{
    struct clf_control_slot slot;
    if (control->lease < 0)
        return true;
    expect_answer(control);
    if (!release_and_wait(control->lease, control, patience))
        return fail_for_silence(control, error);
    control->inode = UINT64_MAX; /* so that turning it on again takes the lease anew */
    if (observers[control->observer].is_shared)
        return true;
    if (read_slot(control, &slot) && !has_not_failed(control, &slot, "save", error))
        return false;
    return is_finished(control->lease) ||
           clf_fail(
               error, "ended",
               "process %d was killed, called exec or _exit, or closed the library's descriptor",
               control->process.pid);
}

int clf_control_result(const struct clf_control *control)
{
    return control->lease;
}

void clf_control_detach(struct clf_control *control)
{
    if (!control)
        return;
    drop_lease(control);
    /* Any other command that is asking asks again. */
    clf_remote_set(&control->process, control->slot + offsetof(struct clf_control_slot, asked), 1,
                   0);
    clf_remote_close(&control->process);
    free(control);
}
