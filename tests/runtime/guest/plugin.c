/* A plug-in that runs fibers. */
#include <clearfiber.h>

#ifdef OWN_TLS
__attribute__((used)) static __thread char own_tls[OWN_TLS];
#endif

int run_plugin(void);

static void *identity(void *arg)
{
    return arg;
}

static void *use_the_library(void *arg)
{
    clf_yield();
    clf_io_backend(CLF_IO_FILES, NULL);
    clf_blocking(identity, arg, &arg, CLF_FOREVER);
    return arg;
}

int run_plugin(void)
{
    void *result;
    return clf_run(use_the_library, &result, &result, &(clf_options){.workers = 1}) != 0 ||
           result != &result;
}
