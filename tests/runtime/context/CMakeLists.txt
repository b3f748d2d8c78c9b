if(NOT TARGET clearfiber_context)
    return()
endif()
set(expect ${PROJECT_SOURCE_DIR}/tests/tools/expect.sh)
set(library $<TARGET_FILE:clearfiber_context_shared>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${CLF_FRAME_POINTER_FLAGS};-fexceptions>")

function(add_context_test name)
    clf_register_test(context_${name} LABELS unit context COMMAND ${ARGN})
endfunction()

clf_add_test(context_switch LABELS unit context LIBRARIES clearfiber_context clearfiber_internals m
    SOURCES switch_test.c ${PROJECT_SOURCE_DIR}/tests/stacks/proof/${CLF_ARCH}/patterns.S)

add_library(context_scenes OBJECT scenes.c)
set_target_properties(context_scenes PROPERTIES POSITION_INDEPENDENT_CODE ON)

# add_both_ways(NAME SOURCE ORIGINAL STATIC_ORIGINAL): the program as it is, and linked with ours
# ahead of the original in each way.
function(add_both_ways name source original static_original)
    add_library(context_${name}_objects OBJECT ${source})
    add_custom_target(context_${name}_ways)
    foreach(way plain shared static shadowed)
        add_executable(context_${name}_${way})
        add_dependencies(context_${name}_ways context_${name}_${way})
        target_link_libraries(context_${name}_${way}
            PRIVATE context_${name}_objects context_scenes Threads::Threads m)
    endforeach()
    target_link_libraries(context_${name}_plain PRIVATE ${original})
    target_link_libraries(context_${name}_shared PRIVATE clearfiber_context_shared ${original})
    target_link_libraries(context_${name}_static PRIVATE clearfiber_context ${static_original})
    target_link_libraries(context_${name}_shadowed PRIVATE context_shadow_stack clearfiber_context
        -Wl,--wrap=clf__has_shadow_stack,--no-as-needed ${original})
    add_context_test(${name} ${CMAKE_CURRENT_SOURCE_DIR}/both_ways.sh ${library}
        $<TARGET_FILE:context_${name}_plain> $<TARGET_FILE:context_${name}_shadowed>
        $<TARGET_FILE:context_${name}_shared> $<TARGET_FILE:context_${name}_static>)
endfunction()
add_library(context_shadow_stack OBJECT shadow_stack.c)
target_compile_options(context_shadow_stack PRIVATE -fno-lto)

add_both_ways(ucontext ucontext_scenes.c "" "")

# Where BTI is enforced, that must wait for the program's own constructors.
function(add_fixture_library name)
    add_library(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES LINK_LIBRARIES "" INTERFACE_LINK_LIBRARIES "")
endfunction()

add_fixture_library(context_interposer MODULE interposer.c)
add_context_test(behind_an_interposer ${expect} says "^== whose interposed stack: original "
    env LD_PRELOAD=${library}:$<TARGET_FILE:context_interposer>
    $<TARGET_FILE:context_ucontext_plain>)

add_fixture_library(context_old SHARED old_fcontext.c)
add_executable(context_old_host old_host.c)
target_link_libraries(context_old_host PRIVATE context_old)
add_context_test(old_fcontext_linked ${expect} says "^42 42 $"
    env LD_PRELOAD=${library} $<TARGET_FILE:context_old_host>)

# `ci/test newest-boost` sets these to another Boost's.
find_path(CLF_BOOST_INCLUDE boost/context/fiber.hpp)
find_library(CLF_BOOST_CONTEXT libboost_context.so)
find_library(CLF_BOOST_FIBER libboost_fiber.so)
if(NOT CLF_BOOST_INCLUDE OR NOT CLF_BOOST_CONTEXT)
    add_context_test(boost sh -c "echo 'skipped: Boost.Context is not installed' && exit 77")
    return()
endif()
if(NOT CMAKE_CROSSCOMPILING) # if named, the sysroot's headers would precede the compiler's own
    include_directories(SYSTEM ${CLF_BOOST_INCLUDE})
endif()
string(REGEX REPLACE "so$" a static_boost ${CLF_BOOST_CONTEXT})
if(NOT EXISTS ${static_boost})
    set(static_boost ${CLF_BOOST_CONTEXT})
endif()
add_both_ways(boost boost_scenes.cc ${CLF_BOOST_CONTEXT} ${static_boost})
add_custom_target(context_boost_programs)
add_dependencies(context_boost_programs context_boost_ways)

if(CLF_BOOST_FIBER)
    set(boost_fiber ${CLF_BOOST_FIBER} ${CLF_BOOST_CONTEXT})
    add_both_ways(boost_fiber fiber_scenes.cc "${boost_fiber}" "${boost_fiber}")
    add_dependencies(context_boost_programs context_boost_fiber_ways)
elseif(NOT CMAKE_CROSSCOMPILING) # the guest has no Boost.Fiber
    add_context_test(boost_fiber sh -c "echo 'skipped: Boost.Fiber is not installed' && exit 77")
endif()

add_fixture_library(context_modern MODULE modern_plugin.c)
target_link_libraries(context_modern PRIVATE context_scenes ${CLF_BOOST_CONTEXT} m)
add_executable(context_plugin_host plugin_host.c)
target_link_libraries(context_plugin_host PRIVATE ${CMAKE_DL_LIBS})
set(modern $<TARGET_FILE:context_modern> use_modern_fcontext)
set(old $<TARGET_FILE:context_old> use_old_fcontext)
add_context_test(old_and_modern_plugins ${expect} says
    "^(stack: terminated 42 42 still loaded ){2}$"
    env LD_PRELOAD=${library} $<TARGET_FILE:context_plugin_host> ${modern} ${old} ${modern} ${old})
