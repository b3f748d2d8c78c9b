/* The files that the recorded processes have mapped as code.
 *
 * A mapping's path may mean nothing here: the process may have its own mount namespace, and a
 * deploy may have replaced the file. So each is opened through /proc as soon as it is mapped,
 * checked by its build-id or inode, and held open. One that a sample hits is copied to the build-id
 * cache. */
#ifndef CLF_RECORD_NATIVE_FILES_H
#define CLF_RECORD_NATIVE_FILES_H

#include "record/native/writer.h"
#include "unwind/space.h"

/* Set `writer` and `held_max`, and zero the rest. */
struct clf_files {
    struct clf_writer *writer;
    size_t held_max; /* descriptors */

    struct clf_intern strings, keys;
    struct clf_file **all; /* by the number in `keys` */
    struct clf_file **held;
    size_t held_count; /* ever; `held` is a ring of the latest */
    unsigned complaints;
};

/* Identifies the file of an executable mapping, and returns the mapping as the unwinder is to see
 * it. It amends *mmap to what the recording should say. `ancestors` ends with 0; they may still
 * lead to the file if the process itself has ended. */
struct clf_mapping clf_files_add(struct clf_files *files, struct clf_perf_mmap *mmap,
                                 const pid_t *ancestors);

/* A clf_search's `locate`, whose context is the files.
 * The unwinder asks only for objects that a stack has reached. */
char *clf_files_locate(void *context, const char *path, const char *build_id);

/* Whether a file has been written to since `locate` gave it out itself, and not a copy. */
bool clf_files_have_changed(struct clf_files *files);

/* Moves a mapping's file from the table `old`, and points the mapping at its names in `files`. */
void clf_files_take(struct clf_files *files, struct clf_files *old, struct clf_mapping *mapping);

/* Both copy the large objects, which were left until now, and name the first few that could not be
 * read. The second also says how many more there were. */
void clf_files_release(struct clf_files *files);
void clf_files_deinit(struct clf_files *files);

/* In the unwinder's mappings, all processes' generated code has this path. */
#define CLF_GENERATED_CODE "/tmp/perf-0.map"

#endif
