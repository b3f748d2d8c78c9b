# The program to dump, built two ways that have nothing in common.
add_executable(dump_subject scenes.c)
target_link_libraries(dump_subject PRIVATE clearfiber)

# Not through the library's target, whose flags would bring the frame pointers back.
add_executable(dump_subject_bare scenes.c)
target_link_libraries(dump_subject_bare PRIVATE $<TARGET_FILE:clearfiber_shared> Threads::Threads)
add_dependencies(dump_subject_bare clearfiber_shared)
target_include_directories(dump_subject_bare PRIVATE
    $<TARGET_PROPERTY:clearfiber_shared,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(dump_subject_bare PRIVATE -fomit-frame-pointer)
target_link_options(dump_subject_bare PRIVATE -no-pie
    LINKER:-rpath,$<TARGET_FILE_DIR:clearfiber_shared>)
set_target_properties(dump_subject_bare PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(dump_subject_cxx spawning.cc)
target_link_libraries(dump_subject_cxx PRIVATE clearfiber)
target_compile_options(dump_subject_cxx PRIVATE -g)

set_target_properties(dump_subject dump_subject_bare dump_subject_cxx PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${FIXTURE_DIRECTORY})

add_executable(test_profiler_dump core_test.c damage.c live_test.c main.c self_test.c subject.c)
target_link_libraries(test_profiler_dump PRIVATE check_test_support clearfiber_profiler)
add_dependencies(test_profiler_dump dump_subject dump_subject_bare dump_subject_cxx)
foreach(group live self core gcore)
    clf_register_test(profiler_dump_${group} COMMAND test_profiler_dump ${group} LABELS dump)
endforeach()
