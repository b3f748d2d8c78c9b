clf_add_bench(memory SOURCES main.c LIBRARIES clearfiber_shared)
