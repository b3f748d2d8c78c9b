/* Reads the flight recorder of a live process or a core. */
#include "trace/flight_parts.h"

#include "base/clock.h"
#include "base/memory.h"
#include "control/control.h"
#include "dump/live.h"
#include "dump/stacks.h"
#include "formats/flight/activity.h"
#include "formats/flight/export.h"
#include "record/stop_signals.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define DRAIN_INTERVAL_NS (50 * CLF_MILLISECOND)
#define WATCHED_BYTES_MAX ((size_t)256 << 20)

struct long_turn {
    struct clf_flight_sighting sighting;
    struct clf_census_worker worker;
    uint64_t switches; /* its worker's, which identifies the turn */
    pid_t tid;         /* in our PID namespace */
    bool is_stuck;
};

struct reading {
    struct clf_flight *flight;
    struct clf_dump dump;
    struct clf_flight_state state;
    struct clf_flight_export export;
    char *bytes; /* what has been exported */
    size_t size, capacity;
    struct long_turn *turns;
    size_t turn_count;
    struct long_turn *earlier; /* those that were going on at the look before */
    size_t earlier_count;
};

static void append(void *context, const void *bytes, size_t size)
{
    struct reading *reading = context;
    if (reading->size + size > reading->capacity)
        reading->bytes =
            clf_resize(reading->bytes, reading->capacity = 2 * (reading->size + size), 1);
    memcpy(reading->bytes + reading->size, bytes, size);
    reading->size += size;
}

static bool read_state(struct reading *reading, struct clf_error *error)
{
    const char *name = reading->dump.target.name;
    if (!CLF_ENTRY(&reading->dump.census, flight))
        return clf_fail(error, "old_library",
                        "%s has release 1.0 of the library, which lacks the flight recorder; "
                        "`clearfiber dump` works on it, and release 1.1 has both",
                        name);
    if (!clf__flight_read_state(&reading->dump.census, &reading->state))
        return clf_fail(error, "bad_input", "the flight recorder in %s cannot be read%s%s", name,
                        reading->dump.target.cut ? ": " : "",
                        reading->dump.target.cut ? reading->dump.target.cut : "");
    return reading->state.version == CLF_FLIGHT_VERSION ||
           clf_fail(error, "unknown_layout",
                    "the flight recorder in %s has version %" PRIu32
                    ", and this command knows only %d; use the clearfiber that came with it",
                    name, reading->state.version, CLF_FLIGHT_VERSION);
}

static uint64_t worker_field(const struct reading *reading, const struct clf_census_worker *worker,
                             enum clf_layout_index field)
{
    const struct clf_census *census = &reading->dump.census;
    uint64_t value;
    clf__census_read_number(census, worker->address + census->layout[field], 8, &value);
    return value;
}

static bool goes_on(const struct reading *reading, const struct long_turn *turn)
{
    return worker_field(reading, &turn->worker, CLF_LAYOUT_worker_switches) == turn->switches;
}

static pid_t find_tid(pid_t pid, uint32_t own_tid)
{
    pid_t *tids, found = 0;
    for (size_t i = clf_list_threads(pid, &tids); i-- > 0 && !found;)
        if (clf_thread_status(tids[i]).own_tid == own_tid)
            found = tids[i];
    free(tids);
    return found;
}

/* While turns are observed, the time of a worker's last poll is about when a long turn began. A
 * core has no clock, so there every turn counts as long. */
static void note_if_long(struct reading *reading, struct long_turn turn, int64_t now)
{
    const struct clf_census *census = &reading->dump.census;
    pid_t pid = reading->dump.target.pid;
    struct clf_census_task fiber;
    turn.switches = worker_field(reading, &turn.worker, CLF_LAYOUT_worker_switches);
    int64_t began = (int64_t)worker_field(reading, &turn.worker, CLF_LAYOUT_worker_polled_at);
    if (!turn.worker.running || (pid && began > now - CLF_FLIGHT_LONG_TURN_NS) ||
        !clf__census_read_task(census, turn.worker.running, &fiber) || !fiber.id)
        return;
    turn.is_stuck = !pid || began <= now - CLF_FLIGHT_STUCK_TURN_NS;
    turn.sighting.fiber = fiber.id;
    turn.sighting.function = fiber.fn;
    turn.sighting.label = clf__flight_find_label(&reading->export, fiber.label_address);
    if (pid && (turn.tid = find_tid(pid, turn.worker.tid))) {
        char process[16];
        snprintf(process, sizeof process, "%d", pid);
        clf__flight_read_activity(process, (uint32_t)turn.tid, &turn.sighting);
    }
    reading->turns = clf_grow(reading->turns, reading->turn_count, sizeof turn);
    if (goes_on(reading, &turn))
        reading->turns[reading->turn_count++] = turn;
}

