/* Loads each PLUGIN privately, prints what its FUNCTION returns, and unloads it.
 * Usage: plugin_host [PLUGIN FUNCTION]... */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (dlerror())
        errx(1, "dlerror has an error that is not ours");
    for (int i = 1; i + 1 < argc; i += 2) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        int (*function)(void) = plugin ? dlsym(plugin, argv[i + 1]) : NULL;
        if (!function)
            errx(1, "%s", dlerror());
        printf("%d\n", function());
        dlclose(plugin);
        if (dlopen(argv[i], RTLD_NOW | RTLD_NOLOAD))
            puts("still loaded");
    }
    return 0;
}
