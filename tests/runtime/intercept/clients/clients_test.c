/* Debian's client libraries, unchanged, on one worker. Nothing is answered until every call is
 * waiting, so a call that held the worker would hang its test.
 * usage: test_intercept_clients [few|sampled] */
#include "client.h"
#include "runtime/intercept/intercept.h"

#ifdef HAS_SAMPLER
#include <clearfiber/sampler.h>
#endif

#include <curl/curl.h>
#include <dirent.h>
#include <regex.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    FEW = 12,
    MANY = 1000,
};

static int most_fibers = MANY;

static struct scene {
    const struct client *client;
    struct server server;
    clf_group callers;
    clf_waitgroup connected;
    bool has_deadline;
    const char *expected; /* NULL: the answer */
    int ended;
} scene;

/* Leaves out pipes: none of the libraries has one, and the sampler's libunwind keeps one. */
static int count_descriptors(void)
{
    int count = 0;
    DIR *list = opendir("/proc/self/fd");
    REQUIRE(list);
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(list));)
        count += fstatat(dirfd(list), entry->d_name, &status, 0) == 0 && !S_ISFIFO(status.st_mode);
    closedir(list);
    return count;
}

static void play(clf_fn *fn, const struct client *client)
{
    int before = count_descriptors();
    scene = (struct scene){.client = client};
    assert_int_equal(
        clf_run(run_in_scope, &(struct scoped){fn, NULL}, NULL, &(clf_options){.workers = 1}), 0);
    assert_int_equal(count_descriptors(), before);
}

static bool matches(const char *pattern, const char *text)
{
    regex_t compiled;
    REQUIRE(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    bool is_match = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_match;
}

static void *make_call(void *unused)
{
    clf_intercept_begin();
    void *connection = scene.client->connect(&scene.server);
    clf_waitgroup_done(&scene.connected);
    if (scene.has_deadline)
        REQUIRE(clf_intercept_deadline(clf_after(20 * CLF_MILLISECOND)) == 0);
    const char *error = scene.client->call(connection);
    if (error && scene.expected ? !matches(scene.expected, error) : error != scene.expected)
        require_failed(error ? error : "an error", __FILE__, __LINE__);
    scene.client->disconnect(connection);
    clf_intercept_end();
    scene.ended++;
    return unused;
}

static void spawn_callers(clf_fn *fn, int count)
{
    clf_waitgroup_add(&scene.connected, (size_t)count);
    for (int i = 0; i < count; i++)
        REQUIRE(clf_spawn(NULL, fn, NULL, &(clf_spawn_options){.group = &scene.callers}) == 0);
    REQUIRE(clf_waitgroup_wait(&scene.connected, CLF_FOREVER) == 0);
}

static void hold_calls(int count)
{
    spawn_callers(make_call, count);
    scene.client->await_calls(count);
    REQUIRE(scene.ended == 0);
}

static void join_callers(int count)
{
    REQUIRE(clf_group_wait(&scene.callers, CLF_FOREVER) == 0 && scene.ended == count);
}

static void stop_server(void)
{
    server_stop(&scene.server, scene.client->fatal_signal);
    scene.client->drop_control();
}

static long milliseconds_since(clf_deadline start)
{
    return (clf_after(0).nanoseconds - start.nanoseconds) / CLF_MILLISECOND;
}

static void *overlap(void *unused)
{
    const struct client *client = scene.client;
    int count = client->most_connections < most_fibers ? client->most_connections : most_fibers;
    scene.server = client->start_server();
    clf_deadline start = clf_after(0);
    hold_calls(count);
    long until_held = milliseconds_since(start);
    usleep(100000);
    client->answer(count);
    join_callers(count);
    printf("%s: %d calls all waited after %ld ms, were held for 100, and had ended after %ld\n",
           client->name, count, until_held, milliseconds_since(start));
    stop_server();
    return unused;
}

static void *kill_server(void *unused)
{
    scene.server = scene.client->start_server();
    scene.expected = scene.client->if_killed;
    hold_calls(FEW);
    stop_server();
    join_callers(FEW);
    return unused;
}

static void *cancel_then_time_out(void *unused)
{
    scene.server = scene.client->start_server();
    scene.expected = scene.client->if_cancelled;
    hold_calls(FEW);
    clf_group_cancel(&scene.callers);
    join_callers(FEW);

    scene = (struct scene){scene.client, scene.server, .has_deadline = true,
                           .expected = scene.client->if_late};
    spawn_callers(make_call, FEW);
    join_callers(FEW);
    stop_server();
    return unused;
}

static void calls_overlap(void **client)
{
    play(overlap, *client);
}

static void a_killed_server_gives_the_usual_error(void **client)
{
    play(kill_server, *client);
}

static void a_cancel_or_deadline_fails_the_call(void **client)
{
    play(cancel_then_time_out, *client);
}

static void on_sigpipe(int number)
{
    (void)number;
}

static void *fetch(void *no_signal)
{
    clf_intercept_begin();
    CURL *handle = curl_client.connect(&scene.server);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, (long)no_signal);
    REQUIRE(curl_client.call(handle));
    curl_client.disconnect(handle);
    clf_intercept_end();
    return NULL;
}

