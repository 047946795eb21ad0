#!/usr/bin/env bash
# Compiles shapes.cpp, which must give exactly the errors that its comments name.
# Usage: check.sh COMPILER FLAG...
set -euo pipefail

source=$(dirname "$0")/shapes.cpp
errors=$(LC_ALL=C "$@" -std=c++23 -fsyntax-only "$source" 2>&1 | grep 'static.assert.* failed' || true)
expected=$(sed -n 's|^ *// Refused: ||p' "$source")
while read -r message; do
  grep -qF "$message" <<<"$errors" || { echo "not refused: $message"; exit 1; }
done <<<"$expected"
echo "$errors"
[ "$(wc -l <<<"$errors")" = "$(wc -l <<<"$expected")" ]
