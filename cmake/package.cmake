# Two packages for Debian 12, which scripts/package makes: pawl and libpawl-dev.
set(debian ${CMAKE_CURRENT_LIST_DIR}/debian)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_VERSION ${PAWL_VERSION})
set(CPACK_PACKAGE_CONTACT "Pawl's maintainers <maintainers@pawl.invalid>" CACHE STRING "Who answers for the packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${debian}/arrange.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME pawl)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SECTION database)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_COMMAND_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SUGGESTS "libpawl-dev, postgresql-client, sqlite3")
set(CPACK_DEBIAN_COMMAND_PACKAGE_CONTROL_EXTRA ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION "Pawl reads files, topics, tables and webhooks, checks each record, and applies
it to SQLite or PostgreSQL, publishes it, or hands it to a service. It also
runs durable jobs and BPMN processes.")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libpawl-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
# What cmake/dependencies.cmake looks for, in the project that uses the library too.
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
       libavro-dev libcctz-dev libcsv-dev libcurl4-openssl-dev libfmt-dev libmicrohttpd-dev libpcre2-dev libpq-dev
       libprotobuf-dev libpugixml-dev librdkafka-dev libsimdjson-dev libspdlog-dev libsqlite3-dev libssl-dev
       libyaml-cpp-dev libzstd-dev prometheus-cpp-dev tzdata zlib1g-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_RECOMMENDS "cmake, g++")
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The static library, headers and CMake package with which a C++23 program runs
Pawl's pipelines and jobs, with sources, sinks and handlers of its own.")

include(CPack)
