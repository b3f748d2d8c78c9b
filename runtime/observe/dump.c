/* clf_dump: a program's dump of itself. No thread is stopped, so anything may change while it is
 * read. A stack or a deadlock is therefore shown only after a check that it did not change. */
#include <clearfiber/dump.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "base/own_call.h"
#include "base/safe_read.h"
#include "coro/coro.h"
#include "formats/census/census.h"
#include "observe/layout.h"
#include "observe/names.h"
#include "observe/walk.h"
#include "observe/watchdog/capture.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ATTEMPTS = 3,
    PARK_POLLS_MAX = 2000, /* a millisecond apart */
};

_Static_assert(sizeof(clf_fiber) <= CLF_CENSUS_RECORD_MAX, "a census must hold a record");

struct dump {
    struct clf_census census;
    int fd, error;
    uint32_t flags;
    uintptr_t frames[CLF_CENSUS_DEPTH_MAX], again[CLF_CENSUS_DEPTH_MAX];
};

static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    return clf__read_own_memory(address, buffer, size);
}

static void add_fiber(struct dump *dump, const struct clf_census_task *fiber, uintptr_t *frames,
                      size_t depth, bool is_whole)
{
    struct clf_census *census = &dump->census;
    uint32_t next = census->task_map.count;
    if (clf__census_add(census, fiber) != next)
        return;
    for (size_t i = 0; i < depth; i++) {
        if (clf__is_root_address(frames[i]))
            frames[i] = (uintptr_t)clf__root_addresses.root;
        frames[i]--;
    }
    clf__census_set_stack(census, &census->tasks[next], frames, depth, is_whole);
}

static void add_running(struct dump *dump, struct clf_worker *worker)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        const clf_fiber *running;
        bool is_whole;
        struct clf_census_task fiber;
        uint64_t ended = worker->ended;
        size_t first = 0, depth = clf__capture_running(worker, &running, dump->frames,
                                                       CLF_CENSUS_DEPTH_MAX, &is_whole);
        if (!running)
            return;
        /* If a fiber has ended on that worker meanwhile, the record may now be another fiber's. */
        if (!clf__census_read_task(&dump->census, (uintptr_t)running, &fiber) ||
            worker->ended != ended)
            continue;
        /* Leave out the frames of the coroutine that this dump runs on. */
        if (running == clf__fiber_self())
            while (first < depth && !clf__is_root_address(dump->frames[first++]))
                continue;
        fiber.state = CLF_FIBER_RUNNING;
        fiber.tid = (uint32_t)worker->tid;
        uint32_t index = clf__address_map_find(&dump->census.worker_map, (uintptr_t)worker);
        fiber.on_worker = index < dump->census.worker_count ? index : CLF_NO_INDEX;
        fiber.awaited = fiber.reason = fiber.has_deadline = false;
        add_fiber(dump, &fiber, dump->frames + first, depth - first, is_whole);
        return;
    }
}

static bool is_unchanged(const struct clf_census *census, const struct clf_census_task *task)
{
    struct clf_census_task now;
    return clf__census_read_task(census, task->address, &now) && now.id == task->id &&
           now.state == task->state && now.reason == task->reason && now.awaited == task->awaited &&
           now.parked_at == task->parked_at && now.ticket == task->ticket && now.coro == task->coro;
}

static void add_suspended(clf_fiber *record, void *context)
{
    struct dump *dump = context;
    struct clf_census_task fiber;
    for (int attempt = 1; clf__census_read_task(&dump->census, (uintptr_t)record, &fiber);
         attempt++) {
        bool is_whole, is_whole_again;
        const clf_coro *coro = (const clf_coro *)fiber.coro;
        if (!coro || attempt > ATTEMPTS) {
            add_fiber(dump, &fiber, NULL, 0, false);
            return;
        }
        /* A fiber can run and leave its record unchanged, so the stack is walked twice and
         * compared. */
        size_t depth = clf__walk_suspended(coro, dump->frames, CLF_CENSUS_DEPTH_MAX, &is_whole);
        if (depth > 0 &&
            clf__walk_suspended(coro, dump->again, CLF_CENSUS_DEPTH_MAX, &is_whole_again) ==
                depth &&
            memcmp(dump->frames, dump->again, depth * sizeof *dump->frames) == 0 &&
            is_unchanged(&dump->census, &fiber)) {
            add_fiber(dump, &fiber, dump->frames, depth, is_whole && is_whole_again);
            return;
        }
    }
}

