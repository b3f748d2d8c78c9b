find_library(CLF_BOOST_CONTEXT libboost_context.so REQUIRED)
clf_add_bench(context SOURCES main.c LIBRARIES ${CMAKE_DL_LIBS} m)
target_compile_definitions(bench_context PRIVATE BOOST_LIBRARY="${CLF_BOOST_CONTEXT}"
                           OUR_LIBRARY="$<TARGET_FILE:clearfiber_context_shared>")
add_dependencies(bench_context clearfiber_context_shared)
