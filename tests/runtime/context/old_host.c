/* Linked with the library of old_fcontext.c. */
#include "old_fcontext.h"

#include <stdio.h>

int main(void)
{
    printf("%d %d\n", old_fcontext_at_start(), use_old_fcontext());
    return 0;
}
