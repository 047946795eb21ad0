#!/usr/bin/env bash
# Applies one schema change to several PostgreSQL databases: to all of them, or to none.
# Usage: migrate.sh COORDINATOR FILE NAME=URL...
# FILE has one statement a line. The coordinator must have been given each --postgres NAME=URL.
set -euo pipefail

coordinator=${1:?give the address of the coordinator}
file=${2:?give a file of statements}
shift 2
mapfile -t statements < <(sed '1s/^\xef\xbb\xbf//; /^[[:space:]]*$/d' "$file")
wait $! # Fails if the file could not be read.

flags=()
script=('begin --timeout 10m')
for database in "$@"; do
  flags+=(--postgres "$database")
  script+=("${statements[@]/#/sql ${database%%=*} }")
done

printf '%s\n' "${script[@]}" commit | assent shell - --coordinator "$coordinator" "${flags[@]}" >/dev/null
echo "changed $# databases"