static uint64_t number_at(const struct clf_census *census, uint64_t address, size_t size)
{
    uint64_t value;
    clf__census_read_number(census, address, size, &value);
    return value;
}

/* A fiber arms itself first, and sets `parked_at` only as it leaves its stack.
 * This waits until it has left. Returns false if that takes too long. */
static bool wait_until_parked(const struct clf_census *census, const struct clf_census_task *fiber)
{
#define WORKER_FIELD(field, size) \
    number_at(census, fiber->worker + offsetof(struct clf_worker, field), size)
    uint64_t switches = WORKER_FIELD(switches, 8);
    for (int polls = 0; polls < PARK_POLLS_MAX; polls++) {
        uint64_t running = number_at(census, WORKER_FIELD(running, 8), 8);
        if ((running && running != fiber->address) || WORKER_FIELD(sleep, 4) != CLF_AWAKE ||
            WORKER_FIELD(switches, 8) != switches)
            return true;
        CLF_OWN_CALL(poll(NULL, 0, 1));
    }
    return false;
#undef WORKER_FIELD
}

static bool still_waits(const struct clf_census *census, const struct clf_census_task *task)
{
    return is_unchanged(census, task) &&
           clf__census_read_holder(census, task) == census->tasks[task->holder].address;
}

static bool wait_for_next_tick(const struct clf_census *census, const struct clf_census_task *task)
{
    (void)census;
    while (clf__read_clock(CLOCK_MONOTONIC_COARSE) == task->parked_at)
        CLF_OWN_CALL(poll(NULL, 0, 1));
    return true;
}

static bool has_finished_parking(const struct clf_census *census,
                                 const struct clf_census_task *task)
{
    return !task->id || wait_until_parked(census, task);
}

/* Checks that a cycle is a real deadlock, and not an accident of reading its members at different
 * times. Each round visits every member.
 *
 * The first round waits for the clock to pass each member's `parked_at`. From then on, a fiber that
 * runs and parks again gets a new `parked_at`, which the last round would see. So if all the rounds
 * pass, no fiber ran during the three `still_waits` rounds in the middle, and the holders that the
 * second of those saw all held their locks at the same moment.
 *
 * A plain thread records no such time. A single thread in the cycle is still certain, since it
 * waits for a fiber that did not run. But two threads could pass their locks back and forth unseen,
 * so such a cycle is rejected. */
static bool confirm(const struct clf_census *census, const struct clf_census_cycle *cycle)
{
    static bool (*const rounds[])(const struct clf_census *, const struct clf_census_task *) = {
        wait_for_next_tick, still_waits,          still_waits,
        still_waits,        has_finished_parking, still_waits};
    const struct clf_census_task *task = &census->tasks[cycle->first];
    for (size_t round = 0; round < sizeof rounds / sizeof *rounds; round++)
        for (uint32_t i = 0; i < cycle->length; i++, task = &census->tasks[task->holder])
            if (!rounds[round](census, task))
                return false;
    return cycle->threads <= 1;
}

static void name_sites(struct clf_census *census)
{
    for (uint32_t i = 0; !census->lacks_memory && i < census->site_map.count; i++) {
        struct {
            struct clf_code_name name;
            struct clf_code_place place;
        } *site = malloc(sizeof *site);
        if ((census->lacks_memory = !site))
            return;
        struct clf_code_place *place = &site->place;
        clf__name_code(census->site_map.addresses[i], place);
        site->name = (struct clf_code_name){.function = *place->function ? place->function : NULL,
                                            .object = *place->object ? place->object : NULL,
                                            .offset = place->address};
        census->sites[i] = (struct clf_census_site){&site->name, 1};
    }
}

