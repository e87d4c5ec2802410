# shellcheck shell=bash
# Sourced by the other scripts: strict mode, the project's root, and its tools.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
tools=${PRECEDENT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/precedent/tools}
# shellcheck disable=SC2034 # Those that source this use it.
services=$tools-services
export PATH=$tools/bin:$PATH
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

host() { rustc -vV | sed -n 's/^host: //p'; }

# cargo, linking statically. The image and the tests then share one build.
static_cargo() { RUSTFLAGS='-C target-feature=+crt-static' cargo "$1" --locked --target "$(host)" "${@:2}"; }

say() { printf '\n# %s\n' "$*"; }

# Tries a command until it works, for three minutes at most.
await() {
  local deadline=$((SECONDS + 180))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2 && exit 1; }
    sleep 0.25
  done
}

require_cluster_support() {
  [[ $(uname) == Linux && $EUID == 0 ]] && unshare --net --mount --pid --fork true 2>/dev/null && return
  cat >&2 <<'TEXT'
The throwaway cluster needs Linux, and root with the right to make namespaces. Try sudo, or a virtual machine.
These work anywhere:
  cargo run -- replay examples/history.jsonl    the demo with no cluster
  cargo test                                    the tests that need no cluster
TEXT
  exit 1
}
