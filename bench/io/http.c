/* Loads each server with wrk over loopback: the server on one CPU, and wrk on another. */
#include "workloads.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum {
    TURNS = HTTP_TURNS + 1 /* with the one that warms up */
};

static struct bench_child start_on_cpu(int nth, const char *const *argv)
{
    cpu_set_t allowed, one;
    bench_require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "reading the affinity");
    if (CPU_COUNT(&allowed) == 1) {
        bench_require(bench_is_quick(), "there are two CPUs");
        return bench_start(argv);
    }
    CPU_ZERO(&one);
    for (size_t cpu = 0; nth >= 0; cpu++)
        if (CPU_ISSET(cpu, &allowed) && nth-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    struct bench_child child = bench_start(argv);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return child;
}

static double cpu_microseconds(pid_t id)
{
    clockid_t clock;
    struct timespec used = {0};
    bench_require(clock_getcpuclockid(id, &clock) == 0 && clock_gettime(clock, &used) == 0,
                  "reading the server's CPU time");
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

/* Returns how many requests were answered. */
static double run_wrk(const char *port, double *p99_milliseconds)
{
    char url[64], connections[32], line[256], *unit;
    double requests = 0;
    snprintf(url, sizeof url, "http://127.0.0.1:%ld/", strtol(port, NULL, 10));
    snprintf(connections, sizeof connections, "-c%ld", bench_parameter());
    const char *duration =
        bench_parameter() > 1000 ? "-d4s" : "-d1s"; /* connecting takes a while */
    struct bench_child wrk =
        start_on_cpu(1, (const char *[]){WRK, "-t1", connections, duration, "--timeout=10s",
                                         "--latency", url, NULL});
    while (fgets(line, sizeof line, wrk.output)) {
        bench_require(!strstr(line, "Socket errors") && !strstr(line, "Non-2xx"), line);
        if (strstr(line, " requests in "))
            requests = strtod(line, NULL);
        if (strncmp(line, "     99%", 8) == 0) {
            *p99_milliseconds = strtod(line + 8, &unit);
            *p99_milliseconds *= *unit == 'u' ? 1e-3 : *unit == 'm' ? 1 : 1e3;
        }
    }
    bench_require(bench_finish(wrk) == 0 && requests > 0, "wrk gets answers");
    return requests;
}

static void measure(enum server server, double figures[FIGURES])
{
    static const char *const commands[][5] = {
        [OURS] = {"env", "CLEARFIBER_IO=", OUR_SERVER, "0"},
        [OURS_WITH_WAIT_PROFILE] = {"env", "WAITS=/dev/null", OUR_SERVER, "0"},
        [OURS_ON_URING] = {"env", "CLEARFIBER_IO=io_uring", OUR_SERVER, "0"},
        [EPOLL_LOOP] = {EPOLL_SERVER},
#ifdef GO_PEER
        [GO] = {GO_PEER},
#endif
    };
    if (!commands[server][0])
        return;
    char line[128] = "";
    struct bench_child child = start_on_cpu(0, commands[server]);
    bench_require(fgets(line, sizeof line, child.output) && strchr(line, ' '),
                  "the server listens");
    if (server == OURS_WITH_WAIT_PROFILE)
        kill(child.id, SIGUSR1);
    double before = cpu_microseconds(child.id);
    double requests = run_wrk(strrchr(line, ' '), &figures[P99_MILLISECONDS]);
    figures[CPU_MICROSECONDS] = (cpu_microseconds(child.id) - before) / requests;
    figures[PEAK_MEBIBYTES] = bench_peak_bytes(child.id) / (1 << 20);
    kill(child.id, SIGTERM);
    bench_finish(child);
}

double http_figure(enum server server, enum figure figure)
{
    static double figures[TURNS][SERVERS][FIGURES];
    static int measured, asked[SERVERS][FIGURES];
    static long connections;
    if (connections != bench_parameter()) {
        struct rlimit files;
        getrlimit(RLIMIT_NOFILE, &files);
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
        connections = bench_parameter();
        measured = 0;
        memset(asked, 0, sizeof asked);
    }
    int turn = asked[server][figure]++ % TURNS;
    for (; measured <= turn; measured++)
        for (int i = 0; i < SERVERS; i++) /* none always goes first */
            measure((enum server)((measured + i) % SERVERS),
                    figures[measured][(measured + i) % SERVERS]);
    return figures[turn][server][figure];
}

double http_cpu_once(enum server server)
{
    double figures[FIGURES] = {0};
    measure(server, figures);
    return figures[CPU_MICROSECONDS];
}
