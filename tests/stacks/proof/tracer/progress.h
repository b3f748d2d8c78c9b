/* Tells a stuck subject from a slow one.
 *
 * A scene is the stretch from one request of the subject (request.h) to the next. The subject is
 * stuck when no thread can still end the scene, because each one is
 *
 *     asleep in the kernel, or kept stopped by the tracer; or
 *     stepped, and has taken settings.max_steps in this scene; or
 *     at full speed, and has used settings.max_cpu_seconds since it last stopped.
 *
 * Elapsed time plays no part. A thread that only waits for a CPU or a disk is none of these. */
#ifndef CLF_PROOF_PROGRESS_H
#define CLF_PROOF_PROGRESS_H

#include "thread.h"

/* In between, a timer interrupts system calls a few times a second, to make a poll due. */
void progress_start(void);
void progress_stop(void);

/* The subject has made a request at `pc`. */
void progress_begin_scene(struct thread *threads, size_t count, uint64_t pc);

/* Returns at once unless a poll is due. If the subject is stuck, prints every thread's state and
 * stack, and dies. A long run also prints the states now and then. */
void progress_poll(pid_t process, struct thread *threads, size_t count);

#endif
