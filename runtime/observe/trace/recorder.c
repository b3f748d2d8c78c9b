/* Turns the flight recorder on and off. It is on while the program or an outsider wants it. */
#include "observe/trace/recorder.h"

#include "base/message.h"
#include "base/options.h"
#include "base/own_call.h"

#include <clearfiber/flight.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RING_SIZE_MIN ((size_t)4 << 10)
#define RING_SIZE_DEFAULT ((size_t)8 << 20)
#define RING_SIZE_MAX (CLF_FLIGHT_RECORDS_MAX * sizeof(struct clf_flight_record))

static pthread_mutex_t owners_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t capacity;
static char stall_path[PATH_MAX]; /* unless it is the default */
static bool has_stall_path;

static bool is_saving;
static bool must_free; /* it was turned off during a save */

static void release_ring(const struct clf_event *event)
{
    clf__ring_give_up(event->worker);
}

/* A worker keeps its ring while the recorder is off, so this stays subscribed. */
static const struct clf_observer keeper = {CLF_EVENT_SET(CLF_EVENT_QUIT), release_ring};

/* An outsider was watching the parent. */
static void reset_in_child(void)
{
    owners_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    is_saving = must_free = false;
    clf__flight_forget_thread();
    clf__places_reset_in_child();
    clf__rings_reset_in_child();
    clf__flight.owners &= CLF_FLIGHT_PROGRAM;
    if (clf__flight.owners == 0)
        clf__unsubscribe(&clf__flight_observer);
}

static void set_up_process(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
    clf__flight.labels = (uintptr_t)clf__label_table;
    clf__flight.label_count = CLF_LABEL_SLOTS;
    clf__flight.last_label = (uintptr_t)clf__label_in_slot(CLF_LABEL_SLOTS - 1);
    clf__subscribe(&keeper);
}

static void lock_owners(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    clf__own_once(&once, set_up_process);
    clf__own_lock(&owners_lock);
}

static size_t capacity_for(size_t ring_size)
{
    size_t size = RING_SIZE_MIN;
    while (size < ring_size)
        size *= 2;
    return size / sizeof(struct clf_flight_record);
}

/* The program's size prevails over an outsider's, though the events so far are then lost. */
static int add_owner(enum clf_flight_owner owner, size_t ring_size, const char *path)
{
    lock_owners();
    uint32_t others = clf__flight.owners;
    int error = others & owner ? -EALREADY : clf__places_set_up(&clf__flight);
    if (!error) {
        if (!others || (owner == CLF_FLIGHT_PROGRAM && capacity != capacity_for(ring_size)))
            clf__rings_begin(capacity = capacity_for(ring_size));
        if (owner == CLF_FLIGHT_PROGRAM && (has_stall_path = path))
            snprintf(stall_path, sizeof stall_path, "%s", path);
        must_free = false;
        if (!others)
            clf__subscribe(&clf__flight_observer);
        clf__flight.owners = others | owner;
    }
    pthread_mutex_unlock(&owners_lock);
    return error;
}

static int remove_owner(enum clf_flight_owner owner)
{
    lock_owners();
    uint32_t owners = clf__flight.owners;
    clf__flight.owners = owners & ~(uint32_t)owner;
    if (owners == owner) {
        clf__unsubscribe(&clf__flight_observer);
        if (!(must_free = is_saving))
            clf__rings_end();
    }
    pthread_mutex_unlock(&owners_lock);
    return owners & owner ? 0 : -ESRCH;
}

/* An outsider who has turned the recorder on reads it for themselves. */
bool clf__flight_stall_path(char *path)
{
    if (!(clf__flight.owners & CLF_FLIGHT_PROGRAM))
        return false;
    const char *directory = secure_getenv("TMPDIR");
    lock_owners();
    int length = has_stall_path ? snprintf(path, PATH_MAX, "%s", stall_path)
                                : snprintf(path, PATH_MAX, "%s/clearfiber-%d.flight",
                                           directory && *directory ? directory : "/tmp", getpid());
    pthread_mutex_unlock(&owners_lock);
    return length > 0 && length < PATH_MAX;
}

int clf__flight_save_begin(void)
{
    if (!clf__flight.owners)
        return -ESRCH;
    lock_owners();
    int error = !clf__flight.owners ? -ESRCH : is_saving ? -EBUSY : 0;
    if (!error)
        is_saving = true;
    pthread_mutex_unlock(&owners_lock);
    return error;
}

void clf__flight_save_end(void)
{
    lock_owners();
    if (must_free)
        clf__rings_end();
    is_saving = must_free = false;
    pthread_mutex_unlock(&owners_lock);
}

/* "1", or a size such as "16M". Returns 0 for anything else. */
static size_t parse_size(const char *text)
{
    if (strcmp(text, "1") == 0)
        return RING_SIZE_DEFAULT;
    char *unit;
    size_t number = strtoul(text, &unit, 10);
    const char *units = "KMG", *found = *unit && !unit[1] ? strchr(units, *unit) : NULL;
    if (!found || number > RING_SIZE_MAX)
        return 0;
    size_t size = number << 10 * (found - units + 1);
    return size >= RING_SIZE_MIN && size <= RING_SIZE_MAX ? size : 0;
}

static void read_environment(void)
{
    const char *text = secure_getenv("CLEARFIBER_FLIGHT");
    if (!text || !*text || strcmp(text, "0") == 0)
        return;
    size_t size = parse_size(text);
    if (!size)
        clf__print("clearfiber: CLEARFIBER_FLIGHT is \"%.40s\", not 0, 1, or a size from 4K to 1G; "
                   "the flight recorder stays off",
                   text);
    else if (add_owner(CLF_FLIGHT_PROGRAM, size, NULL) == -ENOMEM)
        clf__print("clearfiber: there is no memory for the flight recorder");
}

static pthread_once_t environment_once = PTHREAD_ONCE_INIT;

void clf__flight_set_up(void)
{
    clf__own_once(&environment_once, read_environment);
}

int clf_flight_start_sized(const clf_flight_options *options, size_t options_size)
{
    clf_flight_options chosen;
    int error = clf__options_read(&chosen, sizeof chosen, options, options_size);
    if (error)
        return error;
    if (!chosen.ring_size)
        chosen.ring_size = RING_SIZE_DEFAULT;
    if (chosen.ring_size < RING_SIZE_MIN || chosen.ring_size > RING_SIZE_MAX ||
        (chosen.stall_path && strlen(chosen.stall_path) >= PATH_MAX))
        return -EINVAL;
    clf__flight_set_up();
    return add_owner(CLF_FLIGHT_PROGRAM, chosen.ring_size, chosen.stall_path);
}

int clf_flight_stop(void)
{
    clf__flight_set_up();
    return remove_owner(CLF_FLIGHT_PROGRAM);
}

static int turn_on_for_outsider(uint32_t argument)
{
    (void)argument;
    return add_owner(CLF_FLIGHT_OUTSIDER, RING_SIZE_DEFAULT, NULL);
}

static void turn_off_for_outsider(void)
{
    remove_owner(CLF_FLIGHT_OUTSIDER);
}

const struct clf_controlled clf__trace_controlled = {.on = turn_on_for_outsider,
                                                     .off = turn_off_for_outsider};
