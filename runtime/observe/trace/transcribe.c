/* Turns the scheduler's events into the flight recorder's. */
#include "observe/trace/recorder.h"

#include "formats/flight/export.h"
#include "io/descriptor.h"
#include "io/poller.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define USAGE_INTERVAL_NS CLF_MILLISECOND
#define LATE_POLL_NS (2 * CLF_MILLISECOND)

_Static_assert(CLF_FLIGHT_LABEL_SIZE == CLF_LABEL_LENGTH_MAX + 1, "readers get a whole label");
_Static_assert(CLF_LABEL_SLOTS <= UINT16_MAX, "a record has room for a label's number");

static CLF_THREAD_LOCAL pid_t cached_tid;

static CLF_USES_THREAD_LOCALS uint64_t own_tid(void)
{
    if (!cached_tid)
        cached_tid = gettid();
    return (uint64_t)cached_tid;
}

void clf__flight_forget_thread(void)
{
    cached_tid = 0;
}

static inline struct clf_flight_record record_of(enum clf_flight_kind kind, int64_t now,
                                                 const clf_fiber *fiber)
{
    return (struct clf_flight_record){.time = now,
                                      .fiber = fiber->id,
                                      .label = clf__flight_label_number(fiber->label),
                                      .kind = (uint8_t)kind};
}

static __attribute__((noinline)) void put_usage(struct clf_trace_ring *ring, int64_t now)
{
    int callers_errno = errno;
    struct rusage usage;
    struct timespec cpu;
    ring->usage_at = now;
    if (getrusage(RUSAGE_THREAD, &usage) == 0 && clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu) == 0)
        clf__ring_put(ring, (struct clf_flight_record){
                                .time = now,
                                .fiber = (uint64_t)(cpu.tv_sec * CLF_SECOND + cpu.tv_nsec),
                                .value = (uint64_t)usage.ru_nvcsw << 32 | (uint32_t)usage.ru_nivcsw,
                                .kind = CLF_FLIGHT_USAGE});
    errno = callers_errno;
}

/* Recording touches cache lines that a direct switch does not: one of this fiber's coroutine, as it
 * leaves for the worker's loop, and two of the next fiber's record. Any of these may be NULL. */
static inline void prefetch_for_turn(const struct clf_event *run)
{
    uintptr_t next = (uintptr_t)run->worker->queue.first_ready;
    __builtin_prefetch((const void *)((uintptr_t)run->fiber->coro + offsetof(clf_coro, watched)));
    __builtin_prefetch((const void *)(next + offsetof(clf_fiber, fn)));
    __builtin_prefetch((const void *)(next + offsetof(clf_fiber, id)));
}

static inline void begin_turn(struct clf_trace_ring *ring, int64_t now, const clf_fiber *fiber)
{
    if (CLF_UNLIKELY(now - ring->usage_at >= USAGE_INTERVAL_NS))
        put_usage(ring, now);
    struct clf_flight_record record = record_of(CLF_FLIGHT_RUN, now, fiber);
    record.value = (uintptr_t)fiber->fn;
    clf__ring_put(ring, record);
    ring->turn_began_at = now;
}

static inline void end_turn(struct clf_trace_ring *ring, struct clf_flight_record record)
{
    clf__ring_put(ring, record);
    int64_t length = record.time - ring->turn_began_at;
    if (CLF_LIKELY(length < CLF_FLIGHT_LONG_TURN_NS))
        return;
    put_usage(ring, record.time);
    if (length >= LATE_POLL_NS)
        ring->long_turn_ended_at = record.time;
}

static inline bool awaits_descriptor(uint8_t reason)
{
    return reason >= CLF_WAIT_POLL;
}

