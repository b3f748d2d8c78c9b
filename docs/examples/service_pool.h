/* For service.c: a pool of hiredis connections. It is a channel that holds the idle ones, with NULL
 * for each that has yet to be made. */
#ifndef EXAMPLE_SERVICE_POOL_H
#define EXAMPLE_SERVICE_POOL_H

#include <clearfiber.h>
#include <clearfiber/intercept.h>

#include <hiredis/hiredis.h>

struct pool {
    const char *host;
    int port;
    clf_channel *idle;
};

static inline int pool_open(struct pool *pool, size_t size)
{
    redisContext *none = NULL;
    int error = clf_channel_create(&pool->idle, sizeof(redisContext *), size);
    for (size_t i = 0; !error && i < size; i++)
        error = clf_channel_send(pool->idle, &none, CLF_NO_WAIT);
    return error;
}

static inline void pool_close(struct pool *pool)
{
    for (redisContext *redis; clf_channel_receive(pool->idle, &redis, CLF_NO_WAIT) == 0;)
        redisFree(redis);
    clf_channel_destroy(pool->idle);
}

static inline int pool_connect(const struct pool *pool, redisContext **redis, clf_deadline deadline)
{
    int fd = clf_dial(pool->host, pool->port, deadline);
    if (fd < 0)
        return fd;
    if ((*redis = redisConnectFd(fd)))
        return 0;
    clf_close(fd);
    return -ENOMEM;
}

static inline int increment(redisContext *redis, const char *key, size_t length, long long *count,
                            clf_deadline deadline)
{
    clf_intercept_begin();
    int error = clf_intercept_deadline(deadline);
    redisReply *reply = error ? NULL : redisCommand(redis, "INCR %b", key, length);
    if (!error && !reply)
        error = redis->err == REDIS_ERR_IO && errno ? -errno : -ECONNRESET;
    clf_intercept_end();
    if (!reply)
        return error;
    *count = reply->integer;
    error = reply->type == REDIS_REPLY_INTEGER ? 0 : -EINVAL;
    freeReplyObject(reply);
    return error;
}

/* One deadline covers the wait for a connection, making one, and the command. The caller must be
 * shielded, since a cancelled fiber could not put the connection back. */
static inline int pool_increment(struct pool *pool, const char *key, size_t length,
                                 long long *count, clf_deadline deadline)
{
    redisContext *redis;
    int error = clf_channel_receive(pool->idle, &redis, deadline);
    if (error)
        return error;
    if (redis || (error = pool_connect(pool, &redis, deadline)) == 0)
        error = increment(redis, key, length, count, deadline);
    if (redis && redis->err) { /* its answer may still come, and would go to the next request */
        redisFree(redis);
        redis = NULL;
    }
    clf_channel_send(pool->idle, &redis, CLF_FOREVER);
    return error;
}

#endif
