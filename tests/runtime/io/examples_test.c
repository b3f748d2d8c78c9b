/* The programs of docs/examples, run as a user would. */
#include "runtime/io/io.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#define GET "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define HEAD_OF_HELLO "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n"
#define HELLO HEAD_OF_HELLO "\r\nHello, world\n"
#define LAST_HELLO HEAD_OF_HELLO "Connection: close\r\n\r\nHello, world\n"
#define REFUSAL(status) "HTTP/1.1 " status "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
#define SEND(fd, text) EQUAL(clf_write(fd, text, sizeof(text) - 1, CLF_FOREVER), sizeof(text) - 1)

struct program {
    pid_t pid;
    FILE *output;
};

static struct program launch(const char *script, const char *path)
{
    struct ends ends = open_ends(PIPE);
    pid_t pid = fork();
    if (pid == 0) {
        REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(ends.out, STDOUT_FILENO) >= 0);
        execl("/bin/sh", "sh", "-c", script, path, (char *)NULL);
        _exit(127);
    }
    REQUIRE(pid > 0 && close(ends.out) == 0);
    return (struct program){pid, fdopen(ends.in, "r")};
}

static int finish(struct program program)
{
    int status;
    EQUAL(clf_wait_child(program.pid, &status, CLF_FOREVER), 0);
    fclose(program.output);
    return status;
}

static struct program server;
static struct listener address;

static void start_server(const char *script)
{
    static const char greeting[] = "Listening on 127.0.0.1 port ";
    char line[80];
    server = launch(script, HTTP_SERVER);
    REQUIRE(fgets(line, sizeof line, server.output) && strstr(line, greeting) == line);
    uint16_t port = (uint16_t)strtoul(line + strlen(greeting), NULL, 10);
    struct sockaddr_in loopback = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    memcpy(&address.storage, &loopback, address.length = sizeof loopback);
}

#define SERVER "exec \"$0\" 0"

static void stop_server(int number)
{
    EQUAL(kill(server.pid, number), 0);
    EQUAL(finish(server), 0);
}

static void expect(int fd, const char *response)
{
    char text[512] = "";
    REQUIRE(clf_recv(fd, text, strlen(response), MSG_WAITALL, CLF_FOREVER) > 0);
    if (strcmp(text, response) != 0)
        require_failed(text, __FILE__, __LINE__);
}

static void expect_last(int fd, const char *response)
{
    expect(fd, response);
    int end = FD(read_a_byte(RESULT(fd)));
    REQUIRE((end == 0 || end == -ECONNRESET) && clf_close(fd) == 0);
}

THREAD_TEST(the_server_keeps_connections_alive_and_takes_pipelines)
{
    start_server(SERVER);
    int fd = connect_to(address);
    for (size_t i = 0; i < strlen(GET); i++)
        REQUIRE(write(fd, &GET[i], 1) == 1 && clf_sleep(SOON) == 0);
    expect(fd, HELLO);
    for (int i = 0; i < 200; i++)
        SEND(fd, GET);
    for (int i = 0; i < 200; i++)
        expect(fd, HELLO);
    SEND(fd, GET "GET / HTTP/1.1\r\nconnection: Close\r\n\r\n");
    expect_last(fd, HELLO LAST_HELLO);
    SEND(fd = connect_to(address), "GET / HTTP/1.0\r\n\r\n");
    expect_last(fd, LAST_HELLO);
    stop_server(SIGINT);
}

THREAD_TEST(the_server_refuses_bad_requests_and_goes_on)
{
    static char oversized[3000];
    int fd;
    start_server(SERVER);
    memset(oversized, 'a', sizeof oversized);
    SEND(fd = connect_to(address), oversized);
    expect_last(fd, REFUSAL("431 Request Header Fields Too Large"));
    SEND(fd = connect_to(address), "\r\n\r\n");
    expect_last(fd, REFUSAL("501 Not Implemented"));
    SEND(fd = connect_to(address), "POST / HTTP/1.1\r\n\r\n");
    expect_last(fd, REFUSAL("501 Not Implemented"));
    SEND(fd = connect_to(address), "GET / HTTP/1.1\r\nContent-Length: 1\r\n\r\nx");
    expect_last(fd, REFUSAL("501 Not Implemented"));
    SEND(fd = connect_to(address), "GET / HTTP/1.1\r\nA: \0\r\nContent-Length: 1\r\n\r\nx");
    expect_last(fd, REFUSAL("400 Bad Request"));
    SEND(fd = connect_to(address), GET GET GET "GET /");
    EQUAL(clf_close(fd), 0);
    SEND(fd = connect_to(address), GET);
    expect(fd, HELLO);
    stop_server(SIGTERM);
    EQUAL(read_a_byte(RESULT(fd)), 0);
}

THREAD_TEST(the_server_listens_only_on_loopback)
{
    char wanted[40], line[256];
    bool is_listed = false;
    struct sockaddr_in bound;
    start_server(SERVER);
    memcpy(&bound, &address.storage, sizeof bound);
    snprintf(wanted, sizeof wanted, "%08X:%04X 00000000:0000 0A", bound.sin_addr.s_addr,
             ntohs(bound.sin_port));
    FILE *table = fopen("/proc/net/tcp", "r");
    REQUIRE(table);
    while (!is_listed && fgets(line, sizeof line, table))
        is_listed = strstr(line, wanted);
    REQUIRE(fclose(table) == 0 && is_listed);
    stop_server(SIGTERM);
}

THREAD_TEST(the_server_outlasts_a_lack_of_descriptors)
{
    int fds[40];
    start_server("ulimit -n 24; CLEARFIBER_WORKERS=1 " SERVER);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        SEND(fds[i] = connect_to(address), GET);
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        expect(fds[i], HELLO);
        EQUAL(clf_close(fds[i]), 0);
    }
    stop_server(SIGTERM);
}

THREAD_TEST(the_checksummer_prints_what_cksum_does)
{
    static unsigned char data[300000];
    write_pattern(data, sizeof data, 0);
    for (size_t i = 0; i < 150; i++) {
        size_t size = i < 3 ? i << 16 : i * i * 13;
        int fd = open_scratch();
        REQUIRE(write(fd, data + i, size) == (ssize_t)size && close(fd) == 0);
    }
    EQUAL(finish(launch("\"$0\" scratch-* >ours && cksum scratch-* | cmp - ours", CHECKSUM)), 0);
    EQUAL(finish(launch("\"$0\" absent . scratch-* >partial 2>errors; [ $? = 1 ] &&"
                        "cmp partial ours && grep -q absent errors && grep -q directory errors",
                        CHECKSUM)),
          0);
}
