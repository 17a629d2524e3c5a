include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pawl)
write_basic_package_version_file(pawl-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS pawl_command)
install(TARGETS pawl EXPORT pawl-targets)
install(DIRECTORY include/pawl TYPE INCLUDE)
install(EXPORT pawl-targets NAMESPACE pawl:: DESTINATION ${package_folder})
install(FILES cmake/pawl-config.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/pawl-config-version.cmake
        DESTINATION ${package_folder})
