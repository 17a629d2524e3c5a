# Bundles the console, and builds it into the library along with the API's description.
find_program(PAWL_ESBUILD esbuild REQUIRED)

set(console ${PROJECT_SOURCE_DIR}/console)
set(bundled ${PROJECT_BINARY_DIR}/console)
set(openapi ${PROJECT_SOURCE_DIR}/src/server/openapi.json)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${console}/src/*)

add_custom_command(
  OUTPUT ${bundled}/assets.cpp
  COMMAND ${PAWL_ESBUILD} ${console}/src/main.ts --bundle --minify --log-level=warning --outfile=${bundled}/console.js
  COMMAND ${PAWL_ESBUILD} ${console}/src/style.css --bundle --minify --log-level=warning --outfile=${bundled}/console.css
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${bundled}/assets.cpp
          "-DINPUTS=${console}/index.html|${bundled}/console.js|${bundled}/console.css|${openapi}"
          -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${console_sources} ${console}/index.html ${openapi} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  VERBATIM)
add_library(pawl_assets OBJECT ${bundled}/assets.cpp)
set_target_properties(pawl_assets PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(pawl_assets PRIVATE src)
target_sources(pawl PRIVATE $<TARGET_OBJECTS:pawl_assets>)
