/* The one place that wires the observers in. The scheduler calls clf__observers_set_up, so a static
 * link that takes the scheduler takes this file too, and with it all that this file names. */
#include "observe/observers.h"

#include "observe/layout.h"
#include "observe/trace/recorder.h"

/* These are linked even if the program calls none of their functions. The layout brings its ELF
 * note with it. */
__attribute__((used)) static const void *const always_linked[] = {
    &clf__layout,
    &clf__perf_labels_observer,
    &clf__wait_profile_observer,
};

const struct clf_controlled *const clf__controlled[CLF_CONTROL_OBSERVERS] = {
    [CLF_CONTROL_LABELS] = &clf__perf_labels_controlled,
    [CLF_CONTROL_WAITS] = &clf__wait_profile_controlled,
    [CLF_CONTROL_TRACE] = &clf__trace_controlled,
};

void clf__observers_set_up(void)
{
    clf__perf_labels_set_up();
    clf__flight_set_up();
    clf__control_set_up();
}
