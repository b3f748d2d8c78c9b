clf_add_bench(sampler SOURCES main.c LIBRARIES clearfiber clearfiber_sampler ${CMAKE_DL_LIBS})
target_compile_options(bench_sampler PRIVATE -fno-optimize-sibling-calls)
