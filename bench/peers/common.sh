#!/usr/bin/env bash
# Sourced, from the root of the repository, by the scripts that build and lint the peers.

for program in node npm go gofmt; do
  if ! command -v "$program" >/dev/null; then
    echo "$program is not on PATH; the peers in bench/peers need Node.js 20 with npm, and Go 1.26" >&2
    exit 1
  fi
done

# install_node_packages FOLDER [OPTION...]: installs the locked packages there, unless it has them already.
install_node_packages() {
  local lock=bench/peers/graphile/package-lock.json
  cmp --silent "$lock" "$1/node_modules/.installed" && return
  mkdir -p "$1"
  cp bench/peers/graphile/package.json "$lock" "$1"
  (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error "${@:2}" >&2)
  cp "$lock" "$1/node_modules/.installed"
}
