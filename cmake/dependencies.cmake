# Also installed, since a program that links the static library needs these too.
find_package(Threads REQUIRED)
find_package(SQLite3 3.40 REQUIRED)
find_package(PostgreSQL 14 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(simdjson REQUIRED)

# Newer versions of CMake warn of the older name.
set(PAWL_SQLITE SQLite::SQLite3)
if(TARGET SQLite3::SQLite3)
  set(PAWL_SQLITE SQLite3::SQLite3)
endif()

set(PAWL_DEPENDENCIES Threads::Threads ${PAWL_SQLITE} PostgreSQL::PostgreSQL ZLIB::ZLIB CURL::libcurl fmt::fmt
                      spdlog::spdlog simdjson::simdjson OpenSSL::Crypto)

# Libraries whose CMake packages are missing, or named differently from one system to the next.
foreach(entry IN ITEMS "csv;csv.h" "cctz;cctz/time_zone.h" "zstd;zstd.h" "yaml-cpp;yaml-cpp/yaml.h"
                       "rdkafka;librdkafka/rdkafka.h" "microhttpd;microhttpd.h" "avro;avro.h"
                       "protobuf;google/protobuf/descriptor.h" "pcre2-8;pcre2.h"
                       "prometheus-cpp-core;prometheus/text_serializer.h" "pugixml;pugixml.hpp")
  list(GET entry 0 library)
  list(GET entry 1 header)
  find_library(PAWL_${library}_LIBRARY ${library} REQUIRED)
  find_path(PAWL_${library}_INCLUDE ${header} REQUIRED)
  if(NOT TARGET pawl_needs::${library})
    add_library(pawl_needs::${library} UNKNOWN IMPORTED)
    set_target_properties(pawl_needs::${library} PROPERTIES IMPORTED_LOCATION ${PAWL_${library}_LIBRARY}
                                                            INTERFACE_INCLUDE_DIRECTORIES ${PAWL_${library}_INCLUDE})
  endif()
  list(APPEND PAWL_DEPENDENCIES pawl_needs::${library})
endforeach()
