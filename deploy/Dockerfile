# From the repository's root: docker build -f deploy/Dockerfile -t pawl .
FROM debian:12-slim AS build
WORKDIR /src
COPY scripts/install-packages scripts/toolchain scripts/
RUN scripts/install-packages build
COPY . .
RUN scripts/build && strip build/pawl

FROM debian:12-slim
# The libraries that the binary links to, then the certificates for TLS and the zones for schedules.
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      libavro23 libc6 libcctz2 libcsv3 libcurl4 libfmt9 libgcc-s1 libmicrohttpd12 libpcre2-8-0 libpq5 \
      libprometheus-cpp-core1.0 libprotobuf32 libpugixml1v5 librdkafka1 libsimdjson14 libspdlog1.10 libsqlite3-0 \
      libssl3 libstdc++6 libyaml-cpp0.7 libzstd1 zlib1g \
      ca-certificates tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 10001 pawl \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/pawl --shell /usr/sbin/nologin pawl \
 && install -d -o pawl -g pawl /var/lib/pawl
COPY --from=build /src/build/pawl /usr/local/bin/pawl
USER 10001:10001
WORKDIR /var/lib/pawl
EXPOSE 7295
ENTRYPOINT ["pawl"]
CMD ["run", "-c", "/etc/pawl/pawl.yaml"]
