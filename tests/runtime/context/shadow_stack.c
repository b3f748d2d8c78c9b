/* Linked with --wrap, this makes the library believe that the CPU keeps a shadow stack. */
#include <stdbool.h>

bool __wrap_clf__has_shadow_stack(void);

bool __wrap_clf__has_shadow_stack(void)
{
    return true;
}
