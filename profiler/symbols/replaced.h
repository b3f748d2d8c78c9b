/* Tells whether the file at a recorded path is no longer the one that was mapped. perf reads a
 * build-id from the path as the recording ends, so that does not reveal a file replaced meanwhile.
 */
#ifndef CLF_SYMBOLS_REPLACED_H
#define CLF_SYMBOLS_REPLACED_H

#include <stdbool.h>
#include <stdint.h>

/* The kernel adds this to the path of a mapped file that has lost its name. */
#define CLF_DELETED " (deleted)"

/* In nanoseconds, by the clock that stamps files. A zeroed one is empty. */
struct clf_period {
    int64_t from, until;
};

/* From a regular file's creation to its last change; empty if that is not known. */
struct clf_period clf_period_of_writing(const char *path);

/* Whether another file than that with `inode`, which is 0 if unknown, was put at the path during
 * the period. Outside it, the inode may differ only because the recording was copied here. */
bool clf_was_replaced(const char *path, uint64_t inode, struct clf_period period);

#endif
