/* Reads flights, and finds things in them. */
#ifndef CLF_TEST_FLIGHTS_H
#define CLF_TEST_FLIGHTS_H

#include "profiler/support/command.h"

/* The library and the command each have a type of this name. */
#define clf_runtime clf_maker_of_code /* NOLINT(readability-identifier-naming) */
#include "trace/flight.h"
#undef clf_runtime

#include <clearfiber.h>

/* The one that was read last. */
extern struct clf_flight flight;

#define FOR_EACH_EVENT(event)                                    \
    for (const struct clf_flight_event *(event) = flight.events; \
         (event) < flight.events + flight.event_count; (event)++)

/* Each must succeed, and give a flight that keeps flight.h's promises. */
void read_file(const char *path);
void read_process(pid_t pid, int64_t duration);

/* Reading must fail, with that code and those words. */
void expect_file_refused(const char *path, const char *code, const char *words);
void expect_process_refused(pid_t pid, const char *code, const char *words);

/* The first fault in the order of `flight`'s events, or NULL. */
const char *find_fault(void);

/* Runs a fiber with the recorder on, and reads what was recorded. */
void record(void *(*fn)(void *), unsigned workers);

/* A cmocka teardown. */
int forget_flight(void **state);
#define FLIGHT_TEST(name) cmocka_unit_test_teardown(name, forget_flight)

/* The first event of that kind and label; the first must exist, and the second returns NULL. */
const struct clf_flight_event *event_of(const char *label, enum clf_flight_kind kind);
const struct clf_flight_event *find_event(const char *label, enum clf_flight_kind kind);
size_t count_events(enum clf_flight_kind kind);

/* The nearest event of that kind in the same ring, which must exist. `step` is 1 or -1. */
const struct clf_flight_event *nearest(const struct clf_flight_event *event, int step,
                                       enum clf_flight_kind kind);

/* The functions of an event's place, from the program's own outward, each after a space. It lasts
 * until the next call. */
const char *own_stack(const struct clf_flight_event *event);

bool has_warning(const char *words);

int run_events_tests(void);
int run_saving_tests(void);
int run_process_tests(void);
int run_dumped_tests(bool by_gcore);

#endif
