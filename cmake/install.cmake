include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The command prints these itself, so they cannot differ from what it accepts.
set(documents ${PROJECT_BINARY_DIR}/documents)
file(MAKE_DIRECTORY ${documents})
add_custom_target(pawl_documents ALL)
add_dependencies(pawl_documents pawl_command)

function(pawl_install_output name destination)
  add_custom_command(OUTPUT ${documents}/${name} COMMAND pawl_command ${ARGN} > ${documents}/${name}
                     DEPENDS pawl_command VERBATIM)
  target_sources(pawl_documents PRIVATE ${documents}/${name})
  install(FILES ${documents}/${name} DESTINATION ${destination} COMPONENT command)
endfunction()

# The component `command`.
install(TARGETS pawl_command COMPONENT command)
if(NOT CMAKE_CROSSCOMPILING AND NOT PAWL_SANITIZE)
  pawl_install_output(pawl.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  pawl_install_output(pawl ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
  pawl_install_output(_pawl ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
  pawl_install_output(pawl.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
  pawl_install_output(pawl.schema.json ${CMAKE_INSTALL_DATADIR}/pawl settings --json)
endif()
# systemd reads lib/, whatever the system calls its folder of libraries.
install(FILES deploy/systemd/pawl.service DESTINATION lib/systemd/system COMPONENT command)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME pawl.conf COMPONENT command)
install(FILES deploy/systemd/pawl.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/pawl COMPONENT command)

# The component `library`.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pawl)
write_basic_package_version_file(pawl-config-version.cmake VERSION ${PAWL_VERSION} COMPATIBILITY AnyNewerVersion)
install(TARGETS pawl EXPORT pawl-targets COMPONENT library)
install(DIRECTORY include/pawl TYPE INCLUDE COMPONENT library)
install(EXPORT pawl-targets NAMESPACE pawl:: DESTINATION ${package_folder} COMPONENT library)
install(FILES cmake/pawl-config.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/pawl-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)

# Libraries that the loader would not find by itself, such as conda's, are found where they were at the build.
set_target_properties(pawl_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
