/* Reads memory that may be unmapped, or may be another process's. The kernel does the copying, so a
 * bad address cannot fault. Both functions return how many bytes could be read, counting from the
 * first, and are signal-safe. */
#ifndef CLF_BASE_SAFE_READ_H
#define CLF_BASE_SAFE_READ_H

#include <stdint.h>
#include <sys/types.h>

/* Reads from the process of thread `tid`. If nothing could be read, errno says why. */
size_t clf__read_memory_of(pid_t tid, uintptr_t address, void *buffer, size_t size);

/* Reads from this process, and keeps errno. */
size_t clf__read_own_memory(uintptr_t address, void *buffer, size_t size);

#endif
