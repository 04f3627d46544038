# Sourced by each step.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
python=$root/.venv/bin/python
PATH=$root/.venv/bin:$PATH

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# For commands that download. Tests are never run twice.
retry() {
    for pause in 10 60; do
        "$@" && return
        echo "trying again in $pause s: $*" >&2
        sleep "$pause"
    done
    "$@"
}
