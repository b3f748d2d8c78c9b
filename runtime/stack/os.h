/* The memory calls that stacks need. Each returns 0, -ENOMEM or -CLF_EMAPLIMIT,
 * unless it says otherwise. */
#ifndef CLF_STACK_OS_H
#define CLF_STACK_OS_H

#include <clearfiber/base.h>

size_t clf__os_page_size(void);

/* Takes address space that cannot yet be touched. */
int clf__os_reserve(size_t size, char **memory);

/* Makes reserved memory usable. */
int clf__os_open(char *memory, size_t size);

/* Makes usable memory fault, at the cost of up to two mappings. */
int clf__os_close(char *memory, size_t size);

/* Makes memory fault at no cost in mappings. False before Linux 6.13, and for locked memory. */
bool clf__os_install_guard(char *memory, size_t size);

/* Frees the pages. Guards stay. False for locked memory, which stays too. */
bool clf__os_discard(char *memory, size_t size);

/* False if that would split a mapping and the process may have no more. */
bool clf__os_unmap(char *memory, size_t size);

#endif
