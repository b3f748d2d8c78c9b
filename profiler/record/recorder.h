/* The interface that every way of recording implements. A recorder knows how to start and stop;
 * clf_supervise decides when, so durations and signals work alike with all of them. */
#ifndef CLF_RECORD_RECORDER_H
#define CLF_RECORD_RECORDER_H

#include "record/record.h"

enum clf_purpose {
    CLF_FOR_USER,       /* the file is the result */
    CLF_FOR_CHECK,      /* it is judged at once, and deleted */
    CLF_FOR_CHECK_KEPT, /* it is judged, and may be read again later */
};

/* One recording, from its preparation to its end. */
struct clf_session {
    /* Set by the caller. */
    const struct clf_record_options *options;
    enum clf_purpose purpose;
    enum clf_mode mode;
    const char *path;
    const char *why_not_perf; /* a sentence, if the sampler stands in */

    /* Set by the recorder. */
    pid_t child; /* the process whose exit ends the recording; or 0 */
    int ended;   /* without one: a descriptor that is readable once the recording has ended */
    struct clf_native *native;
    const char *why_empty; /* as in clf_record_result */
    bool is_worth_keeping; /* the file has samples, even if the recording has failed */
    bool compresses;
    int control;    /* perf's control pipe (perf_readiness.h), or -1 */
    bool is_beside; /* `child` is the command, and perf has attached to it */
    pid_t perf;     /* if so: until it has been waited for, and then 0 */
    int perf_status;
    bool has_filled_disk;

    /* Set by clf_supervise. */
    bool has_ended; /* `child` has been waited for */
    int wait_status;
    bool was_stopped; /* by the duration or a signal, and not by the command's own end */
    int signal;       /* the signal that stopped it, or 0 */
};

struct clf_recorder {
    /* Fails if this recorder cannot record the target. It does not use `path`. */
    bool (*prepare)(struct clf_session *session, struct clf_error *error);
    /* Starts the command, or attaches to the process. There is no file at the path yet. */
    bool (*start)(struct clf_session *session, struct clf_error *error);
    /* Whether samples are being taken yet. The duration counts from then. */
    bool (*is_sampling)(const struct clf_session *session);
    /* Returns false if there is no command to take the signal. */
    bool (*signal_command)(const struct clf_session *session, int signal);
    /* Asks for the recording to end, and for a command to end with it. It does not wait. */
    void (*stop)(const struct clf_session *session);
    /* After the end: fails if the recorder itself did, whatever became of the command. */
    bool (*finish)(struct clf_session *session, struct clf_error *error);
    /* Called whenever a child of ours may have ended. It may be NULL. */
    void (*notice_exits)(struct clf_session *session);
};

/* perf_event_open and our unwinder, which write perf.data. */
extern const struct clf_recorder clf_native_recorder;
/* Stock `perf record`, which writes perf.data. */
extern const struct clf_recorder clf_perf_recorder;
/* libclearfiber-sampler, preloaded into the command, which writes pprof. */
extern const struct clf_recorder clf_sampler_recorder;
/* The library's own wait profile, turned on from outside, which is pprof too. */
extern const struct clf_recorder clf_waits_recorder;

/* False if perf is missing, or may not sample even a command of our own. */
bool clf_perf_is_usable(struct clf_error *why_not);

/* `is_sampling` and `signal_command`, for a recorder whose child, if any, is the command. */
bool clf_samples_at_once(const struct clf_session *session);
bool clf_signal_child(const struct clf_session *session, int signal);

/* Takes a prepared session from start to finish. */
bool clf_supervise(const struct clf_recorder *recorder, struct clf_session *session,
                   struct clf_error *error);

#endif
