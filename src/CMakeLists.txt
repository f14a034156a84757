set(folders base kernel machine event count metric)
list(TRANSFORM folders APPEND /*.c OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})

include(${PROJECT_SOURCE_DIR}/cmake/metrics.cmake)
embed_metrics(${CMAKE_CURRENT_BINARY_DIR}/built_in_metrics.c)

add_library(tally_objects OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/built_in_metrics.c)
target_include_directories(tally_objects PRIVATE . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tally_objects PRIVATE TL_VERSION="${PROJECT_VERSION}")
set_target_properties(tally_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(tally_shared SHARED $<TARGET_OBJECTS:tally_objects>)
add_library(tally_static STATIC $<TARGET_OBJECTS:tally_objects>)
foreach(library tally_shared tally_static)
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tally
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
set_target_properties(tally_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(tally_shared PRIVATE
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libtally.map -Wl,--no-undefined)
