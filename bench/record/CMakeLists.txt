add_executable(recorded_program program.cpp)
set_target_properties(recorded_program PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(recorded_program PRIVATE ${CLF_FRAME_POINTER_FLAGS})
add_dependencies(recorded_program clearfiber_cli)

# ci/bench runs whatever is called bin/bench_*.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/bin/bench_record
     CONTENT "#!/bin/sh
exec '${CMAKE_CURRENT_SOURCE_DIR}/compare.py' '$<TARGET_FILE:clearfiber_cli>' \\
    '$<TARGET_FILE:recorded_program>' \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
