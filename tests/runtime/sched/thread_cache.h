/* A small thread-caching allocator, in a file of its own so that only LTO can inline it. */
#ifndef CLF_TEST_THREAD_CACHE_H
#define CLF_TEST_THREAD_CACHE_H

/* Both fail the test if they find themselves with another thread's cache. */
void *cache_allocate(void);
void cache_free(void *memory);

#endif
