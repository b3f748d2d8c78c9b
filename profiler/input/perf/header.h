/* What a perf.data says about itself as a whole: its events, its machine and its objects.
 * It comes from the same container and decoding code as a profile does, but no sample is read. */
#ifndef CLF_INPUT_PERF_HEADER_H
#define CLF_INPUT_PERF_HEADER_H

#include "base/error.h"
#include "profile/profile.h"

enum clf_perf_file_state {
    CLF_PERF_FILE_COMPLETE, /* as far as its header tells; a pipe-mode header tells nothing */
    CLF_PERF_FILE_EMPTY,
    CLF_PERF_FILE_OTHER_FORMAT, /* also a perf.data that is gzipped, big-endian or of version 1 */
    CLF_PERF_FILE_CUT_SHORT,    /* it ends before its records do */
    CLF_PERF_FILE_UNFINISHED,   /* perf was killed, or is still recording */
};

enum clf_perf_call_graph {
    CLF_PERF_CALL_GRAPH_NONE,
    CLF_PERF_CALL_GRAPH_FP,
    CLF_PERF_CALL_GRAPH_DWARF,
    CLF_PERF_CALL_GRAPH_LBR,
};

struct clf_perf_header_event {
    /* As `perf script` prints it. NULL if that cannot be told, as for a tracepoint in an old
     * pipe-mode recording, which names no events. */
    const char *name;
    enum clf_perf_call_graph call_graph;
    uint32_t copy_size; /* bytes of stack that a sample asks for; 0 unless DWARF */
    uint32_t max_depth; /* of the kernel's walk; 0 if the event leaves it to the system */
    bool has_own_pmu;   /* it is of none of the types that perf knows on every machine */
    bool is_ours;       /* `clearfiber record` unwound its stacks */
    bool is_dummy;      /* perf adds such an event to track mappings; it takes no samples */
};

/* A file that was mapped as code. A path has one of these for each build that was. */
struct clf_perf_header_file {
    const char *path;
    const char *build_id; /* as the kernel read it, or NULL */
    uint64_t inode;       /* or 0, as it is with a build-id */
};

/* It owns its strings. A zeroed one may be given to deinit. */
struct clf_perf_header {
    enum clf_perf_file_state state;
    const char *architecture; /* as uname spells it; empty if not recorded */
    struct clf_perf_header_event *events;
    size_t event_count;
    struct clf_build_id *build_ids; /* one for each object: the first that the file gives */
    size_t build_id_count;
    struct clf_perf_header_file *files;
    size_t file_count;
    struct clf_intern strings;
};

/* Reads the regular file at `path`, which messages call `name`. Call deinit whatever it returns.
 *
 * Fails unless `state` is CLF_PERF_FILE_COMPLETE and the file describes an event. Damage after that
 * point is left for whoever reads the samples to report. */
bool clf_perf_header_read(const char *path, const char *name, struct clf_perf_header *header,
                          struct clf_error *error);
void clf_perf_header_deinit(struct clf_perf_header *header);

#endif
