/* One thread of the subject, as the tracer knows it. */
#ifndef CLF_PROOF_THREAD_H
#define CLF_PROOF_THREAD_H

#include "judge.h"

enum thread_mode {
    UNBORN,         /* stopped, until its parent reports the clone */
    RUNNING,        /* at full speed, until its next request */
    STEPPING,       /* one instruction at a time */
    AWAITS_HANDLER, /* stopped, until no other thread is in the signal handler */
    IN_HANDLER      /* at full speed, until the handler has returned */
};

struct thread {
    pid_t id; /* 0 once it has ended */
    enum thread_mode mode;
    bool checked, follows_next_thread;
    struct judge judge;          /* has no stack unless the thread is followed */
    machine_registers registers; /* before `instruction` */
    struct instruction instruction;
    unsigned long stops; /* for ptrace: one for each step, and a few more for each signal */

    /* For progress.c. */
    unsigned long stops_before_scene, stops_at_last_poll;
    double cpu_at_last_stop; /* in seconds, as read by the first poll after that stop */
};

#endif