/* While turns are observed there is no direct switch, which only a stack pointer could resolve. */
static uint64_t unknown_sp(void *context, uint32_t tid)
{
    (void)context, (void)tid;
    return 0;
}

static void find_long_turns(struct reading *reading, int64_t now)
{
    struct clf_census *census = &reading->dump.census;
    census->sp_of_thread = unknown_sp;
    census->worker_count = 0;
    clf__census_read_workers(census);
    for (size_t i = 0; i < census->worker_count; i++) {
        const struct clf_census_worker *worker = &census->workers[i];
        uint64_t runtime = worker->address - worker->index * CLF_ENTRY(census, worker_size) -
                           CLF_ENTRY(census, runtime_workers);
        struct clf_flight_thread thread = {
            .runtime = runtime, .worker = (uint16_t)worker->index, .tid = worker->tid};
        note_if_long(reading, (struct long_turn){.sighting.thread = thread, .worker = *worker},
                     now);
    }
}

struct copying {
    struct reading *reading;
    const struct long_turn *turn;
    struct clf_stacks *stacks;
    uint32_t fiber;      /* its index in the census, if its stack was copied */
    size_t first_thread; /* those before it have the registers of an earlier look */
};

static void copy_stack(void *argument)
{
    struct copying *copying = argument;
    struct clf_dump *dump = &copying->reading->dump;
    const struct long_turn *turn = copying->turn;
    struct clf_census_task fiber;
    for (size_t i = copying->first_thread; i < dump->target.thread_count; i++) {
        if (dump->target.threads[i].own_tid != turn->worker.tid ||
            !clf__census_read_task(&dump->census, turn->worker.running, &fiber))
            continue;
        uint32_t index = clf__census_add(&dump->census, &fiber);
        if (index == CLF_NO_INDEX)
            clf_out_of_memory();
        dump->census.tasks[index] = fiber; /* its record may have served another since */
        clf_stacks_copy(copying->stacks, index, &dump->target.threads[i]);
        /* A stack from any later turn would blame the wrong code. */
        if (goes_on(copying->reading, turn))
            copying->fiber = index;
        return;
    }
}

/* A thread that blocks is not stopped, since that makes some calls fail with EINTR. */
static void take_stack(struct reading *reading, struct long_turn *turn)
{
    struct clf_dump *dump = &reading->dump;
    struct copying copying = {reading, turn, clf_stacks_create(dump), CLF_NO_INDEX,
                              dump->target.pid ? dump->target.thread_count : 0};
    struct clf_error error = {0};
    if (!dump->target.pid) {
        copy_stack(&copying);
    } else if (clf_thread_status(turn->tid).state != 'R') {
        clf_add_sleeping_thread(&dump->target, turn->tid);
        copy_stack(&copying);
    } else if (!clf_while_thread_paused(&dump->target, turn->tid, copy_stack, &copying, &error)) {
        clf_profile_warn(&reading->flight->profile, "the stack of a stuck worker is missing: %s",
                         error.message);
    }
    clf_stacks_unwind(copying.stacks);
    clf_stacks_destroy(copying.stacks);
    if (copying.fiber == CLF_NO_INDEX)
        return;
    const struct clf_census_task *fiber = &dump->census.tasks[copying.fiber];
    for (size_t i = 0; i < fiber->depth && i < CLF_FLIGHT_DEPTH; i++)
        turn->sighting.stack.frames[i] = dump->census.frames[fiber->first_frame + i] + 1;
}

static void begin(struct reading *reading, int64_t from)
{
    reading->export.census = &reading->dump.census;
    reading->export.write = append;
    reading->export.context = reading;
    reading->export.from = from;
    clf__flight_export_begin(&reading->export, &reading->state);
}

