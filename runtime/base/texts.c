/* The public calls that describe the library: its error codes and its version. */
#include <clearfiber/base.h>

#include <string.h>

const char *clf_strerror(int error)
{
    if (error == -CLF_EMAPLIMIT)
        return "Too many memory mappings for another guarded stack: raise vm.max_map_count";
    return strerror(error < 0 && error > -4096 ? -error : error);
}

const char *clf_version(void)
{
    return CLF_VERSION_TEXT;
}
