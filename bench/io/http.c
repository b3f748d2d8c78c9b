/* Loads each server with wrk over loopback: the server on one CPU, and wrk on another. */
#include "workloads.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    TURNS = HTTP_TURNS + 1 /* with the one that warms up */
};

/* A server, and the wrk that loads it. */
struct load {
    struct bench_child server, wrk;
    char url[64];
    double cpu_at_start;
};

static bool is_crowd(void)
{
    return bench_parameter() > 1000;
}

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

/* Waits for wrk to end, and returns how many requests were answered. */
static double await_wrk(const struct load *load, double *p99_milliseconds)
{
    char line[256], *unit;
    double requests = 0;
    while (fgets(line, sizeof line, load->wrk.output)) {
        bench_require(!strstr(line, "Socket errors") && !strstr(line, "Non-2xx"), line);
        if (strstr(line, " requests in "))
            requests = strtod(line, NULL);
        if (strncmp(line, "     99%", 8) == 0) {
            *p99_milliseconds = strtod(line + 8, &unit);
            *p99_milliseconds *= *unit == 'u' ? 1e-3 : *unit == 'm' ? 1 : 1e3;
        }
    }
    bench_require(bench_finish(load->wrk) == 0 && requests > 0, "wrk gets answers");
    return requests;
}

static struct bench_child start_wrk(const char *url, int seconds)
{
    char connections[32], duration[32];
    snprintf(connections, sizeof connections, "-c%ld", bench_parameter());
    snprintf(duration, sizeof duration, "-d%ds", seconds);
    return start_on_cpu(1, (const char *[]){WRK, "-t1", connections, duration, "--timeout=30s",
                                            "--latency", url, NULL});
}

/* Returns a server that is not loaded yet. */
static struct load start_server(enum server server)
{
    static const char *const commands[][6] = {
        [OURS] = {"env", "CLEARFIBER_IO=", OUR_SERVER, "0"},
        [EPOLL_LOOP] = {EPOLL_SERVER},
#ifdef GO_PEER
        [GO] = {GO_PEER},
#endif
        [OURS_ON_EPOLL] = {"env", "CLEARFIBER_IO=epoll", OUR_SERVER, "0"},
        [OURS_WITH_WAIT_PROFILE] = {"env", "CLEARFIBER_IO=", "WAITS=/dev/null", OUR_SERVER, "0"},
        [OURS_WITH_FLIGHT_RECORDER] = {"env", "CLEARFIBER_IO=", "CLEARFIBER_FLIGHT=1", OUR_SERVER,
                                       "0"},
    };
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    char line[128] = "";
    struct load load = {.server = start_on_cpu(0, commands[server])};
    bench_require(fgets(line, sizeof line, load.server.output) && strchr(line, ' '),
                  "the server listens");
    if (server == OURS_WITH_WAIT_PROFILE)
        kill(load.server.id, SIGUSR1);
    snprintf(load.url, sizeof load.url, "http://127.0.0.1:%ld/",
             strtol(strrchr(line, ' '), NULL, 10));
    return load;
}

static void start_load(struct load *load, int seconds)
{
    load->cpu_at_start = cpu_microseconds(load->server.id);
    load->wrk = start_wrk(load->url, seconds);
}

/* Long enough to fill a flight recorder's ring, whose pages are faulted in only once. */
static void warm_up(struct load *load)
{
    start_load(load, 1);
    await_wrk(load, &(double){0});
}

static void stop_server(const struct load *load)
{
    kill(load->server.id, SIGTERM);
    bench_finish(load->server);
}

static void measure_alone(enum server server, double figures[FIGURES])
{
    int seconds = is_crowd() ? 4 : 1; /* connecting takes a while */
    struct load load = start_server(server);
    start_load(&load, seconds);
    usleep((useconds_t)seconds * 900000); /* the tables may be freed as the connections close */
    double page_tables = bench_status_bytes(load.server.id, "VmPTE:");
    await_wrk(&load, &figures[P99_MILLISECONDS]);
    double resident = bench_peak_bytes(load.server.id);
    figures[RESIDENT_MEBIBYTES] = resident / (1 << 20);
    figures[MEBIBYTES_WITH_PAGE_TABLES] = (resident + page_tables) / (1 << 20);
    stop_server(&load);
}

double http_figure(enum server server, enum figure figure)
{
    static struct {
        double figures[TURNS][FIGURES];
        int measured, asked[FIGURES];
        long connections;
    } servers[GO + 1], *known;
    known = &servers[server];
    if (known->connections != bench_parameter())
        memset(known, 0, sizeof *known);
    known->connections = bench_parameter();
    int turn = known->asked[figure]++ % TURNS;
    if (turn == known->measured)
        measure_alone(server, known->figures[known->measured++]);
    return known->figures[turn][figure];
}

static void signal_both(const struct load *load, int number)
{
    kill(load->server.id, number);
    kill(load->wrk.id, number);
}

/* A shared machine's speed drifts by more than the servers differ. So they take turns of a fraction
 * of a second, during which the other and its wrk are stopped. */
static void measure_in_alternation(const enum server servers[2], int seconds, bool warms_up,
                                   double cpu[2])
{
    useconds_t slice = is_crowd() ? 250000 : 50000;
    struct load loads[2];
    for (int i = 0; i < 2; i++) {
        loads[i] = start_server(servers[i]);
        if (warms_up)
            warm_up(&loads[i]);
    }
    /* wrk ends by the clock, whether or not it is stopped. */
    double end = bench_now_ns() + seconds * 1e9;
    for (int i = 0; i < 2; i++) {
        start_load(&loads[i], seconds);
        usleep(slice / 10);
        signal_both(&loads[i], SIGSTOP);
    }
    for (int i = 0; bench_now_ns() < end; i = !i) {
        signal_both(&loads[i], SIGCONT);
        usleep(slice);
        signal_both(&loads[i], SIGSTOP);
    }
    for (int i = 0; i < 2; i++) {
        signal_both(&loads[i], SIGCONT);
        double requests = await_wrk(&loads[i], &(double){0});
        cpu[i] = (cpu_microseconds(loads[i].server.id) - loads[i].cpu_at_start) / requests;
        stop_server(&loads[i]);
    }
}

double http_cpu(enum server server, enum server other)
{
    static double cpu[2];
    static bool is_second;
    if (!is_second)
        measure_in_alternation((enum server[]){server, other}, is_crowd() ? 12 : 2, false, cpu);
    double figure = cpu[is_second];
    is_second = !is_second;
    return figure;
}

double http_cpu_percent(enum server server, enum server other)
{
    static bool goes_second; /* every other time, in case the order matters */
    enum server servers[2];
    double cpu[2];
    goes_second = !goes_second;
    servers[goes_second] = server;
    servers[!goes_second] = other;
    measure_in_alternation(servers, 4, true, cpu);
    return 100 * cpu[goes_second] / cpu[!goes_second];
}
