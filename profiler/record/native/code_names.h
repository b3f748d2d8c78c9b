/* Copies into the recording the names of one process's generated code that samples have hit: its
 * fibers' labels, and what a JIT compiler made. Their perf map file is in the process's own /tmp,
 * under the pid that it has in its own namespace, and may be gone by the time of a report. */
#ifndef CLF_RECORD_NATIVE_CODE_NAMES_H
#define CLF_RECORD_NATIVE_CODE_NAMES_H

#include "record/native/writer.h"

/* A zeroed one has no file. */
struct clf_code_names {
    pid_t inner_pid; /* in the file's name; 0 until the process has generated code */
    pid_t outer_pid; /* the same process's, as we see it */
    pid_t donor;     /* the inner pid of the parent whose code it inherited, or 0 */
    int directory;   /* its /tmp, which stays open after its mount namespace has ended; or -1 */
    struct clf_intern seen;
    uint64_t *unnamed;
    size_t unnamed_count;
    bool has_news;
};

/* Finds the file's directory, unless that is done. `parent` is NULL unless the code came by fork.
 */
void clf_code_names_open(struct clf_code_names *names, pid_t pid,
                         const struct clf_code_names *parent);
void clf_code_names_hit(struct clf_code_names *names, uint64_t address);

/* Writes the names that the file has by now for the addresses that still lack one. */
void clf_code_names_keep(struct clf_code_names *names, struct clf_writer *writer);

/* Keeps what it can once more, and leaves it zeroed. */
void clf_code_names_close(struct clf_code_names *names, struct clf_writer *writer);

#endif
