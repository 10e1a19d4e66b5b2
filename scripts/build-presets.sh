#!/usr/bin/env bash
# Adds or renews built-in presets from catalogs, such as `ctxbudget capture` writes. Each NAME.json becomes the preset
# NAME, and the other presets stay. Only tool names and token counts are kept.
#
# A catalog's `source` may give its `package`, `version` and `url`, the day on which it was `recorded` (the default is
# today), and whom it is `from`. A file with a list `toolNames` in place of `tools` gives a preset of names.
#
# Usage: scripts/build-presets.sh CATALOG...
set -euo pipefail
export LC_ALL=C

: "${1:?usage: build-presets.sh CATALOG...}"
root=$(cd "$(dirname "$0")/.." && pwd)
file=$root/src/catalog/presets.jsonl

new=$(cargo run --quiet --release --manifest-path "$root/Cargo.toml" -- presets --measure "$@")
# The name is the fourth field between quotes, and of two lines with one name the first is kept.
presets=$(printf '%s\n' "$new" | sort --stable --unique --field-separator='"' --key=4,4 - "$file")
printf '%s\n' "$presets" >"$file"
