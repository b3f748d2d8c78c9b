/* hiredis, whose calls pop from an empty list. */
#include "client.h"

#include <hiredis/hiredis.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static redisContext *control;

static void *connect_to(const struct server *server)
{
    redisContext *context = redisConnect("127.0.0.1", server->port);
    REQUIRE(context && !context->err);
    return context;
}

static struct server start_server(void)
{
    struct server server = server_start_redis();
    control = connect_to(&server);
    return server;
}

static const char *call(void *connection)
{
    redisContext *context = connection;
    redisReply *reply = redisCommand(context, "BLPOP gate 0");
    if (!reply)
        return context->errstr;
    REQUIRE(reply->elements == 2 && strcmp(reply->element[1]->str, "open") == 0);
    freeReplyObject(reply);
    return NULL;
}

static void disconnect(void *connection)
{
    redisFree(connection);
}

static void await_calls(int count)
{
    const char field[] = "blocked_clients:";
    for (long held = 0; held < count; usleep(2000)) {
        redisReply *reply = redisCommand(control, "INFO clients");
        const char *line = reply ? strstr(reply->str, field) : NULL;
        REQUIRE(line);
        held = strtol(line + strlen(field), NULL, 10);
        freeReplyObject(reply);
    }
}

static void answer(int count)
{
    freeReplyObject(redisCommand(
        control, "EVAL %s 1 gate %d",
        "for i = 1, tonumber(ARGV[1]) do redis.call('RPUSH', KEYS[1], 'open') end", count));
}

static void drop_control(void)
{
    redisFree(control);
}

const struct client redis_client = {
    "hiredis",
    1000,
    SIGKILL,
    start_server,
    connect_to,
    call,
    disconnect,
    await_calls,
    answer,
    drop_control,
    .if_killed = "Server closed the connection|reset by peer",
    .if_cancelled = "Operation canceled",
    .if_late = "timed out|[Tt]imeout",
};
