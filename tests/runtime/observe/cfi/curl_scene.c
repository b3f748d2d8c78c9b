/* A fiber that is parked deep in libcurl, waiting for a server that never answers.
 * Usage: curl_scene PROFILE. It writes a wait profile, prints its own dump and then "ready", and
 * stays as it is until its input ends. */
#include "runtime/sched/fibers.h"

#include <clearfiber/intercept.h>

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static __attribute__((noinline)) CURLcode fetch_page(int port)
{
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/", port);
    CURL *curl = curl_easy_init();
    REQUIRE(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    clf_intercept_begin();
    CURLcode result = curl_easy_perform(curl);
    clf_intercept_end();
    curl_easy_cleanup(curl);
    return result;
}

static void *handle_request(void *port)
{
    REQUIRE(fetch_page(*(int *)port) == CURLE_GOT_NOTHING);
    return NULL;
}

static void *direct(void *profile)
{
    char buffer[512], *line;
    clf_reader reader;
    int listener = clf_listen("127.0.0.1", 0, 0, CLF_FOREVER), port = clf_local_port(listener);
    REQUIRE(clf_wait_profile_start(profile, NULL) == 0);
    clf_fiber *client = spawn(handle_request, &port);
    int fd = clf_accept(listener, NULL, NULL, CLF_FOREVER);
    clf_reader_init(&reader, fd, buffer, sizeof buffer);
    do
        REQUIRE(clf_reader_read_line(&reader, sizeof buffer, &line, NULL, CLF_FOREVER) > 0);
    while (*line);
    while (!clf_wait_reason(client) || strcmp(clf_wait_reason(client), "poll") != 0)
        clf_yield();

    /* From here this fiber holds the one worker, so libcurl cannot go on. */
    REQUIRE(clf_wait_profile_stop() == 0 && clf_dump(STDOUT_FILENO) == 0);
    REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0 && getchar() == EOF);
    REQUIRE(clf_close(fd) == 0 && clf_close(listener) == 0);
    return join(client);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, getppid()); /* for Yama: the debuggers are our siblings */
    REQUIRE(argc == 2 && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    run_on(1, direct, argv[1]);
    curl_global_cleanup();
    return 0;
}
