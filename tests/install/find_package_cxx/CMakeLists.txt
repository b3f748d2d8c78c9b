cmake_minimum_required(VERSION 3.17)
project(app CXX)

find_package(clearfiber 1.1 REQUIRED COMPONENTS sampler)
set_source_files_properties(../app.c ../sampled.c PROPERTIES LANGUAGE CXX)

add_executable(app ../app.c)
target_link_libraries(app PRIVATE clearfiber::clearfiber)

add_executable(app_shared ../app.c)
target_link_libraries(app_shared PRIVATE clearfiber::shared)

add_executable(app_hpp ../app.cc)
target_compile_features(app_hpp PRIVATE cxx_std_17)
target_link_libraries(app_hpp PRIVATE clearfiber::shared)
add_custom_command(TARGET app_hpp POST_BUILD COMMAND app_hpp)

add_executable(sampled ../sampled.c)
target_link_libraries(sampled PRIVATE clearfiber::sampler)

foreach(request 0.9 1.99 2.0 "1.0;COMPONENTS;absent")
    find_package(clearfiber ${request} QUIET)
    if(clearfiber_FOUND)
        message(FATAL_ERROR "the package claims to satisfy: ${request}")
    endif()
endforeach()
