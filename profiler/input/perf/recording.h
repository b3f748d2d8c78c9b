/* What the parts of the perf.data reader share. A record passes through them in this order:
 *
 *   perf_data.c  the container: the header, and where the other sections lie
 *   features.c   what the header says of the machine, the objects and the events' names
 *   records.c    cuts bytes into records; zstd.c gives it those that were compressed
 *   order.c      holds records back until their turn in time
 *   tasks.c      threads, processes and mappings; kernel.c has the kernel's
 *   samples.c    makes stacks, from the fields that layout.c finds by the attributes in events.c
 *
 * Records stay in the block into which they were read. Only one that straddles two is copied. */
#ifndef CLF_INPUT_PERF_RECORDING_H
#define CLF_INPUT_PERF_RECORDING_H

#include "input/perf/format.h"
#include "input/reader.h"
#include "unwind/unwinder.h"

/* docs/inputs.md states these. */
#define CLF_PERF_EVENTS_MAX 8192
#define CLF_PERF_IDS_MAX ((size_t)4 << 20)
#define CLF_PERF_SECTION_MAX ((uint64_t)64 << 20)
#define CLF_PERF_MAPPINGS_MAX ((size_t)8 << 20)
#define CLF_PERF_HELD_BYTES_MAX ((size_t)96 << 20)
#define CLF_PERF_HELD_RECORDS_MAX ((size_t)1 << 20)
#define CLF_PERF_DEFERRED_BYTES_MAX ((size_t)16 << 20)
/* Above gzip's limit: the 64 KiB stack copies of a tight loop do compress two-thousandfold. */
#define CLF_PERF_EXPANSION_MAX 8000

#define CLF_PERF_BLOCK_SIZE ((size_t)256 << 10)
#define CLF_PERF_NONE UINT32_MAX

struct clf_perf_record {
    uint32_t type;
    uint16_t misc;
    struct clf_cursor body;
    uint64_t offset; /* for messages: its own, or that of the compressed record around it */
};

struct clf_perf_event {
    uint32_t type;
    uint64_t config, period, sample_type, read_format, flags, branch_type, register_mask;
    uint32_t copy_size, max_depth;

    /* Counted in words: from the start of a sample, and back from the end of any other record,
     * whose last word is 1. Each is -1 if there is no such field. */
    int id_in_sample, time_in_sample, id_from_end, time_from_end;

    const char *name; /* or NULL, if the recording gives none */
    uint32_t number;  /* in the profile, or CLF_PERF_NONE so far */
};

struct clf_perf_events {
    struct clf_perf_event *all;
    uint32_t count, published;
    struct clf_intern ids, names;
    uint32_t *event_of_id;
};

struct clf_perf_sample {
    uint64_t ip, time, period;
    int32_t pid, tid;
    struct clf_cursor counters; /* of PERF_SAMPLE_READ; see clf_perf_next_counter */
    struct clf_cursor chain, registers, stack;
    bool is_32_bit;
};

struct clf_perf_block {
    struct clf_perf_block *next_spare;
    size_t users;    /* its feed, and each record in it that is held back */
    uint64_t offset; /* of `bytes`; if inflated, of the compressed record that began to fill it */
    bool is_inflated;
    uint8_t bytes[CLF_PERF_BLOCK_SIZE];
};

/* A run of bytes that is being cut into records. */
struct clf_perf_feed {
    struct clf_perf_block *block;
    size_t parsed, filled;
    uint64_t payload_left; /* to pass over: it follows a record, outside that record's size */
    uint64_t offset;       /* of the first byte that is not parsed, or of the compressed record */
    bool is_inflated;
};

struct clf_perf_order {
    struct clf_perf_held *held, *scratch;
    size_t count, capacity;
    uint64_t latest, latest_of_last_round;
    size_t blocks_in_use;
    struct clf_perf_block *spare_blocks;
    bool overflowed;
    uint64_t released_until, late;
};

struct clf_perf_zstd {
    struct ZSTD_DCtx_s *context;
    struct clf_perf_feed feed;
    uint64_t taken, given;
};

struct clf_perf_process {
    struct clf_space space;
    size_t live_threads;
    uint64_t exit_number; /* among the exits of processes, from 1; 0 while it lives */
    bool is_starting;     /* it has called exec, and no sample has seen the new program run */
};

