/* The buffers that records are read into. A record stays in its block until it is delivered, and
 * only one that straddles two blocks is copied. */
#ifndef CLF_INPUT_PERF_CONTAINER_BLOCKS_H
#define CLF_INPUT_PERF_CONTAINER_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLF_PERF_BLOCK_SIZE ((size_t)256 << 10)

struct clf_perf_block {
    struct clf_perf_block *next_spare;
    size_t references; /* one while it is being filled, and one for each record held back in it */
    uint64_t offset;   /* of `bytes`; if inflated, of the compressed record that began to fill it */
    bool is_inflated;
    uint8_t bytes[CLF_PERF_BLOCK_SIZE];
};

/* A zeroed pool is empty. */
struct clf_perf_block_pool {
    struct clf_perf_block *spare;
    size_t in_use;
};

/* Returns a block that has one reference. */
struct clf_perf_block *clf_perf_block_take(struct clf_perf_block_pool *pool);

/* Drops one reference. `block` may be NULL. */
static inline void clf_perf_block_release(struct clf_perf_block_pool *pool,
                                          struct clf_perf_block *block)
{
    if (!block || --block->references > 0)
        return;
    block->next_spare = pool->spare;
    pool->spare = block;
    pool->in_use--;
}

/* Every block must have been released. */
void clf_perf_block_pool_deinit(struct clf_perf_block_pool *pool);

#endif