static inline uint8_t kind_of_awaited(const struct clf_task *task, uint8_t reason)
{
    static const uint8_t by_role[] = {[CLF_ROLE_UNKNOWN] = CLF_FLIGHT_AWAITS_DESCRIPTOR,
                                      [CLF_ROLE_LISTENER] = CLF_FLIGHT_AWAITS_LISTENER,
                                      [CLF_ROLE_ACCEPTED] = CLF_FLIGHT_AWAITS_ACCEPTED,
                                      [CLF_ROLE_CONNECTED] = CLF_FLIGHT_AWAITS_CONNECTED};
    const struct clf_descriptor *descriptor = task->awaited;
    if (awaits_descriptor(reason) && descriptor)
        return by_role[CLF_PEEK(descriptor->role)];
    return reason == CLF_WAIT_JOIN ? CLF_FLIGHT_AWAITS_FIBER : CLF_FLIGHT_AWAITS_OBJECT;
}

static inline void park(struct clf_trace_ring *ring, int64_t now, const clf_fiber *fiber)
{
    struct clf_flight_record record = record_of(CLF_FLIGHT_PARK, now, fiber);
    const void *awaited = fiber->task.awaited;
    record.place = clf__place_of_suspended(&ring->places, fiber->coro);
    record.reason = CLF_PEEK(fiber->task.reason);
    record.detail = record.awaited = kind_of_awaited(&fiber->task, record.reason);
    if (record.detail >= CLF_FLIGHT_AWAITS_DESCRIPTOR)
        record.value = (uint64_t)CLF_PEEK(((const struct clf_descriptor *)awaited)->number);
    else if (record.detail == CLF_FLIGHT_AWAITS_FIBER)
        record.value = ((const clf_fiber *)awaited)->id;
    else
        record.value = (uintptr_t)awaited;
    end_turn(ring, record);
}

static void yield(struct clf_trace_ring *ring, int64_t now, const struct clf_event *event)
{
    struct clf_flight_record record = record_of(CLF_FLIGHT_YIELD, now, event->fiber);
    if (event->fiber->coro) /* or it waits for a stack */
        record.place = clf__place_of_suspended(&ring->places, event->fiber->coro);
    if (event->detail.destination) {
        record.detail = CLF_FLIGHT_MOVES;
        record.value = event->detail.destination->index;
    }
    end_turn(ring, record);
}

static void end(struct clf_trace_ring *ring, int64_t now, const clf_fiber *fiber)
{
    struct clf_flight_record record = record_of(CLF_FLIGHT_END, now, fiber);
    record.value = (uintptr_t)fiber->fn;
    ring->last_ended = fiber->id;
    end_turn(ring, record);
}

/* If it is a TCP socket, this replaces the time of the last poll by that of its data, which cannot
 * have come before `earliest`. */
static __attribute__((cold, noinline)) void
ask_when_data_came(const struct clf_task *task, int64_t earliest, struct clf_flight_record *record)
{
    int callers_errno = errno;
    struct tcp_info info;
    int fd = CLF_PEEK(((const struct clf_descriptor *)task->awaited)->number);
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0) {
        int64_t came = record->time - info.tcpi_last_data_recv * CLF_MILLISECOND;
        if (info.tcpi_state != TCP_ESTABLISHED) /* a close has no date, and may be what came */
            earliest = (int64_t)record->value;
        /* Much older data is not what ended this wait: the peer has closed, perhaps. */
        if (came > earliest - 10 * CLF_MILLISECOND) {
            record->value = (uint64_t)(came > earliest ? came : earliest);
            record->detail = CLF_FLIGHT_BY_DATA;
        }
    }
    errno = callers_errno;
}

/* A send that waited in its worker's batch, and not for room, could have gone at once. */
static void date_held_send(const struct clf_task *task, struct clf_flight_record *record)
{
    const struct clf_io_poller *poller = (struct clf_io_poller *)CLF_PEEK(task->worker->poller);
    if (!poller || !poller->batch.ring ||
        CLF_PEEK(((const struct clf_descriptor *)task->awaited)->output_waits))
        return;
    record->detail = CLF_FLIGHT_BY_DATA;
    record->value = (uint64_t)(poller->batch.hold_ends - CLF_HOLD_NS);
}