struct clf_perf_thread {
    struct clf_perf_process *process;
    const char *name;
    int32_t pid, tid;
    uint32_t number; /* in the profile, or 0 until a sample needs it */
    bool has_exited;
    struct clf_perf_deferred *deferred; /* samples that await their user callchain */
};

/* Objects of one size by a 32-bit key. They start zeroed, and never move. */
struct clf_perf_table {
    struct clf_intern keys;
    void **values;
};

struct clf_perf_tasks {
    struct clf_perf_table threads, processes;
    struct clf_perf_thread *recent[64];
    struct clf_perf_process *lingering[1024];
    uint64_t exits;
    size_t mapping_count;
};

struct clf_perf_kernel {
    struct clf_space modules;
    struct clf_space generated; /* BPF programs and trampolines; `path` is the symbol */
    const char *build_id;
    struct clf_perf_known_frame *known;
    uint64_t generation;
};

struct clf_perf_samples {
    struct clf_unwinder *unwinder;
    uint32_t *kernel_frames;
    struct clf_stack_batch batch;
    struct clf_intern counters;
    uint64_t *counter_values;
    size_t deferred_bytes;
    uint64_t first_time;
};

struct clf_perf_recording {
    const struct clf_reading *reading;
    struct clf_profile *profile;
    struct clf_error *error;
    const char *name;

    const struct clf_machine *machine;
    bool knows_architecture;
    struct clf_intern objects; /* the paths that have a build-id, as interned pointers */
    const char **build_ids;

    /* perf was stopped before it wrote the size of the data, so the first bad record ends it. */
    bool is_unfinished;
    uint64_t lost_in_ring, lost_in_summary, lost_in_hardware;
    uint64_t unknown_records, ownerless_samples;
    uint32_t first_unknown_type;
    bool has_trace;

    struct clf_perf_events events;
    struct clf_perf_order order;
    struct clf_perf_zstd zstd;
    struct clf_perf_tasks tasks;
    struct clf_perf_kernel kernel;
    struct clf_perf_samples samples;
};

/* Every function here that returns bool has filled the recording's `error` if it returns false. */

/* perf_data.c */
bool clf_perf_corrupt(struct clf_perf_recording *recording, uint64_t offset, const char *cause);
bool clf_perf_over_limit(struct clf_perf_recording *recording, uint64_t limit, const char *what);

/* features.c */
bool clf_perf_wants_feature(uint64_t feature);
bool clf_perf_read_feature(struct clf_perf_recording *recording, uint64_t feature,
                           struct clf_cursor section);
bool clf_perf_read_build_id(struct clf_perf_recording *recording, struct clf_perf_record record);
/* These return interned hex digits, or NULL. `path` is interned. */
const char *clf_perf_build_id_of(struct clf_perf_recording *recording, const char *path);
const char *clf_perf_hex(struct clf_perf_recording *recording, struct clf_cursor bytes);
/* Has no effect once the architecture is known. */
void clf_perf_guess_architecture(struct clf_perf_recording *recording, const char *name);

/* events.c */
bool clf_perf_add_event(struct clf_perf_recording *recording, struct clf_cursor attr,
                        struct clf_cursor ids);
/* Returns CLF_PERF_NONE for an id that no event has. */
uint32_t clf_perf_event_of_id(const struct clf_perf_events *events, uint64_t id);
/* Adds the events so far to the profile, in their order, but for perf's own dummies. */
void clf_perf_publish_events(struct clf_perf_recording *recording);
uint32_t clf_perf_event_number(struct clf_perf_recording *recording, uint32_t event);
void clf_perf_events_deinit(struct clf_perf_events *events);

/* event_names.c */
char *clf_perf_name_from_attr(const struct clf_perf_event *event); /* for the caller to free */
const char *clf_perf_unit(const struct clf_perf_event *event, const char *name);
bool clf_perf_is_dummy(const struct clf_perf_event *event);

/* layout.c */
void clf_perf_locate_fields(struct clf_perf_event *event);
/* Finds a kernel record's event, perhaps CLF_PERF_NONE, and its time, or 0. */
bool clf_perf_identify(struct clf_perf_recording *recording, const struct clf_perf_record *record,
                       uint32_t *event, uint64_t *time);