/* Takes the last of the events, up to `until`, which is 0 for a core. */
static void take_rest(struct reading *reading, int64_t until)
{
    clf__flight_export_records(&reading->export, until ? until : INT64_MAX);
    for (size_t i = 0; i < reading->turn_count; i++) {
        if (reading->turns[i].is_stuck)
            take_stack(reading, &reading->turns[i]);
        clf__flight_export_sighting(&reading->export, &reading->turns[i].sighting);
    }
}

static bool finish(struct reading *reading, int64_t until, struct clf_error *error)
{
    struct clf_flight *flight = reading->flight;
    const struct clf_dump *dump = &reading->dump;
    for (const struct clf_mapping *code = dump->space.mappings;
         code < dump->space.mappings + dump->space.count; code++)
        clf__flight_export_mapping(
            &reading->export,
            (struct clf_flight_mapping_chunk){code->start, code->end, code->offset}, code->path,
            code->build_id ? code->build_id : "");
    clf__flight_export_end(&reading->export, dump->target.executable ? dump->target.executable : "",
                           until);
    if (reading->export.lacks_memory || dump->census.lacks_memory)
        clf_out_of_memory();
    if (reading->export.is_incomplete)
        clf_profile_warn(&flight->profile,
                         "part of the flight recorder in %s could not be read%s%s",
                         dump->target.name, dump->target.cut ? ": " : "",
                         dump->target.cut ? dump->target.cut : "");
    if (dump->search.sysroot)
        flight->search.sysroot = clf_profile_string(&flight->profile, dump->search.sysroot);
    return clf_flight_parse(flight, reading->bytes, reading->size, dump->target.name, error);
}

static struct reading *create(struct clf_flight *flight, enum clf_flight_source source)
{
    struct reading *reading = clf_alloc(1, sizeof *reading);
    reading->flight = flight;
    flight->source = source;
    return reading;
}

static void destroy(struct reading *reading)
{
    clf__flight_export_deinit(&reading->export);
    clf_dump_deinit(&reading->dump);
    free(reading->bytes);
    free(reading->turns);
    free(reading->earlier);
    free(reading);
}

bool clf_flight_read_core(struct clf_flight *flight, const char *path, const char *executable,
                          struct clf_error *error)
{
    struct reading *reading = create(flight, CLF_FLIGHT_FROM_CORE);
    bool succeeded = clf_dump_open(&reading->dump, 0, path, executable, flight->search, error) &&
                     read_state(reading, error) &&
                     (reading->state.owners ||
                      clf_fail(error, "recorder_off",
                               "the flight recorder was off when %s was made; run the program with "
                               "CLEARFIBER_FLIGHT=1. `clearfiber dump` shows where its fibers were",
                               path));
    if (succeeded) {
        begin(reading, 0);
        find_long_turns(reading, 0);
        take_rest(reading, 0);
        succeeded = finish(reading, 0, error);
    }
    destroy(reading);
    return succeeded;
}

static bool is_still_on(const struct reading *reading)
{
    struct clf_flight_state state;
    return clf__flight_read_state(&reading->dump.census, &state) && state.owners &&
           state.session == reading->state.session && state.pid == reading->state.pid;
}

static bool was_glimpsed(const struct reading *reading, const struct long_turn *turn)
{
    for (size_t i = 0; i < reading->earlier_count; i++)
        if (reading->earlier[i].is_stuck && reading->earlier[i].switches == turn->switches &&
            reading->earlier[i].worker.address == turn->worker.address)
            return true;
    return false;
}

/* Takes the stack of each long turn once, since nothing else says where it spent its time. */
static void glimpse_long_turns(struct reading *reading, int64_t offset)
{
    find_long_turns(reading, clf__now() + offset);
    int64_t now = clf__now() + offset;
    for (size_t i = 0; i < reading->turn_count; i++) {
        struct long_turn *turn = &reading->turns[i];
        if (!turn->is_stuck || was_glimpsed(reading, turn) || !goes_on(reading, turn))
            continue;
        take_stack(reading, turn);
        turn->sighting.time = now;
        clf__flight_export_sighting(&reading->export, &turn->sighting);
    }
    free(reading->earlier);
    reading->earlier = reading->turns;
    reading->earlier_count = reading->turn_count;
    reading->turns = NULL;
    reading->turn_count = 0;
}

