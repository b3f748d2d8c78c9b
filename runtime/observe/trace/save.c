/* clf_flight_save. */
#include "observe/trace/recorder.h"

#include "base/own_call.h"
#include "base/pthread_cancel.h"
#include "base/safe_read.h"
#include "formats/flight/activity.h"
#include "formats/flight/export.h"
#include "formats/tally/maps.h"
#include "observe/layout.h"
#include "observe/watchdog/capture.h"

#include <clearfiber/flight.h>

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct long_turn {
    struct clf_flight_sighting sighting;
    uint64_t switches; /* its worker's, which identifies the turn */
    bool is_stuck;
};

struct save {
    struct clf_census census;
    struct clf_flight_export export;
    struct clf_maps_buffers maps;
    struct long_turn *turns;
    size_t turn_count;
    FILE *file;
    int error;
    char temporary[PATH_MAX], program[PATH_MAX];
};

struct request {
    const char *path;
    int64_t from;
    int result;
};

static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    return clf__read_own_memory(address, buffer, size);
}

static void write_bytes(void *context, const void *bytes, size_t size)
{
    struct save *save = context;
    if (!save->error && fwrite(bytes, 1, size, save->file) != size)
        save->error = -errno;
}

static void write_mapping(const struct clf_code_mapping *mapping, void *export)
{
    clf__flight_export_mapping(
        export, (struct clf_flight_mapping_chunk){mapping->start, mapping->end, mapping->offset},
        mapping->path, mapping->build_id);
}

/* The record may be freed at any moment. */
static bool identify(const clf_fiber *running, struct clf_flight_sighting *sighting)
{
    clf_fiber fiber;
    if (!running || clf__read_own_memory((uintptr_t)running, &fiber, sizeof fiber) != sizeof fiber)
        return false;
    sighting->fiber = fiber.id;
    sighting->function = (uintptr_t)fiber.fn;
    sighting->label = clf__flight_label_number(fiber.label);
    return fiber.id != 0;
}

/* While turns are observed, a worker polls before any turn that begins a period after its last
 * poll. So the time of that poll is about when a long turn began. */
static void note_long_turn(struct save *save, struct clf_worker *worker)
{
    struct long_turn turn = {
        .sighting.thread = {(uintptr_t)worker->runtime, (uint16_t)worker->index,
                            (uint16_t)worker->runtime->worker_count, (uint32_t)worker->tid},
        .switches = worker->switches};
    int64_t length = clf__now() - CLF_PEEK(worker->polled_at);
    if (length < CLF_FLIGHT_LONG_TURN_NS || !identify(clf__running_on(worker), &turn.sighting))
        return;
    turn.is_stuck = length >= CLF_FLIGHT_STUCK_TURN_NS;
    clf__flight_read_activity("self", (uint32_t)worker->tid, &turn.sighting);
    struct long_turn *more = realloc(save->turns, (save->turn_count + 1) * sizeof *more);
    save->turns = more ? more : save->turns;
    if (more && worker->switches == turn.switches)
        more[save->turn_count++] = turn;
}

static void take_stack(struct save *save, struct clf_worker *worker)
{
    for (struct long_turn *turn = save->turns; turn < save->turns + save->turn_count; turn++) {
        if (!turn->is_stuck || turn->sighting.thread.tid != (uint32_t)worker->tid ||
            turn->switches != worker->switches)
            continue;
        uintptr_t frames[CLF_FLIGHT_DEPTH];
        const clf_fiber *fiber;
        size_t depth =
            clf__capture_running(worker, &fiber, frames, CLF_FLIGHT_DEPTH, &(bool){false});
        /* A stack from any later turn would blame the wrong code. */
        for (size_t i = 0; turn->switches == worker->switches && i < depth; i++)
            turn->sighting.stack.frames[i] = frames[i];
    }
}

static void for_each_worker(struct save *save, void (*visit)(struct save *, struct clf_worker *))
{
    /* Not before a runtime has started: a child of fork would inherit the lock. */
    if (!__atomic_load_n(&clf__runtimes.first, __ATOMIC_RELAXED))
        return;
    clf__runtimes_lock();
    for (struct clf_link *link = clf__runtimes.first; link; link = link->next) {
        clf_runtime *runtime = CLF_CONTAINER(link, clf_runtime, among_running);
        for (unsigned i = 0; i < runtime->worker_count; i++)
            visit(save, &runtime->workers[i]);
    }
    clf__runtimes_unlock();
}

/* Stacks can take milliseconds, so they come after the rings, which are being overwritten. */
static int write_recording(struct save *save)
{
    struct clf_flight_export *export = &save->export;
    struct clf_flight_state state;
    if (clf__census_read_layout(&save->census, (uintptr_t)&clf__layout, &(uint64_t){0}) !=
            CLF_LAYOUT_GOOD ||
        !clf__flight_read_state(&save->census, &state))
        return -EPERM;
    state.wall_offset = clf__read_clock(CLOCK_REALTIME) - clf__now();
    clf__flight_export_begin(export, &state);
    for_each_worker(save, note_long_turn);
    int64_t until = clf__now();
    clf__flight_export_records(export, until);
    if (save->turn_count > 0)
        for_each_worker(save, take_stack);
    for (size_t i = 0; i < save->turn_count; i++)
        clf__flight_export_sighting(export, &save->turns[i].sighting);
    clf__each_code_mapping(&save->maps, write_mapping, export);
    if (readlink("/proc/self/exe", save->program, sizeof save->program - 1) < 0)
        *save->program = '\0';
    clf__flight_export_end(export, save->program, until);
    return export->lacks_memory ? -ENOMEM : save->error;
}

static int write_file(struct save *save, const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return -EINVAL;
    if (snprintf(save->temporary, sizeof save->temporary, "%s.XXXXXX", path) >= PATH_MAX)
        return -ENAMETOOLONG;
    int fd = mkostemp(save->temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    save->file = fdopen(fd, "w");
    int error = save->file ? write_recording(save) : -ENOMEM;
    if ((save->file ? fclose(save->file) : close(fd)) != 0 && !error)
        error = -errno;
    if (!error && rename(save->temporary, path) != 0)
        error = -errno;
    if (error)
        unlink(save->temporary);
    return error;
}

/* Runs on a thread that is no worker. */
static void *save_now(void *argument)
{
    struct request *request = argument;
    struct save *save = calloc(1, sizeof *save);
    if (!save)
        return NULL;
    save->census.read = read_memory;
    save->export.census = &save->census;
    save->export.write = write_bytes;
    save->export.context = save;
    save->export.from = request->from;
    bool was_cancellable = clf__pthread_cancel_hold();
    request->result = CLF_OWN_CALL(write_file(save, request->path));
    clf__pthread_cancel_release(was_cancellable);
    clf__flight_export_deinit(&save->export);
    clf__census_deinit(&save->census);
    free(save->turns);
    free(save);
    return NULL;
}

CLF_USES_THREAD_LOCALS int clf_flight_save(const char *path, int64_t nanoseconds)
{
    if (!path || !*path || nanoseconds < 0)
        return -EINVAL;
    clf__flight_set_up();
    int error = clf__flight_save_begin();
    if (error)
        return error;
    int64_t now = clf__now();
    struct request request = {path, nanoseconds && nanoseconds < now ? now - nanoseconds : 0,
                              -ENOMEM};
    /* The request that was slow has often been cancelled too. */
    struct clf_task *self = clf__task_self();
    self->shields++;
    error = clf__blocking_call(CLF_POOL_FILES, save_now, &request, NULL, CLF_FOREVER);
    self->shields--;
    clf__flight_save_end();
    return error ? error : request.result;
}
