#!/usr/bin/env bash
# Runs Bitronix.java for assent-bench, with two PostgreSQL servers if the workload needs them.
# Usage: bitronix.sh commit|transfer SCRATCH_DIRECTORY
set -euo pipefail

workload=$1
scratch=$2
here=$(cd "$(dirname "$0")" && pwd)
cd "$scratch"

# PostgreSQL refuses to run as root.
as_owner() {
  if [ "$(id -u)" = 0 ]; then runuser -u postgres -- "$@"; else "$@"; fi
}

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

stop_databases() {
  for name in east west; do as_owner "$programs/pg_ctl" -D "$name" -m immediate stop >&2; done
}

ports=()
if [ "$workload" = transfer ]; then
  programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
  if [ "$(id -u)" = 0 ]; then chown postgres .; fi
  trap stop_databases EXIT
  for name in east west; do
    port=$(free_port)
    ports+=("$port")
    as_owner "$programs/initdb" -D "$name" -U bench -A trust --no-sync >&2
    as_owner "$programs/pg_ctl" -D "$name" -l "$name.log" -w start -o "-p $port -k $scratch \
      -c listen_addresses=127.0.0.1 -c max_prepared_transactions=128 -c shared_buffers=512MB" >&2
  done
  sync -f .
fi

jars=(btm slf4j-api slf4j-nop geronimo-jta-1.2-spec postgresql)
java -cp "$(printf '/usr/share/java/%s.jar:' "${jars[@]}")" "$here/Bitronix.java" "${ports[@]}"
