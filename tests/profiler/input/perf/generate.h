/* Writes perf.data, and reads it back. The numbers come from <linux/perf_event.h> and not from the
 * reader, so that the two do not share a mistake. */
#ifndef CLF_TEST_GENERATE_H
#define CLF_TEST_GENERATE_H

#include "input/reader.h"
#include "profiler/support/command.h"

#include <linux/perf_event.h>

/* perf's own records, and the kernel's that older headers lack. */
enum {
    RECORD_DEFERRED = 22,
    RECORD_TRACING_DATA = 66,
    RECORD_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};
enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_EVENT_DESC = 12,
    FEATURE_DIRECTORY = 24
};

#define USUAL_FIELDS                                                                \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
     PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

/* Passes some 64-bit words as an array and its size in bytes. */
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})
#define PAIR(low, high) ((uint64_t)(high) << 32 | (uint32_t)(low))

struct bytes {
    uint8_t *at;
    size_t size, capacity;
};

/* The recording being made. Event number N has the id N + 1. */
extern struct draft {
    struct perf_event_attr attrs[4];
    size_t event_count, attr_size;
    struct bytes data, features[32];
    struct bytes file; /* from as_file or as_pipe */
    size_t data_offset;
} draft;

/* What the last read gave. */
extern struct clf_profile profile;
extern struct clf_error error;

void put(struct bytes *bytes, const void *from, size_t size);

/* Starts afresh, with cpu-clock as event 0. */
void begin(void);
struct perf_event_attr *add_event(uint32_t type, uint64_t config);
void add_text_feature(int feature, const char *text);
void add_build_id(uint16_t misc, const char *path, const char *id);

void add_record(uint32_t type, uint16_t misc, const void *body, size_t size);
/* Adds `text` unless it is NULL, and then the fields that end a record of event 0. */
void add_timed(uint64_t time, int pid, uint32_t type, uint16_t misc, const char *text,
               const void *body, size_t size);
void add_mmap(uint64_t time, int pid, uint64_t start, uint64_t size, const char *path);
void add_comm(uint64_t time, int pid, const char *name, uint16_t misc);
void add_fork(uint64_t time, int pid, int parent, uint16_t misc);
void add_exit(uint64_t time, int pid);
void add_round(void);
/* With USUAL_FIELDS and a period of 10. The chain starts with a marker. */
void add_chain(int event, uint64_t time, int pid, const uint64_t *chain, size_t size);
void add_sample(uint64_t time, int pid, uint64_t address);

/* Replaces the data by one zstd stream, in records of this type that hold `piece` bytes. */
void compress_data(uint32_t type, size_t piece);

struct bytes as_file(void);
struct bytes as_pipe(void);

/* Leaves the bytes in the file "in". */
void save(struct bytes bytes);
/* `how` gives the range of time. */
bool try_to_read(struct bytes bytes, struct clf_reading how);
void expect_failure(struct bytes bytes, const char *words);
/* Reads the draft as a file and as a pipe. Both must be whole, and give these lines in any order:
 * "EVENT THREAD: FRAME FRAME... xSAMPLES/PERIOD", with each frame as OBJECT+OFFSET, leaf first. */
void expect_stacks(const char *lines);
/* All that the last read warned of. */
const char *warnings(void);

int run_damage_tests(void);
int run_event_tests(void);
int run_header_tests(void);

#endif
