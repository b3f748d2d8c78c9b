/* Shows fibers' labels in stock perf. Each label has an address in an executable mapping where
 * nothing runs, and the perf map gives that address a name. The address is stored in the stack's
 * root frame (root.h) as one more return address. So it goes wherever the stack goes, and a switch
 * does nothing for it.
 *
 * A thread that labels another fiber's stack holds that fiber's lock, which keeps the stack from
 * being freed. A coroutine may be resumed by many fibers, so one that is made while labels are on
 * is labelled again each time it is resumed. */
#include "base/clock.h"
#include "base/futex.h"
#include "base/message.h"
#include "base/own_call.h"
#include "coro/coro.h"
#include "observe/labels/perf_map.h"
#include "observe/observers.h"
#include "sched/records.h"

#include <clearfiber/observe.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SLOT_SIZE = 16
};

/* Labels are on while anyone wants them. */
enum wisher {
    PROGRAM = 1 << 0,
    OUTSIDER = 1 << 1,
};
static _Atomic unsigned wishers; /* changed under `map_lock` */
static _Atomic bool outsider_reads_memfd;

static pthread_mutex_t map_lock = PTHREAD_MUTEX_INITIALIZER;
static char *slots;
/* When to retry REFUSED labels; a descriptor or disk space may come free. */
static _Atomic int64_t retry_at;
static _Atomic enum {
    UNLISTED,
    LISTED,
    REFUSED
} __attribute__((packed)) states[CLF_LABEL_SLOTS];

static void lock_map(void)
{
    clf__own_lock(&map_lock);
}

static void unlock_map(void)
{
    pthread_mutex_unlock(&map_lock);
}

static void label_on_entry(clf_coro *coro);

/* The caller holds `map_lock`. */
static void set_wishers(unsigned now)
{
    bool was_on = wishers;
    clf__coro_follower = label_on_entry;
    wishers = now;
    clf__coro_follows_new = now != 0;
    if (!now)
        clf__unsubscribe(&clf__perf_labels_observer);
    else if (!was_on)
        clf__subscribe(&clf__perf_labels_observer);
}

/* The child has another pid, and so needs another file. */
static void reset_in_child(void)
{
    set_wishers(wishers & PROGRAM);
    for (size_t i = 0; slots && i < CLF_LABEL_SLOTS; i++)
        states[i] = UNLISTED;
    clf__perf_map_close();
    unlock_map();
}

static void prepare_for_fork(void)
{
    pthread_atfork(lock_map, unlock_map, reset_in_child);
}

static void lock_map_fork_safely(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, prepare_for_fork);
    lock_map();
}

/* Writes the labels in a range of slots to the perf map. If the file is new, it writes all labels.
 * `readers` are wishers. The caller holds `map_lock`. */
static int list_labels(unsigned first, unsigned end, unsigned readers)
{
    int callers_errno = errno;
    if (!slots) {
        void *memory = mmap(NULL, (size_t)CLF_LABEL_SLOTS * SLOT_SIZE, PROT_READ | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        slots = memory == MAP_FAILED ? NULL : memory;
    }
    bool is_new = false;
    int error =
        slots ? clf__perf_map_open(readers == OUTSIDER && outsider_reads_memfd, &is_new) : -errno;
    if (is_new) {
        first = 0;
        end = CLF_LABEL_SLOTS;
    }
    for (unsigned slot = first; slot < end; slot++) {
        const struct clf_label *label = clf__label_in_slot(slot);
        if (!label || (states[slot] == LISTED && !is_new))
            continue;
        if (!error)
            error = clf__perf_map_append(slots + slot * SLOT_SIZE, SLOT_SIZE, label->text);
        states[slot] = error ? REFUSED : LISTED;
    }
    if (error)
        retry_at = clf__read_clock(CLOCK_MONOTONIC_COARSE) + CLF_SECOND;
    errno = callers_errno;
    return error;
}

static void list_label(const struct clf_label *label)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (states[label->slot] == LISTED ||
        (states[label->slot] == REFUSED && clf__read_clock(CLOCK_MONOTONIC_COARSE) < retry_at))
        return;
    lock_map_fork_safely();
    int error = wishers ? list_labels(label->slot, label->slot + 1, wishers) : 0;
    unlock_map();
    if (error && (wishers & PROGRAM) && !atomic_flag_test_and_set(&warned))
        clf__print("clearfiber: perf will lack labels: cannot use /tmp/perf-%d.map: %s",
                   (int)getpid(), clf_strerror(error));
}

/* The address that stands for the fiber's label, or NULL if there is none to show. A label that is
 * missing from the perf map is not shown, since it would be an [unknown] frame. */
