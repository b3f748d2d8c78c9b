if(NOT TARGET clearfiber_sampler)
    clf_register_test(sampler COMMAND sh -c "echo 'the sampler was not built'; exit 77" LABELS sampler)
    return()
endif()

# The same code under two names, to be loaded by turns at one address.
foreach(name first second)
    add_library(sampler_${name} MODULE plugin.c)
    target_compile_definitions(sampler_${name} PRIVATE WORK=${name}_work)
    set_target_properties(sampler_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FIXTURE_DIRECTORY})
endforeach()

# It is not linked with the sampler, which is preloaded or opened.
add_executable(sampler_subject subject.c subject_api.c subject_exceptions.cc subject_fibers.c
    subject_stress.c)
target_link_libraries(sampler_subject PRIVATE clearfiber ${CMAKE_DL_LIBS})
target_include_directories(sampler_subject PRIVATE
    $<TARGET_PROPERTY:clearfiber_sampler,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(sampler_subject PRIVATE -fno-optimize-sibling-calls)
set_target_properties(sampler_subject PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${FIXTURE_DIRECTORY} BUILD_RPATH ${FIXTURE_DIRECTORY})

clf_add_test(sampler SOURCES sampler_test.c LIBRARIES check_test_support m LABELS sampler)
target_compile_definitions(test_sampler PRIVATE SAMPLER="$<TARGET_FILE:clearfiber_sampler>")
add_dependencies(test_sampler clearfiber_sampler sampler_subject sampler_first sampler_second)
