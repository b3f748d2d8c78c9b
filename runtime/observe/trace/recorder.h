/* The flight recorder's parts, as they see each other and as other observers see them. */
#ifndef CLF_OBSERVE_TRACE_RECORDER_H
#define CLF_OBSERVE_TRACE_RECORDER_H

#include "observe/control/control.h"
#include "observe/trace/rings.h"

#include <clearfiber/watchdog.h>

/* transcribe.c */

extern CLF_HIDDEN const struct clf_observer clf__flight_observer;

static inline uint16_t clf__flight_label_number(const struct clf_label *label)
{
    return label ? (uint16_t)(label->slot + 1) : 0;
}

/* Records what the watchdog found. `label` is that fiber's. */
void clf__flight_note_stall(const clf_stall *stall, const struct clf_label *label);

/* The child of a fork has a new thread id. */
void clf__flight_forget_thread(void);

/* recorder.c */

extern CLF_HIDDEN const struct clf_controlled clf__trace_controlled;

/* Turns the recorder on if CLEARFIBER_FLIGHT asks for it. Only the first call does anything. */
void clf__flight_set_up(void);

/* Gives the path to which a stall is saved, in PATH_MAX bytes. False if it should not be. */
bool clf__flight_stall_path(char *path);

/* Begins a save, during which the recorder is not turned off. Returns 0, -ESRCH or -EBUSY. */
int clf__flight_save_begin(void);
void clf__flight_save_end(void);

#endif
