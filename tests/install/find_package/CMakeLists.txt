cmake_minimum_required(VERSION 3.17)
project(app C)

find_package(clearfiber 1.1 REQUIRED COMPONENTS sampler context intercept)

add_executable(app ../app.c)
target_link_libraries(app PRIVATE clearfiber::clearfiber)

add_executable(app_shared ../app.c)
target_link_libraries(app_shared PRIVATE clearfiber::shared)

add_executable(sampled ../sampled.c)
target_link_libraries(sampled PRIVATE clearfiber::sampler)

add_executable(mended ../mended.c)
target_link_libraries(mended PRIVATE clearfiber::context)

add_executable(mended_shared ../mended.c)
target_link_libraries(mended_shared PRIVATE clearfiber::context_shared)

add_executable(intercepted ../intercepted.c)
target_link_libraries(intercepted PRIVATE clearfiber::intercept)

add_executable(intercepted_shared ../intercepted.c)
target_link_libraries(intercepted_shared PRIVATE clearfiber::intercept_shared)
