#!/usr/bin/env bash
# Install from the wheel, the sdist and git into an empty environment with no extras, and use each.
set -euo pipefail
tools=$1
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$tools/uv" build -q -p "$tools/python" --out-dir dist "$project"
"$tools/uv" venv -q -p "$tools/python" empty
for source in dist/*.whl dist/*.tar.gz "git+file://$project"; do
    "$tools/uv" pip install -q -p empty --reinstall-package hidimstat_ale "$source"
    empty/bin/python -W error "$project/.ci/use_installed.py"
    echo "Installed and used: $source"
done