/* Empties the rings again and again, so that it may last longer than they hold. `offset` leads from
 * our clock to the process's. Returns the time up to which it has the events. */
static int64_t watch(struct reading *reading, int64_t duration, int64_t offset)
{
    struct clf_profile *profile = &reading->flight->profile;
    int64_t from = reading->export.from, until = from;
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    struct sigaction actions[CLF_COUNT_OF(caught)];
    for (size_t i = 0; i < CLF_COUNT_OF(caught); i++)
        sigaction(caught[i], NULL, &actions[i]);
    clf_catch_signals();
    for (int64_t left; (left = duration - (until - from)) > 0 && !clf_take_signal();) {
        usleep((useconds_t)((left < DRAIN_INTERVAL_NS ? left : DRAIN_INTERVAL_NS) / 1000));
        int64_t now = clf__now() + offset;
        bool was_incomplete = reading->export.is_incomplete;
        clf__flight_export_records(&reading->export, now);
        if (!is_still_on(reading)) {
            reading->export.is_incomplete = was_incomplete;
            clf_profile_warn(profile, "%s ended, or turned its recorder off, after %.2f s",
                             reading->dump.target.name, (double)(until - from) / CLF_SECOND);
            break;
        }
        until = now;
        glimpse_long_turns(reading, offset);
        if (reading->size > WATCHED_BYTES_MAX) {
            clf_profile_warn(profile, "stopped watching after %.2f s, at %zu MiB of events",
                             (double)(until - from) / CLF_SECOND, reading->size >> 20);
            break;
        }
    }
    for (size_t i = 0; i < CLF_COUNT_OF(caught); i++)
        sigaction(caught[i], &actions[i], NULL);
    return until;
}

static bool read_live(struct reading *reading, int64_t duration, int64_t *until,
                      struct clf_error *error)
{
    const struct clf_target *target = &reading->dump.target;
    if (!clf_process_now(target->pid, until))
        return clf_fail(error, "failed", "the clock of %s cannot be read", target->name);
    int64_t offset = *until - clf__now();
    begin(reading, duration ? *until : 0);
    if (duration)
        *until = watch(reading, duration, offset);
    if (is_still_on(reading)) {
        find_long_turns(reading, clf__now() + offset);
        *until = clf__now() + offset;
        take_rest(reading, *until);
    }
    return duration || is_still_on(reading) ||
           clf_fail(error, "ended", "%s ended, or turned its recorder off, while it was read",
                    target->name);
}

/* If another command has turned the recorder on, this shares its lease, which may end first. */
static bool turn_on_and_read(struct reading *reading, pid_t pid, int64_t duration, int64_t *until,
                             struct clf_error *error)
{
    struct clf_control *control = clf_control_attach(pid, CLF_CONTROL_TRACE, error);
    bool succeeded =
        control && clf_control_turn_on(control, 0, CLF_CONTROL_PATIENCE, error) &&
        read_state(reading, error) &&
        read_live(reading, duration ? duration : CLF_FLIGHT_DURATION_DEFAULT, until, error);
    /* If its workers are stuck, it turns the recorder off as soon as one is free. */
    if (succeeded && reading->turn_count == 0)
        clf_control_turn_off(control, CLF_CONTROL_PATIENCE, &(struct clf_error){0});
    clf_control_detach(control);
    return succeeded;
}

bool clf_flight_read_process(struct clf_flight *flight, pid_t pid, int64_t duration,
                             struct clf_search search, struct clf_error *error)
{
    *flight = (struct clf_flight){.search = search};
    struct reading *reading = create(flight, CLF_FLIGHT_FROM_PROCESS);
    int64_t until = 0;
    bool succeeded = clf_dump_open(&reading->dump, pid, NULL, NULL, search, error) &&
                     read_state(reading, error) &&
                     (reading->state.owners & CLF_FLIGHT_PROGRAM
                          ? read_live(reading, duration, &until, error)
                          : turn_on_and_read(reading, pid, duration, &until, error)) &&
                     finish(reading, until, error);
    flight->pid = (uint32_t)pid;
    destroy(reading);
    return succeeded;
}