/* Two calls overlap, and the first to begin is the first to end. */
static sighandler_t handler_after_overlap(long no_signal)
{
    clf_fiber *fibers[2];
    sighandler_t original = signal(SIGPIPE, on_sigpipe);
    for (int i = 0; i < 2; i++) {
        REQUIRE(clf_spawn(&fibers[i], fetch, (void *)no_signal, NULL) == 0);
        curl_client.await_calls(1);
    }
    for (int i = 0; i < 2; i++)
        REQUIRE(clf_cancel(fibers[i]) == 0 && clf_join(fibers[i], NULL, CLF_FOREVER) == 0);
    return signal(SIGPIPE, original);
}

static void *overlap_handlers(void *unused)
{
    scene.server = curl_client.start_server();
    REQUIRE(handler_after_overlap(1) == on_sigpipe);
    REQUIRE(handler_after_overlap(0) == SIG_IGN);
    stop_server();
    return unused;
}

TEST(curl_keeps_the_sigpipe_handler_only_with_nosignal)
{
    play(overlap_handlers, &curl_client);
}

static char database_path[] = "/tmp/clearfiber-sqlite-XXXXXX";
static sqlite3 *shared_database;

static sqlite3 *open_database(int busy_milliseconds)
{
    sqlite3 *database;
    REQUIRE(sqlite3_open(database_path, &database) == SQLITE_OK);
    sqlite3_busy_timeout(database, busy_milliseconds);
    return database;
}

static int run_sql(sqlite3 *database, const char *sql)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL);
}

static void *read_database(void *unused)
{
    clf_intercept_begin();
    sqlite3 *database = shared_database ? shared_database : open_database(INT32_MAX);
    clf_waitgroup_done(&scene.connected);
    REQUIRE(run_sql(database, "SELECT * FROM made_meanwhile") == SQLITE_OK);
    REQUIRE(database == shared_database || sqlite3_close(database) == SQLITE_OK);
    clf_intercept_end();
    scene.ended++;
    return unused;
}

/* The readers can succeed only after the writer has committed. */
static void read_behind_writer(sqlite3 *writer, int count)
{
    scene.ended = 0;
    REQUIRE(run_sql(writer, "DROP TABLE IF EXISTS made_meanwhile; BEGIN EXCLUSIVE") == SQLITE_OK);
    clf_deadline start = clf_after(0);
    spawn_callers(read_database, count);
    usleep(100000);
    REQUIRE(scene.ended == 0);
    REQUIRE(run_sql(writer, "CREATE TABLE made_meanwhile(x); COMMIT") == SQLITE_OK);
    join_callers(count);
    printf("SQLite: %d calls were held for 100 ms, and had ended after %ld\n", count,
           milliseconds_since(start));
}

static void *wait_while_busy(void *unused)
{
    REQUIRE(close(mkstemp(database_path)) == 0);
    sqlite3 *writer = open_database(0);
    read_behind_writer(writer, most_fibers);

    /* One fiber sleeps while it holds the connection's recursive mutex. */
    shared_database = open_database(INT32_MAX);
    read_behind_writer(writer, FEW);

    /* Sleeps finish, so SQLite gives up by its own timeout. */
    REQUIRE(run_sql(writer, "BEGIN EXCLUSIVE") == SQLITE_OK);
    sqlite3_busy_timeout(shared_database, 20);
    REQUIRE(clf_intercept_deadline(CLF_NO_WAIT) == 0 && clf_cancel(clf_self()) == 0);
    REQUIRE(run_sql(shared_database, "SELECT * FROM made_meanwhile") == SQLITE_BUSY);
    REQUIRE(run_sql(writer, "INSERT INTO made_meanwhile VALUES (1); COMMIT") == SQLITE_OK);
    REQUIRE(sqlite3_close(shared_database) == SQLITE_OK && sqlite3_close(writer) == SQLITE_OK);
    REQUIRE(unlink(database_path) == 0);
    return unused;
}

TEST(sqlite_waits_out_its_busy_timeout)
{
    play(wait_while_busy, NULL);
}

#define WITH(client, test)                                                   \
    {                                                                        \
#client ": " #test, test, NULL, NULL, (void *)(uintptr_t) & (client) \
    }
#define EVERY_SCENE(client)                                                           \
    WITH(client, calls_overlap), WITH(client, a_killed_server_gives_the_usual_error), \
        WITH(client, a_cancel_or_deadline_fails_the_call)

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    signal(SIGPIPE, SIG_IGN);
    if (strncmp(mode, "serve-", 6) == 0)
        return serve(strcmp(mode, "serve-tls") == 0);
    if (*mode)
        most_fibers = 2 * FEW;
    REQUIRE(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
#ifdef HAS_SAMPLER
    if (strcmp(mode, "sampled") == 0)
        REQUIRE(clf_sampler_start("clients.pb.gz", &(clf_sampler_options){.frequency = 1000}) == 0);
#endif
    const struct CMUnitTest tests[] = {
        EVERY_SCENE(redis_client),
        EVERY_SCENE(curl_client),
        EVERY_SCENE(tls_client),
        cmocka_unit_test(curl_keeps_the_sigpipe_handler_only_with_nosignal),
        cmocka_unit_test(sqlite_waits_out_its_busy_timeout),
        EVERY_SCENE(postgres_client),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
#ifdef HAS_SAMPLER
    REQUIRE(strcmp(mode, "sampled") != 0 || clf_sampler_stop() == 0);
#endif
    remove_postgres_files();
    curl_global_cleanup();
    return failures;
}
