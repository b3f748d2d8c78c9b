/* libpq, whose calls wait for an advisory lock. */
#include "client.h"

#include <ftw.h>
#include <libpq-fe.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Not under the build directory, which the user nobody may be unable to reach. */
static char directory[] = "/tmp/clearfiber-postgres-XXXXXX";
static bool has_directory;
static PGconn *control;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void remove_postgres_files(void)
{
    REQUIRE(!has_directory || nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static void create_cluster(void)
{
    const char *program = POSTGRES_PROGRAMS "/initdb";
    REQUIRE((has_directory = mkdtemp(directory) != NULL));
    struct server initdb = {.socket = -1};
    server_start(&initdb,
                 (const char *[]){program, "--no-sync", "--no-locale", "--auth=trust",
                                  "--username=test", "--pgdata=data", NULL},
                 -1, directory);
    REQUIRE(server_stop(&initdb, 0) == 0);
}

static PGconn *try_connecting(const struct server *server)
{
    char settings[160];
    snprintf(settings, sizeof settings,
             "hostaddr=127.0.0.1 port=%d user=test dbname=postgres sslmode=disable "
             "gssencmode=disable",
             server->port);
    PGconn *connection = PQconnectdb(settings);
    if (PQstatus(connection) == CONNECTION_OK)
        return connection;
    PQfinish(connection);
    return NULL;
}

static long ask(const char *query)
{
    PGresult *result = PQexec(control, query);
    REQUIRE(PQresultStatus(result) == PGRES_TUPLES_OK);
    long number = strtol(PQgetvalue(result, 0, 0), NULL, 10);
    PQclear(result);
    return number;
}

static struct server start_server(void)
{
    const char *program = POSTGRES_PROGRAMS "/postgres";
    if (!has_directory)
        create_cluster();
    struct server server = server_reserve();
    server_start(&server,
                 (const char *[]){program, "-D", "data", "-F", "-h", "127.0.0.1", "-p",
                                  server.port_text, "-k", "", "-N", "100", "--autovacuum=off",
                                  "--log_min_messages=panic", NULL},
                 -1, directory);
    while (!(control = try_connecting(&server)))
        server_await(&server);
    ask("SELECT pg_advisory_lock(1)");
    return server;
}

static void ignore_notice(void *unused, const char *text)
{
    (void)unused, (void)text;
}

static void *connect_to(const struct server *server)
{
    PGconn *connection = try_connecting(server);
    REQUIRE(connection);
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    return connection;
}

static const char *call(void *connection)
{
    PGresult *result = PQexec(connection, "SELECT 'open', pg_advisory_lock_shared(1)");
    bool has_rows = PQresultStatus(result) == PGRES_TUPLES_OK;
    REQUIRE(!has_rows || strcmp(PQgetvalue(result, 0, 0), "open") == 0);
    PQclear(result);
    return has_rows ? NULL : PQerrorMessage(connection);
}

static void disconnect(void *connection)
{
    PQfinish(connection);
}

static void await_calls(int count)
{
    while (ask("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted") < count)
        usleep(2000);
}

static void answer(int count)
{
    (void)count;
    ask("SELECT pg_advisory_unlock(1)");
}

static void drop_control(void)
{
    PQfinish(control);
}

/* The control connection is the hundredth. */
const struct client postgres_client = {
    "libpq",
    99,
    SIGQUIT,
    start_server,
    connect_to,
    call,
    disconnect,
    await_calls,
    answer,
    drop_control,
    .if_killed = "server closed the connection unexpectedly",
    .if_cancelled = "Operation canceled",
    .if_late = "timed out",
};
