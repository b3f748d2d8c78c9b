/* What `clearfiber record` adds to perf.data, in places that other readers pass over.
 *
 * - Each event's attribute config2, which generic events do not use, holds CLF_PERF_MARK and a
 *   version. Its sample_stack_user is the size of the copies that were unwound and then dropped,
 *   and its sample_regs_user tells the architecture.
 * - A sample's raw data is the 32-bit outcome of its unwinding: see unwind/recorded.h.
 * - An EVENT_UPDATE record of the kind CLF_PERF_UPDATE_CODE_NAME keeps one name from a perf map
 *   file. After the kind and an event's id come the address, the 64-bit pid, and the name.
 * - The header is brought up to date after each round, and has features only at the end. */
#ifndef CLF_INPUT_PERF_CONTAINER_OWN_FORMAT_H
#define CLF_INPUT_PERF_CONTAINER_OWN_FORMAT_H

#include <stdint.h>

#define CLF_PERF_MARK UINT64_C(0x72656269666c63) /* "clfiber", below the version's byte */
#define CLF_PERF_VERSION_SHIFT 56
#define CLF_PERF_OWN_VERSION 1

#define CLF_PERF_UPDATE_CODE_NAME UINT64_C(0x656d616e666c63) /* "clfname" */

/* The event whose periods are the lengths of sleeps, in nanoseconds. */
#define CLF_OFF_CPU "off-cpu"

#endif
