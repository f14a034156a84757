include(GNUInstallDirs)

install(TARGETS tally tally_shared tally_static)
install(DIRECTORY include/tally TYPE INCLUDE)

# tally.pc finds the rest from its own place, so `cmake --install --prefix` works.
file(RELATIVE_PATH pkgconfig_to_includes
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tally.pc.in tally.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tally.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
