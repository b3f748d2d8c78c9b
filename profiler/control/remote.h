/* A process that has a control block: finding that, and reaching its memory and its workers. */
#ifndef CLF_CONTROL_REMOTE_H
#define CLF_CONTROL_REMOTE_H

#include "base/error.h"
#include "formats/control.h"
#include "formats/label_name.h"
#include "formats/layout.h"

#include <stddef.h>
#include <sys/types.h>

struct clf_remote {
    pid_t pid;
    int memory; /* /proc/PID/mem */
    uint64_t layout[CLF_LAYOUT_COUNT];
    struct clf_control_block block; /* as it was found, without its slots */
};

/* Nothing is left to close if it fails. */
bool clf_remote_open(struct clf_remote *process, pid_t pid, struct clf_error *error);
void clf_remote_close(const struct clf_remote *process);

/* Both fail once the process has ended or called exec. A number has at most 8 bytes. */
bool clf_remote_read(const struct clf_remote *process, uint64_t address, void *buffer, size_t size);
bool clf_remote_set(const struct clf_remote *process, uint64_t address, size_t size,
                    uint64_t number);

/* Gives 0 if it cannot be read. */
uint64_t clf_remote_get(const struct clf_remote *process, uint64_t address, size_t size);

/* Opens the memfd of a lease, if the process has it under that number. Returns -1 otherwise. */
int clf_remote_open_lease(const struct clf_remote *process, int64_t fd, uint64_t inode);

struct clf_remote_worker {
    uint64_t address;
    uint32_t own_tid; /* in the process's PID namespace */
};

/* Returns their count. The caller frees *workers. The process runs on meanwhile, so the list may be
 * out of date, or wrong where a runtime has just been freed. */
size_t clf_remote_workers(const struct clf_remote *process, struct clf_remote_worker **workers);

/* What a worker is doing. Two that are equal are of one turn, under one label throughout. */
struct clf_remote_turn {
    uint64_t switches, relabels;
    uint64_t fiber_id; /* 0 unless one fiber was running all the while we read */
    uint64_t label;    /* 0 unless it also kept one label */
};

struct clf_remote_turn clf_remote_turn(const struct clf_remote *process,
                                       struct clf_remote_worker worker);

/* Reads the text of a turn's label. Fails if there is none. */
bool clf_remote_label(const struct clf_remote *process, uint64_t label,
                      char text[CLF_LABEL_TEXT_SIZE]);

#endif
