/* The memory calls that stacks need. Each returns 0, -ENOMEM or -CLF_EMAPLIMIT,
 * unless it says otherwise. */
#ifndef CLF_STACK_OS_H
#define CLF_STACK_OS_H

#include <clearfiber/base.h>

size_t clf__os_page_size(void);

/* Maps address space that faults when touched, until clf__os_open. */
int clf__os_reserve(size_t size, char **memory);

/* Makes part of that space readable and writable. */
int clf__os_open(char *memory, size_t size);

/* Makes it fault again, by mprotect. That splits a mapping, so the process has up to two more. */
int clf__os_close(char *memory, size_t size);

/* Makes memory fault with a guard region (MADV_GUARD_INSTALL), which splits no mapping. Returns
 * false before Linux 6.13, and for locked memory. */
bool clf__os_install_guard(char *memory, size_t size);

/* Frees the pages, but keeps any guard regions. Returns false, and frees nothing, if it is
 * locked. */
bool clf__os_discard(char *memory, size_t size);

/* Puts fresh address space, as from clf__os_reserve, in the place of part of a mapping. That frees
 * its guard regions and page tables too. Returns false, and changes nothing, if the memory is
 * locked or the process is at its limit on mappings. */
bool clf__os_renew(char *memory, size_t size);

/* How much address space one page of page tables covers. */
size_t clf__os_page_table_span(void);

/* Returns false if that would split a mapping while the process is at its limit on mappings. */
bool clf__os_unmap(char *memory, size_t size);

#endif
