/* A program that knows nothing of the library loads and unloads plug-ins that use it. */
#include "support/child.h"
#include "support/test.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const char *path;

static void *load_run_and_unload(void *arg)
{
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin)
        fprintf(stderr, "%s\n", dlerror());
    REQUIRE(plugin);
    int (*run)(void) = (int (*)(void))dlsym(plugin, "run_plugin");
    REQUIRE(run && run() == 0 && dlclose(plugin) == 0);
    return arg;
}

static void exit_cleanly(int signal)
{
    _exit(signal != SIGSEGV);
}

static void use_on_threads_that_end(void)
{
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, load_run_and_unload, NULL) == 0);
        REQUIRE(pthread_join(thread, NULL) == 0);
    }
}

static void fault_after_unloading(void)
{
    signal(SIGSEGV, exit_cleanly);
    load_run_and_unload(NULL);
    raise(SIGSEGV); /* by way of the library's handler */
    REQUIRE(false);
}

TEST(threads_end_and_signals_arrive_after_a_plugin_is_closed)
{
    path = STATIC_PLUGIN;
    child_must_succeed(use_on_threads_that_end);
    child_must_succeed(fault_after_unloading);
}

TEST(a_plugin_with_much_thread_local_data_loads_with_the_shared_library)
{
    path = LARGE_TLS_PLUGIN;
    child_must_succeed(use_on_threads_that_end);
}

static void use_two_cxx_runtimes(void)
{
    static const char *const plugins[] = {LARGE_TLS_PLUGIN, HIDDEN_CXX_PLUGIN, SHARED_CXX_PLUGIN,
                                          HIDDEN_CXX_PLUGIN};
    for (size_t i = 0; i < COUNT_OF(plugins); i++) {
        path = plugins[i];
        load_run_and_unload(NULL);
    }
    use_on_threads_that_end();
}

TEST(each_cxx_runtime_that_is_loaded_later_keeps_its_exceptions_apart)
{
    child_must_succeed(use_two_cxx_runtimes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_end_and_signals_arrive_after_a_plugin_is_closed),
        cmocka_unit_test(a_plugin_with_much_thread_local_data_loads_with_the_shared_library),
        cmocka_unit_test(each_cxx_runtime_that_is_loaded_later_keeps_its_exceptions_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
