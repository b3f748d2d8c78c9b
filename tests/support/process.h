/* What the kernel says of this process's memory. */
#ifndef CLF_TEST_PROCESS_H
#define CLF_TEST_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

size_t process_mapping_count(void);

/* A field of /proc/self/status, such as "VmRSS", in bytes. */
size_t process_bytes(const char *field);

bool process_can_read(const void *address);

/* Makes mappings until only about `left` more are allowed. False if the limit is too high to fill.
 */
bool process_use_up_mappings(size_t left);

bool kernel_has_guard_regions(void);

/* From now on this process sees a kernel that has none. */
void kernel_hide_guard_regions(void);

/* From now on that system call meets `action`, a SECCOMP_RET_ value. */
void kernel_filter_call(unsigned number, unsigned action);

#endif
