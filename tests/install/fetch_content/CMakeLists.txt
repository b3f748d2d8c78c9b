cmake_minimum_required(VERSION 3.21)
project(app C)

include(FetchContent)
FetchContent_Declare(clearfiber GIT_REPOSITORY "${CLEARFIBER_URL}" GIT_TAG "${CLEARFIBER_TAG}")
FetchContent_MakeAvailable(clearfiber)

add_executable(app ../app.c)
target_link_libraries(app PRIVATE clearfiber::clearfiber)