static inline void woken_by_io(const struct clf_trace_ring *ring, const struct clf_worker *here,
                               const struct clf_task *task, struct clf_flight_record *record)
{
    int64_t since = record->time, earliest = since;
    bool is_late = false;
    if (CLF_LIKELY(here == task->worker)) {
        since = here->io_drained_at > ring->awoke_at ? here->io_drained_at : ring->awoke_at;
        is_late = ring->long_turn_ended_at > since;
        earliest = since;
        /* If the OS was slow to run the worker, a back end would get the blame. */
        if (record->awaited == CLF_FLIGHT_AWAITS_CONNECTED) {
            earliest = ring->turn_began_at < ring->slept_at ? ring->slept_at : since;
            is_late |= record->time - earliest > LATE_POLL_NS;
        }
    } else if (here) { /* it relieves the fiber's worker */
        since = CLF_PEEK(task->worker->polled_at);
    }
    record->detail = CLF_FLIGHT_BY_POLL;
    record->value = (uint64_t)since;
    if (CLF_UNLIKELY(is_late) && record->reason == CLF_WAIT_READ &&
        record->awaited != CLF_FLIGHT_AWAITS_LISTENER)
        ask_when_data_came(task, earliest, record);
    else if (record->reason == CLF_WAIT_WRITE && here == task->worker && task->kind == CLF_PINNED)
        date_held_send(task, record);
}

static inline void wake(struct clf_trace_ring *ring, const struct clf_event *event)
{
    const struct clf_task *task = &event->fiber->task;
    const clf_fiber *waker = clf__fiber_self();
    struct clf_flight_record record = record_of(CLF_FLIGHT_WAKE, 0, event->fiber);
    record.reason = CLF_PEEK(task->reason);
    record.awaited = kind_of_awaited(task, record.reason);
    bool is_io = record.reason >= CLF_WAIT_POLL && record.reason != CLF_WAIT_CLOSE &&
                 task->result != -EBADF; /* which is how clf_close ends a wait */
    /* The fibers that a worker's poll wakes in a row share one reading of the clock. */
    bool is_by_own_poll = is_io && task->result == 0 && !waker && event->worker == task->worker &&
                          task->kind == CLF_PINNED;
    uint64_t head = CLF_PEEK(ring->header.head);
    record.time = is_by_own_poll && ring->io_wakes_end == head ? ring->clock.latest
                                                               : clf__fast_clock_read(&ring->clock);
    if (is_by_own_poll)
        ring->io_wakes_end = head + 1;
    if (task->result == -ECANCELED) {
        record.detail = CLF_FLIGHT_BY_CANCEL;
        record.value = waker ? waker->id : 0;
    } else if (task->result == -ETIMEDOUT && event->worker) {
        record.detail = CLF_FLIGHT_BY_TIMER;
        record.value = (uint64_t)CLF_PEEK(event->fiber->timer.due);
    } else if (is_io) {
        woken_by_io(ring, event->worker, task, &record);
    } else if (waker || event->worker) {
        record.detail = CLF_FLIGHT_BY_FIBER;
        record.value = waker ? waker->id : ring->last_ended;
    } else {
        record.detail =
            record.reason == CLF_WAIT_BLOCKING ? CLF_FLIGHT_BY_POOL : CLF_FLIGHT_BY_THREAD;
        record.value = own_tid();
    }
    clf__ring_put(ring, record);
}

static void spawn(struct clf_trace_ring *ring, int64_t now, const struct clf_event *event)
{
    struct clf_flight_record record = record_of(CLF_FLIGHT_SPAWN, now, event->fiber);
    uintptr_t call = clf__strip_signature((uintptr_t)event->fiber->spawned_at);
    record.fiber = event->detail.id;
    record.value = event->fiber->spawner;
    record.place = clf__place_of_frames(&ring->places, &call, call != 0);
    clf__ring_put(ring, record);
}

static void put_workers_own(struct clf_trace_ring *ring, int64_t now, enum clf_flight_kind kind,
                            uint64_t value)
{
    clf__ring_put(ring,
                  (struct clf_flight_record){.time = now, .value = value, .kind = (uint8_t)kind});
}

/* Reading the counter is a large part of an event's cost. So a PARK takes the reading that its
 * worker has made anyway, and the RUN that follows at once, of a fiber that was queued already, has
 * the same time. */