static int take_census(struct dump *dump)
{
    struct clf_census *census = &dump->census;
    uint64_t version;
    *census = (struct clf_census){.read = read_memory,
                                  .now = clf__now(),
                                  .knows_now = true,
                                  .groups_by_worker = dump->flags & CLF_DUMP_BY_WORKER};
    if (clf__census_read_layout(census, (uintptr_t)&clf__layout, &version) != CLF_LAYOUT_GOOD)
        return -EPERM;
    clf__runtimes_lock();
    clf__census_read_workers(census);
    /* Those that ran a moment ago may have parked. add_running finds each along with its stack. */
    clf__address_map_deinit(&census->running);
    census->running = (struct clf_address_map){0};
    for (struct clf_link *link = clf__runtimes.first; link; link = link->next) {
        clf_runtime *runtime = CLF_CONTAINER(link, clf_runtime, among_running);
        for (unsigned i = 0; i < runtime->worker_count; i++)
            add_running(dump, &runtime->workers[i]);
    }
    clf__runtimes_unlock();
    clf__records_visit(add_suspended, dump);
    clf__census_find_holders(census);
    clf__census_find_cycles(census, confirm);
    clf__census_group(census);
    name_sites(census);
    return census->lacks_memory ? -ENOMEM : 0;
}

static ssize_t write_all(void *context, const char *bytes, size_t size)
{
    struct dump *dump = context;
    for (size_t done = 0; done < size && !dump->error;) {
        ssize_t written = CLF_OWN_CALL(write(dump->fd, bytes + done, size - done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            CLF_OWN_CALL(poll(&(struct pollfd){.fd = dump->fd, .events = POLLOUT}, 1, -1));
        else if (errno != EINTR)
            dump->error = -errno;
    }
    return (ssize_t)size;
}

/* A write that fails with EPIPE also raises SIGPIPE on this thread. That is blocked and discarded,
 * unless the program already had one pending. */
static void write_without_sigpipe(struct dump *dump, FILE *stream)
{
    sigset_t sigpipe, callers, pending;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &callers);
    sigpending(&pending);
    clf__census_write_text(&dump->census, stream);
    fclose(stream);
    if (dump->error == -EPIPE && !sigismember(&pending, SIGPIPE))
        sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static void *run(clf_coro *self, void *argument)
{
    (void)self;
    struct dump *dump = argument;
    if (!(dump->error = take_census(dump))) {
        FILE *stream = fopencookie(dump, "w", (cookie_io_functions_t){.write = write_all});
        if (stream)
            write_without_sigpipe(dump, stream);
        else
            dump->error = -ENOMEM;
    }
    clf__census_deinit(&dump->census);
    return NULL;
}

/* Inlined, so that the caller's stack in the dump begins with the function that it called. */
static inline __attribute__((always_inline)) int dump_to(int fd, uint32_t flags)
{
    int callers_errno = errno;
    struct dump *dump = calloc(1, sizeof *dump);
    clf_coro *coro; /* the dump gets its own stack, since the caller may have little left */
    int error = dump ? clf_coro_create(&coro, run, &(clf_coro_options){.name = "dump"}) : -ENOMEM;
    if (!error) {
        dump->fd = fd;
        dump->flags = flags;
        clf_coro_resume(coro, dump);
        clf_coro_destroy(coro);
        error = dump->error;
    }
    free(dump);
    errno = callers_errno;
    return error;
}

CLF_USES_THREAD_LOCALS int clf_dump(int fd)
{
    return dump_to(fd, 0);
}

CLF_USES_THREAD_LOCALS int clf_dump_with(int fd, uint32_t flags)
{
    return flags & ~(uint32_t)CLF_DUMP_BY_WORKER ? -EINVAL : dump_to(fd, flags);
}
