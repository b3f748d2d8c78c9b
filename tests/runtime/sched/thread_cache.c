#include "runtime/sched/thread_cache.h"

#include "support/child.h"

#include <stddef.h>
#include <unistd.h>

enum {
    BLOCKS = 256
};

struct block {
    struct block *next;
};

static _Thread_local struct cache {
    pid_t owner;
    size_t used;
    struct block *freed, blocks[BLOCKS];
} cache;

static struct cache *own_cache(void)
{
    pid_t thread = gettid();
    if (!cache.owner)
        cache.owner = thread;
    REQUIRE(cache.owner == thread);
    return &cache;
}

void *cache_allocate(void)
{
    struct cache *own = own_cache();
    struct block *block = own->freed;
    if (!block) {
        REQUIRE(own->used < BLOCKS);
        return &own->blocks[own->used++];
    }
    own->freed = block->next;
    return block;
}

void cache_free(void *memory)
{
    struct cache *own = own_cache();
    struct block *block = memory;
    REQUIRE(own->blocks <= block && block < own->blocks + BLOCKS);
    block->next = own->freed;
    own->freed = block;
}