static inline int64_t time_of(struct clf_trace_ring *ring, const struct clf_event *event)
{
    const struct clf_worker *worker = event->worker;
    const void *expected = ring->next_in_queue;
    ring->next_in_queue = NULL;
    if (event->kind == CLF_EVENT_PARK) {
        ring->next_in_queue = worker->queue.first_ready;
        ring->polled_at = CLF_PEEK(worker->polled_at);
        return clf__fast_clock_at(&ring->clock, worker->pace.stopped_at);
    }
    bool follows_at_once = event->kind == CLF_EVENT_RUN && event->fiber == expected &&
                           CLF_PEEK(worker->polled_at) == ring->polled_at;
    return follows_at_once ? ring->clock.latest : clf__fast_clock_read(&ring->clock);
}

static inline __attribute__((always_inline)) void transcribe(struct clf_trace_ring *ring,
                                                             const struct clf_event *event)
{
    if (event->kind == CLF_EVENT_WAKE) {
        wake(ring, event);
        return;
    }
    int64_t now = time_of(ring, event);
    switch (event->kind) {
    case CLF_EVENT_RUN:
        prefetch_for_turn(event);
        begin_turn(ring, now, event->fiber);
        break;
    case CLF_EVENT_PARK:
        park(ring, now, event->fiber);
        break;
    case CLF_EVENT_YIELD:
        yield(ring, now, event);
        break;
    case CLF_EVENT_END:
        end(ring, now, event->fiber);
        break;
    case CLF_EVENT_SPAWN:
        spawn(ring, now, event);
        break;
    case CLF_EVENT_LABEL:
        clf__ring_put(ring, record_of(CLF_FLIGHT_LABEL, now, event->fiber));
        break;
    case CLF_EVENT_INPUT:
        clf__ring_put(ring, record_of(CLF_FLIGHT_INPUT, now, event->fiber));
        break;
    case CLF_EVENT_STEAL:
        put_workers_own(ring, now, CLF_FLIGHT_STEAL, event->detail.victim->index);
        break;
    case CLF_EVENT_SLEEP:
        put_workers_own(ring, now, CLF_FLIGHT_SLEEP, 0);
        if (ring->slept_at <= ring->turn_began_at)
            ring->slept_at = now;
        break;
    case CLF_EVENT_AWAKE:
        put_workers_own(ring, now, CLF_FLIGHT_AWAKE, 0);
        ring->awoke_at = now;
        ring->usage_at = 0;
        break;
    default:
        break;
    }
}

static void handle(const struct clf_event *event)
{
    struct clf_trace_ring *ring =
        CLF_LIKELY(event->worker) ? clf__ring_of(event->worker) : clf__shared_ring_lock();
    if (CLF_UNLIKELY(!ring))
        return;
    transcribe(ring, event);
    if (CLF_UNLIKELY(!event->worker))
        clf__shared_ring_unlock();
}

const struct clf_observer clf__flight_observer = {
    .events = CLF_TURN_EVENTS | CLF_EVENT_SET(CLF_EVENT_SPAWN) | CLF_EVENT_SET(CLF_EVENT_WAKE) |
              CLF_EVENT_SET(CLF_EVENT_LABEL) | CLF_EVENT_SET(CLF_EVENT_INPUT) |
              CLF_EVENT_SET(CLF_EVENT_STEAL) | CLF_EVENT_SET(CLF_EVENT_SLEEP) |
              CLF_EVENT_SET(CLF_EVENT_AWAKE),
    .handle = handle};

void clf__flight_note_stall(const clf_stall *stall, const struct clf_label *label)
{
    struct clf_trace_ring *ring = clf__flight.owners ? clf__shared_ring_lock() : NULL;
    if (!ring)
        return;
    clf__ring_put(ring, (struct clf_flight_record){.time = clf__fast_clock_read(&ring->clock),
                                                   .fiber = stall->fiber_id,
                                                   .place = clf__place_of_frames(
                                                       &ring->places, stall->frames, stall->depth),
                                                   .label = clf__flight_label_number(label),
                                                   .kind = CLF_FLIGHT_STALL});
    clf__shared_ring_unlock();
}