bool clf_perf_parse_sample(struct clf_perf_recording *recording, const struct clf_perf_event *event,
                           const struct clf_perf_record *record, struct clf_perf_sample *sample);
/* Takes one of a sample's `counters`, which must not be empty, and returns its value. */
uint64_t clf_perf_next_counter(const struct clf_perf_event *event, struct clf_cursor *counters,
                               uint64_t *id);

/* records.c */
/* Where the feed's next bytes go. *size is never 0. */
uint8_t *clf_perf_feed_room(struct clf_perf_recording *recording, struct clf_perf_feed *feed,
                            size_t *size);
/* Handles every record that `size` more bytes complete. Where the records of an unfinished file
 * give way to something else, it returns false without an error. */
bool clf_perf_feed_parse(struct clf_perf_recording *recording, struct clf_perf_feed *feed,
                         size_t size);
/* Handles a kernel record whose turn has come. */
bool clf_perf_deliver(struct clf_perf_recording *recording, const struct clf_perf_record *record,
                      uint32_t event);

static inline bool clf_perf_feed_is_inside_record(const struct clf_perf_feed *feed)
{
    return feed->parsed < feed->filled || feed->payload_left > 0;
}

/* Takes a record. If its size is less than a header, or more than there is, `bytes` fails. */
static inline struct clf_perf_record clf_perf_next_record(struct clf_cursor *bytes)
{
    struct clf_perf_record record;
    record.offset = clf_cursor_offset(bytes);
    record.type = clf_cursor_u32(bytes);
    record.misc = clf_cursor_u16(bytes);
    uint64_t size = clf_cursor_u16(bytes);
    record.body = clf_cursor_part(bytes, size - CLF_PERF_RECORD_HEADER_SIZE);
    return record;
}

/* zstd.c */
bool clf_perf_inflate(struct clf_perf_recording *recording, struct clf_perf_record record);
void clf_perf_zstd_deinit(struct clf_perf_recording *recording);

/* order.c */
struct clf_perf_block *clf_perf_block_take(struct clf_perf_order *order);
void clf_perf_block_release(struct clf_perf_order *order, struct clf_perf_block *block);
/* Holds back the record that starts `at` bytes into the block. */
bool clf_perf_hold(struct clf_perf_recording *recording, struct clf_perf_block *block, size_t at,
                   uint32_t event, uint64_t time);
bool clf_perf_end_round(struct clf_perf_recording *recording);
bool clf_perf_release_all(struct clf_perf_recording *recording);
void clf_perf_order_deinit(struct clf_perf_order *order);

/* tasks.c */
struct clf_perf_thread *clf_perf_thread(struct clf_perf_recording *recording, int32_t pid,
                                        int32_t tid);
bool clf_perf_read_comm(struct clf_perf_recording *recording, struct clf_perf_record record);
bool clf_perf_read_fork(struct clf_perf_recording *recording, struct clf_perf_record record);
bool clf_perf_read_exit(struct clf_perf_recording *recording, struct clf_perf_record record);
bool clf_perf_read_mmap(struct clf_perf_recording *recording, struct clf_perf_record record);
void clf_perf_tasks_deinit(struct clf_perf_tasks *tasks);

/* kernel.c */
void clf_perf_map_kernel(struct clf_perf_recording *recording, const struct clf_mapping *mapping);
bool clf_perf_read_ksymbol(struct clf_perf_recording *recording, struct clf_perf_record record);
uint32_t clf_perf_kernel_frame(struct clf_perf_recording *recording, uint64_t address,
                               bool is_caller);
void clf_perf_kernel_deinit(struct clf_perf_kernel *kernel);

/* samples.c */
bool clf_perf_read_sample(struct clf_perf_recording *recording,
                          const struct clf_perf_record *record, uint32_t event);
bool clf_perf_read_deferred(struct clf_perf_recording *recording, struct clf_perf_record record,
                            uint32_t event);
/* Counts the samples that await a user callchain, without one. */
void clf_perf_abandon_deferred(struct clf_perf_recording *recording,
                               struct clf_perf_thread *thread);
void clf_perf_samples_finish(struct clf_perf_recording *recording);

#endif
