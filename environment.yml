# All that scripts/build, scripts/demo and scripts/test need, without root. See docs/installing.md.
name: pawl
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To build. scripts/install-packages adds avro-c, cctz, libcsv and valijson.
  - gcc=13
  - gxx=13
  - binutils
  - sysroot_linux-64>=2.34
  - cmake>=3.25
  - ninja
  - ccache
  - esbuild
  - cli11=2.3
  - fmt=10
  - libcurl
  - libmicrohttpd
  - libpq
  - libprotobuf=3.21
  - librdkafka
  - libsqlite>=3.40
  - nlohmann_json
  - openssl
  - pcre2
  - prometheus-cpp
  - pugixml
  - simdjson=3
  - spdlog
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
  # What avro-c links to.
  - jansson
  - liblzma
  - snappy
  # To test.
  - gmock
  - gtest
  - rapidcheck
  - python=3.11
  - jsonschema
  - psycopg2
  - pytest
  - pytest-xdist
  - python-confluent-kafka
  - pyyaml
  - curl
  - fish
  - groff
  - kafkacat
  - maven
  - nodejs
  - openjdk=17
  - postgresql
  - prometheus
  - sqlite>=3.40
  - time
  - zsh
