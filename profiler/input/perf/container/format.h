/* The numbers of the perf.data format. They are spelled out because a recording may come from a
 * kernel newer than the build machine's <linux/perf_event.h>. That header also lacks the records
 * and features that the perf tool adds to the kernel's. */
#ifndef CLF_INPUT_PERF_CONTAINER_FORMAT_H
#define CLF_INPUT_PERF_CONTAINER_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    CLF_PERF_PIPE_HEADER_SIZE = 16,
    CLF_PERF_RECORD_HEADER_SIZE = 8,
    CLF_PERF_ATTR_SIZE_MIN = 64,
    CLF_PERF_BUILD_ID_MAX = 20,
    CLF_PERF_USUAL_MAX_STACK = 127,
    CLF_PERF_CHAIN_MAX = 8192, /* a record's size has 16 bits, so its callchain is shorter */
};

enum clf_perf_record_type {
    CLF_RECORD_MMAP = 1,
    CLF_RECORD_LOST = 2,
    CLF_RECORD_COMM = 3,
    CLF_RECORD_EXIT = 4,
    CLF_RECORD_THROTTLE = 5,
    CLF_RECORD_FORK = 7,
    CLF_RECORD_SAMPLE = 9,
    CLF_RECORD_MMAP2 = 10,
    CLF_RECORD_LOST_SAMPLES = 13,
    CLF_RECORD_SWITCH = 14,
    CLF_RECORD_SWITCH_CPU_WIDE = 15,
    CLF_RECORD_KSYMBOL = 17,
    CLF_RECORD_CALLCHAIN_DEFERRED = 22,
    CLF_RECORD_LAST_OF_KERNEL = 22,

    CLF_RECORD_FIRST_OF_PERF = 64,
    CLF_RECORD_ATTR = 64,
    CLF_RECORD_TRACING_DATA = 66,
    CLF_RECORD_BUILD_ID = 67,
    CLF_RECORD_FINISHED_ROUND = 68,
    CLF_RECORD_AUXTRACE = 71,
    CLF_RECORD_EVENT_UPDATE = 78,
    CLF_RECORD_FEATURE = 80,
    CLF_RECORD_COMPRESSED = 81,
    CLF_RECORD_COMPRESSED2 = 83,
    CLF_RECORD_LAST_OF_PERF = 86,
};

/* A record's `misc`. The high bits mean different things in different records. */
enum {
    CLF_MISC_MODE = 7,
    CLF_MISC_KERNEL = 1,
    CLF_MISC_USER = 2,
    CLF_MISC_HYPERVISOR = 3,
    CLF_MISC_GUEST_KERNEL = 4,
    CLF_MISC_GUEST_USER = 5,
    CLF_MISC_MMAP_DATA = 1 << 13,
    CLF_MISC_COMM_EXEC = 1 << 13,
    CLF_MISC_FORK_SYNTHESIZED = 1 << 13,
    CLF_MISC_SWITCH_OUT = 1 << 13,
    CLF_MISC_SWITCH_PREEMPTED = 1 << 14,
    CLF_MISC_MMAP_BUILD_ID = 1 << 14,
    CLF_MISC_BUILD_ID_SIZE = 1 << 15,
    CLF_MISC_LOST_BY_FILTER = 1 << 15,
};

static inline bool clf_perf_is_guest(unsigned mode)
{
    return mode == CLF_MISC_GUEST_KERNEL || mode == CLF_MISC_GUEST_USER;
}

enum {
    CLF_SAMPLE_IP = 1 << 0,
    CLF_SAMPLE_TID = 1 << 1,
    CLF_SAMPLE_TIME = 1 << 2,
    CLF_SAMPLE_ADDR = 1 << 3,
    CLF_SAMPLE_READ = 1 << 4,
    CLF_SAMPLE_CALLCHAIN = 1 << 5,
    CLF_SAMPLE_ID = 1 << 6,
    CLF_SAMPLE_CPU = 1 << 7,
    CLF_SAMPLE_PERIOD = 1 << 8,
    CLF_SAMPLE_STREAM_ID = 1 << 9,
    CLF_SAMPLE_RAW = 1 << 10,
    CLF_SAMPLE_BRANCH_STACK = 1 << 11,
    CLF_SAMPLE_REGS_USER = 1 << 12,
    CLF_SAMPLE_STACK_USER = 1 << 13,
    CLF_SAMPLE_IDENTIFIER = 1 << 16,
};

enum {
    CLF_READ_TIME_ENABLED = 1 << 0,
    CLF_READ_TIME_RUNNING = 1 << 1,
    CLF_READ_ID = 1 << 2,
    CLF_READ_GROUP = 1 << 3,
    CLF_READ_LOST = 1 << 4,
};

enum {
    CLF_BRANCH_CALL_STACK = 1 << 11,
    CLF_BRANCH_HW_INDEX = 1 << 17,
    CLF_BRANCH_COUNTERS = 1 << 19,
};

/* The bit fields of perf_event_attr. */
enum {
    CLF_ATTR_INHERIT = 1 << 1,
    CLF_ATTR_EXCLUDE_USER = 1 << 4,
    CLF_ATTR_EXCLUDE_KERNEL = 1 << 5,
    CLF_ATTR_EXCLUDE_HV = 1 << 6,
    CLF_ATTR_FREQUENCY = 1 << 10,
    CLF_ATTR_PRECISE_SHIFT = 15,
    CLF_ATTR_SAMPLE_ID_ALL = 1 << 18,
    CLF_ATTR_EXCLUDE_HOST = 1 << 19,
    CLF_ATTR_EXCLUDE_GUEST = 1 << 20,
};

enum {
    CLF_FEATURE_BUILD_ID = 2,
    CLF_FEATURE_OS_RELEASE = 4,
    CLF_FEATURE_ARCHITECTURE = 6,
    CLF_FEATURE_EVENT_DESC = 12,
    CLF_FEATURE_DIRECTORY = 24,
};

/* Entries of a callchain that say whose addresses follow. */
#define CLF_CONTEXT_HYPERVISOR ((uint64_t)-32)
#define CLF_CONTEXT_KERNEL ((uint64_t)-128)
#define CLF_CONTEXT_USER ((uint64_t)-512)
#define CLF_CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define CLF_CONTEXT_LOWEST ((uint64_t)-4095)

#endif
