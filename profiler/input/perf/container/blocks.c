#include "input/perf/container/blocks.h"

#include "base/memory.h"

#include <stdlib.h>

struct clf_perf_block *clf_perf_block_take(struct clf_perf_block_pool *pool)
{
    struct clf_perf_block *block = pool->spare;
    if (block)
        pool->spare = block->next_spare;
    else
        block = clf_resize(NULL, 1, sizeof *block);
    block->references = 1;
    pool->in_use++;
    return block;
}

void clf_perf_block_pool_deinit(struct clf_perf_block_pool *pool)
{
    for (struct clf_perf_block *block = pool->spare, *next; block; block = next) {
        next = block->next_spare;
        free(block);
    }
}
