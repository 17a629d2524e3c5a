# CPack runs this on the installed components before it packs them, for what Debian wants otherwise than /usr/local.
set(command ${CPACK_TEMPORARY_DIRECTORY}/command)
set(library ${CPACK_TEMPORARY_DIRECTORY}/library)

function(compress file)
  execute_process(COMMAND gzip -9n ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(add_notices root package)
  set(folder ${root}/usr/share/doc/${package})
  file(COPY ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copyright DESTINATION ${folder} NO_SOURCE_PERMISSIONS)
  # These are compiled in, and their licences ask that their notices go with each copy.
  foreach(included IN ITEMS libcli11-dev libvalijson-dev libxxhash-dev nlohmann-json3-dev)
    file(COPY_FILE /usr/share/doc/${included}/copyright ${folder}/copyright.${included})
  endforeach()
  string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
  file(WRITE ${folder}/changelog "${package} (${CPACK_PACKAGE_VERSION}) bookworm; urgency=medium\n\n"
                                 "  * Release ${CPACK_PACKAGE_VERSION}.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")
  compress(${folder}/changelog)
endfunction()

add_notices(${command} pawl)
add_notices(${library} libpawl-dev)
compress(${command}/usr/share/man/man1/pawl.1)
file(RENAME ${command}/usr/share/zsh/site-functions ${command}/usr/share/zsh/vendor-completions)
file(MAKE_DIRECTORY ${command}/lib)
file(RENAME ${command}/usr/lib/systemd ${command}/lib/systemd)
# Whatever the umask is.
execute_process(COMMAND chmod -R u=rwX,go=rX ${command} ${library} COMMAND_ERROR_IS_FATAL ANY)
