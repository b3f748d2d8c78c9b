/* Writes perf.data, as tools/perf/Documentation/perf.data-file-format.txt describes it, with the
 * additions of own_format.h. After each round the file is whole, so it survives our being killed.
 */
#ifndef CLF_RECORD_NATIVE_WRITER_H
#define CLF_RECORD_NATIVE_WRITER_H

#include "input/perf/decode/record.h"
#include "record/native/plan.h"

/* Whose a record is, and when it happened. A time of 0 stands for before the recording. */
struct clf_stamp {
    int32_t pid, tid;
    uint64_t time, cpu;
};

/* A sample as it is stored. */
struct clf_stored_sample {
    uint32_t event; /* in the plan */
    uint16_t mode;
    struct clf_stamp stamp;
    uint64_t ip, period;
    uint32_t outcome; /* see unwind/recorded.h */
    uint32_t length;  /* of `chain`, with its markers; at most CLF_STORED_CHAIN_MAX */
    uint64_t chain[];
};

#define CLF_STORED_CHAIN_MAX 8000 /* a record's size has 16 bits */

struct clf_bytes {
    uint8_t *bytes;
    size_t size, capacity;
};

struct clf_writer {
    const struct clf_plan *plan;
    int fd;
    int failure; /* the errno of the first write that failed; nothing is written after it */
    uint64_t data_offset, data_size;
    struct clf_bytes pending, build_ids;
    uint64_t samples, lost;
};

/* Creates the file, which only its owner may read. Call deinit only after success. */
bool clf_writer_init(struct clf_writer *writer, const char *path, const struct clf_plan *plan,
                     struct clf_error *error);
void clf_writer_deinit(struct clf_writer *writer);

void clf_write_sample(struct clf_writer *writer, const struct clf_stored_sample *sample);
void clf_write_mapping(struct clf_writer *writer, const struct clf_perf_mmap *mmap, uint64_t time);
void clf_write_thread_name(struct clf_writer *writer, pid_t pid, pid_t tid, const char *name);
void clf_write_code_name(struct clf_writer *writer, const struct clf_perf_code_name *name);
void clf_write_loss(struct clf_writer *writer, uint64_t count, uint64_t time);
/* Any of the kernel's records but a sample, which is unchanged but for its event's id. */
void clf_write_as_it_came(struct clf_writer *writer, const struct clf_perf_raw_record *record);

/* Lists an object that was hit, for the table of build-ids. That is held in memory until the end,
 * so its bytes are limited. Readers also find each build-id in the object's mappings. */
#define CLF_BUILD_ID_TABLE_MAX (1 << 20)
void clf_write_build_id(struct clf_writer *writer, const char *path, const char *hex,
                        uint16_t mode);

/* No later record may be older than those so far. */
void clf_writer_end_round(struct clf_writer *writer);

/* Adds the features: the build-ids, the events' names and the machine's description. */
void clf_writer_finish(struct clf_writer *writer);

#endif