static const void *address_for(const clf_fiber *fiber)
{
    const struct clf_label *label = fiber && wishers ? fiber->label : NULL;
    if (!label || states[label->slot] != LISTED)
        return NULL;
    return slots + label->slot * SLOT_SIZE + SLOT_SIZE / 2;
}

static bool lies_on(const clf_coro *coro, const void *sp)
{
    return (uintptr_t)sp - (uintptr_t)coro->stack < (uintptr_t)coro - (uintptr_t)coro->stack;
}

/* Labels the stack that `sp` lies on, then its resumer's, and so on, stopping short of `outer`'s.
 * That chain of resumers must lead to `outer`. */
static void label_nested(const void *sp, const clf_coro *outer, const void *address)
{
    const struct clf_pooled_stack *stack;
    while (!lies_on(outer, sp) && (stack = clf__slab_find_guarded((uintptr_t)sp))) {
        clf_coro *nested = (clf_coro *)(uintptr_t)stack - 1;
        if (nested->is_followed)
            clf__root_show_label(nested, address);
        sp = nested->block.resumer.sp;
    }
}

static void label_on_entry(clf_coro *coro)
{
    const void *address = address_for(clf__fiber_self());
    label_nested(coro->block.own.sp, coro, address);
    clf__root_show_label(coro, address);
}

static void label_fiber(clf_fiber *fiber)
{
    clf__lock(&fiber->lock);
    if (fiber->coro)
        clf__root_show_label(fiber->coro, address_for(fiber));
    clf__unlock(&fiber->lock);
}

/* Called on the thread that runs the fiber, when that gets its stack or a new label. */
static void show_label(clf_fiber *fiber)
{
    if (fiber->label)
        list_label(fiber->label);
    label_fiber(fiber);
    if (fiber == clf__fiber_self())
        label_nested(clf__stack_pointer(), fiber->coro, address_for(fiber));
}

static void handle_event(const struct clf_event *event)
{
    if (event->kind == CLF_EVENT_NEW_LABEL)
        list_label(event->detail.label);
    else
        show_label(event->fiber);
}

const struct clf_observer clf__perf_labels_observer = {
    .events = CLF_EVENT_SET(CLF_EVENT_NEW_LABEL) | CLF_EVENT_SET(CLF_EVENT_START) |
              CLF_EVENT_SET(CLF_EVENT_LABEL),
    .handle = handle_event,
};

static void read_environment(void)
{
    const char *text = secure_getenv("CLEARFIBER_PERF_MAP");
    if (text && strcmp(text, "1") == 0) {
        lock_map_fork_safely();
        set_wishers(PROGRAM);
        unlock_map();
    } else if (text && *text && strcmp(text, "0") != 0) {
        clf__print("clearfiber: CLEARFIBER_PERF_MAP is \"%.40s\", not 0 or 1", text);
    }
}

void clf__perf_labels_set_up(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, read_environment);
}

/* Existing fibers must be visited afterwards. */
static int switch_labels(enum wisher wisher, bool on)
{
    lock_map_fork_safely();
    int error = on ? list_labels(0, CLF_LABEL_SLOTS, wishers | wisher) : 0;
    if (!error)
        set_wishers(on ? wishers | wisher : wishers & ~(unsigned)wisher);
    if (wisher == OUTSIDER && !wishers)
        clf__perf_map_close();
    unlock_map();
    if (error)
        return error;
    clf__fence_every_thread();
    lock_map();
    if (on && wishers) /* again, for any label that was made meanwhile */
        list_labels(0, CLF_LABEL_SLOTS, wishers);
    unlock_map();
    return 0;
}

static void visit_fiber(clf_fiber *fiber, void *context)
{
    (void)context;
    label_fiber(fiber);
}

int clf_perf_labels_set(bool on)
{
    clf__perf_labels_set_up();
    int error = switch_labels(PROGRAM, on);
    if (!error)
        clf__records_visit(visit_fiber, NULL);
    return error;
}

bool clf_perf_labels_get(void)
{
    clf__perf_labels_set_up();
    return wishers & PROGRAM;
}

static int turn_on_from_outside(uint32_t argument)
{
    outsider_reads_memfd = argument == CLF_MAP_MAY_BE_MEMFD;
    return switch_labels(OUTSIDER, true);
}

static void turn_off_from_outside(void)
{
    switch_labels(OUTSIDER, false);
}

const struct clf_controlled clf__perf_labels_controlled = {
    .on = turn_on_from_outside,
    .off = turn_off_from_outside,
    .visit_after_on = label_fiber,
    .visit_after_off = label_fiber,
};
