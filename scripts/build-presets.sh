#!/usr/bin/env bash
# Rewrites the built-in presets from a folder of catalogs, such as `ctxbudget capture` writes. Each
# NAME.json becomes the preset NAME. Only tool names and token counts are kept.
#
# Usage: scripts/build-presets.sh FOLDER [NAME_TO_SKIP...]
set -euo pipefail
export LC_ALL=C

folder=$(cd "${1:?usage: build-presets.sh FOLDER [NAME_TO_SKIP...]}" && pwd)
shift
cd "$(dirname "$0")/.."

catalogs=()
for catalog in "$folder"/*.json; do
  [[ " $* " == *" $(basename "$catalog" .json) "* ]] || catalogs+=("$catalog")
done

presets=$(cargo run --quiet --release -- presets --measure "${catalogs[@]}")
printf '%s\n' "$presets" >src/catalog/presets.jsonl
