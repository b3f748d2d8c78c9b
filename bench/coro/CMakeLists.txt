function(add_side side)
    add_library(side_${side} OBJECT workloads.c)
    target_compile_definitions(side_${side} PRIVATE SIDE=${side} ${ARGN})
    target_link_libraries(side_${side} PRIVATE bench_harness clearfiber)
    set(sides ${sides} $<TARGET_OBJECTS:side_${side}> PARENT_SCOPE)
endfunction()
add_side(ours)
add_side(own_fp PING_PONG_ONLY SIDE_FLAGS=CLF_CORO_OWN_FP)
add_side(out_of_line PING_PONG_ONLY CLF_NO_INLINE_SWITCH)
add_side(boost SIDE_IS_BOOST)

clf_add_bench(coro SOURCES main.c ${sides} LIBRARIES clearfiber Boost::context)
target_compile_definitions(bench_coro PRIVATE TITLE="static library")

clf_add_bench(coro_shared SOURCES main.c ${sides} LIBRARIES clearfiber_shared Boost::context)
target_compile_definitions(bench_coro_shared PRIVATE TITLE="shared library")

# With a C++ runtime in the process, each switch also looks at the exception state.
clf_add_bench(coro_cxx SOURCES main.c lifecycle.cpp ${sides} LIBRARIES clearfiber Boost::context)
target_compile_definitions(bench_coro_cxx PRIVATE TITLE="C++ program" WITH_LIFECYCLE)
