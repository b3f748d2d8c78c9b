/* Copies into the recording the names of one process's generated code that samples have hit: its
 * fibers' labels, and what a JIT compiler made. Their perf map file is in the process's own /tmp,
 * under the pid that it has in its own namespace, and may be gone by the time of a report. */
#ifndef CLF_RECORD_NATIVE_CODE_NAMES_H
#define CLF_RECORD_NATIVE_CODE_NAMES_H

#include "record/native/writer.h"

/* With more distinct addresses than this, it starts afresh. Some names are then written twice. */
#define CLF_CODE_ADDRESSES_MAX (1 << 16)

/* A zeroed one has no file. */
struct clf_code_names {
    pid_t inner_pid;  /* in the file's name; 0 until the process has generated code */
    pid_t outer_pid;  /* the same process's, as we see it */
    int directory;    /* its /tmp, which stays open after its mount namespace has ended; or -1 */
    int file;         /* held open, since it may be deleted at any time; or -1 */
    int parents_file; /* for the code that came by fork; or -1 */
    struct clf_intern seen;
    uint64_t *unnamed;
    size_t unnamed_count;
    bool has_news, has_searched;
};

/* Finds the file's directory, unless that is done. `parent` is NULL unless the code came by fork.
 */
void clf_code_names_open(struct clf_code_names *names, pid_t pid, struct clf_code_names *parent);
void clf_code_names_hit(struct clf_code_names *names, uint64_t address, struct clf_writer *writer);

/* Writes the names that the file has by now for the addresses that still lack one. */
void clf_code_names_keep(struct clf_code_names *names, struct clf_writer *writer);

/* Call it now and then: it opens a file that has appeared, and keeps the names of new addresses. */
void clf_code_names_refresh(struct clf_code_names *names, struct clf_writer *writer);

/* Keeps what it can once more, and leaves it zeroed. */
void clf_code_names_close(struct clf_code_names *names, struct clf_writer *writer);

#endif
