install(TARGETS tally tally_shared tally_static tally_profile_shared tally_profile_static)
install(TARGETS tally-profile DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tally)
if(TALLY_SERVE)
  install(TARGETS tally-serve DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tally)
  install(FILES packaging/tally-serve.service DESTINATION lib/systemd/system)
endif()
install(DIRECTORY include/tally TYPE INCLUDE)

# A .pc file finds the rest from its own place, so `cmake --install --prefix` works.
file(RELATIVE_PATH pkgconfig_to_includes
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN profile_libraries " -l" profile_flags)
foreach(file tally.pc tally-profile.pc)
  configure_file(cmake/${file}.in ${file} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
