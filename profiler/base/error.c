#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool clf_fail(struct clf_error *error, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misfires when given several files */
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
    return false;
}
