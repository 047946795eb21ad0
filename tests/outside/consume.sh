#!/usr/bin/env bash
# Builds users' projects in a scratch folder, with the code of docs/tutorial.md as it stands.
# Usage: consume.sh deb BUILD_DIRECTORY    from the package, after installing it in a private mount namespace
#        consume.sh git                    with FetchContent, from a repository of the working tree
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$scratch"' EXIT
cd "$scratch"

# block LANGUAGE PAGE prints the first block of that language in a page of the docs.
block() {
  awk -v fence='```' -v language="$1" \
    '$0 == fence language { inside = 1; next } inside && $0 == fence { exit } inside' "$root/docs/$2"
}

# build FOLDER CMAKE_ARG...
build() {
  cmake -S "$1" -B "$1/build" -G Ninja "${@:2}"
  cmake --build "$1/build" --parallel 2
}

# await PATTERN LOG prints the match.
await() {
  for _ in $(seq 600); do
    if grep -soP "$1" "$2"; then return; fi
    sleep 0.1
  done
  cat "$2" >&2
  return 1
}

check_links_no_driver() {
  if grep -E 'libpq\.|libmariadb\.|Lib(pq|mariadb)_' "$1/build/CMakeCache.txt" "$1/build/build.ninja"; then
    echo "a project that uses no database has looked for a driver" >&2
    exit 1
  fi
}

# Installs it as a user would, on copies of the system's folders that no other process sees.
install_in_private() {
  mkdir layers
  local as_root=()
  if [ "$(id -u)" != 0 ]; then as_root=(sudo); fi
  "${as_root[@]}" unshare --mount bash -euo pipefail <<'END'
mount -t tmpfs tmpfs layers
for folder in usr etc var; do
  mkdir layers/$folder layers/$folder.work
  mount -t overlay overlay -o "lowerdir=/$folder,upperdir=$PWD/layers/$folder,workdir=$PWD/layers/$folder.work" /$folder
done
mount -t tmpfs tmpfs /run
dpkg --install assent_*.deb
test "$(stat -c '%U %G %a' /etc/assent/assent.toml)" = 'root assent 640'
setpriv --reuid assent --regid assent --clear-groups env --chdir / /usr/bin/assent demo
dpkg --purge assent
test ! -e /usr/bin/assent
END
}

from_the_package() {
  cpack --config "$1/CPackConfig.cmake" -B .
  install_in_private
  dpkg-deb --extract assent_*.deb root
  dpkg-deb --field assent_*.deb Depends | grep librocksdb
  cmp root/usr/share/assent/assent.thrift "$root/thrift/assent.thrift"
  export PATH=$scratch/root/usr/bin:$PATH ASSENT_TOKEN_FILE=$scratch/token

  # The service's own command and configuration, moved to here.
  read -ra service < <(sed -nE "s/^ExecStart=//; T; s#/(usr|etc)/#$scratch/root&#gp" root/lib/systemd/system/assent.service)
  "${service[@]}" --data data --listen 127.0.0.1:0 --http 127.0.0.1:0 2>server.log &

  mkdir tutorial
  block cmake tutorial.md >tutorial/CMakeLists.txt
  block cpp tutorial.md >tutorial/main.cpp
  build tutorial -DCMAKE_PREFIX_PATH="$scratch/root/usr"
  check_links_no_driver tutorial

  coordinator=$(await 'listening on \K[0-9.:]*' server.log)
  assent store --name east --coordinator "$coordinator" 2>east.log &
  await 'is attached' east.log
  tutorial/build/bank "$coordinator" | diff <(block text tutorial.md) -

  mkdir other
  cp "$root/tests/kit/resource_check_test.cpp" "$root/examples/postgres_to_mariadb.cpp" other
  cat >other/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 4.4)
project(Other LANGUAGES CXX)
find_package(Assent REQUIRED COMPONENTS postgres mariadb)
find_package(GTest REQUIRED)
add_executable(kit-user resource_check_test.cpp)
target_link_libraries(kit-user PRIVATE Assent::kit GTest::gmock_main)
add_executable(database-user postgres_to_mariadb.cpp)
target_link_libraries(database-user PRIVATE Assent::postgres Assent::mariadb)
END
  build other -DCMAKE_PREFIX_PATH="$scratch/root/usr"
  other/build/kit-user
}

from_git() {
  git init --quiet --initial-branch main upstream
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --files-from - --ignore-failed-read --create | tar -C upstream --extract
  git -C upstream add .
  git -C upstream -c user.name=test -c user.email=test@localhost commit --quiet --message 'The working tree'

  mkdir service
  block cmake installing.md | sed "s|GIT_REPOSITORY [^ ]*|GIT_REPOSITORY file://$scratch/upstream|" >service/CMakeLists.txt
  cat >service/main.cpp <<'END'
#include <iostream>
#include <assent/client.h>
int main() try {
  assent::Client{"no address"};
} catch (const assent::Error& error) {
  std::cout << error.what() << '\n';
}
END
  build service
  check_links_no_driver service
  service/build/service | grep 'is not an address'
}

case $1 in
  deb) from_the_package "$2" ;;
  git) from_git ;;
  *) exit 2 ;;
esac
