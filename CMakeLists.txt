cmake_minimum_required(VERSION 3.18)
project(tally VERSION 0.1.0 LANGUAGES C DESCRIPTION "CPU performance counters for Linux")

option(TALLY_TESTS "Build the tests (needs cmocka and jansson)" OFF)
option(TALLY_BENCH "Build the benchmarks (needs PAPI)" OFF)
option(TALLY_WERROR "Treat warnings as errors" OFF)
set(TALLY_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# -fno-math-errno makes sqrt an instruction, so that nothing loads libm.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes
  -Wmissing-prototypes -Wcast-qual -Wvla -Wundef -fno-math-errno)
add_compile_definitions(_GNU_SOURCE)
if(TALLY_WERROR)
  add_compile_options(-Werror)
endif()
if(TALLY_SANITIZE)
  add_compile_options(-fsanitize=${TALLY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TALLY_SANITIZE})
endif()

find_package(Threads REQUIRED)

add_subdirectory(src)
add_subdirectory(cli)
include(cmake/install.cmake)
if(TALLY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TALLY_BENCH)
  add_subdirectory(bench)
endif()
