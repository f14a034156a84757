file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(perfmon_objects OBJECT ${sources})
target_include_directories(perfmon_objects PUBLIC . include ${PROJECT_SOURCE_DIR}/include)
set_target_properties(perfmon_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

# libpfm4 owns the name libpfm and the system's perfmon/ folder.
add_library(tally-perfmon SHARED)
target_include_directories(tally-perfmon PUBLIC include)
target_link_libraries(tally-perfmon PRIVATE perfmon_objects tally_shared Threads::Threads)
target_link_options(tally-perfmon PRIVATE
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,--no-undefined -Wl,-z,nodelete)
set_target_properties(tally-perfmon PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
  INSTALL_RPATH $ORIGIN LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

configure_file(tally-perfmon.pc.in ${PROJECT_BINARY_DIR}/tally-perfmon.pc @ONLY)
install(TARGETS tally-perfmon)
install(DIRECTORY include/perfmon DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tally-perfmon)
install(FILES ${PROJECT_BINARY_DIR}/tally-perfmon.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
