#!/bin/sh
# Creates the environment if it is not there, and installs the arguments into it.
set -eu
python=${PYTHON:-python3}
into=${INTO:-.venv}
pins=${PINS:-constraints.txt}

stop() {
    echo "$1" >&2
    exit 1
}

if [ ! -x "$into/bin/python" ]; then
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        wanted=$python
    elif command -v uv >/dev/null; then
        wanted='>=3.11'
    else
        stop "council needs Python 3.11 or later: install it, then run make again with PYTHON=python3.11"
    fi
    if command -v uv >/dev/null; then
        uv venv --quiet --allow-existing --python "$wanted" "$into"
    elif "$python" -c 'import venv, ensurepip' 2>/dev/null; then
        "$python" -m venv "$into"
    else
        stop "Python's venv module is missing: install it (Debian, Ubuntu: sudo apt install python3-venv), or install uv"
    fi
fi

echo "Installing into $into ..." >&2
if command -v uv >/dev/null; then
    uv pip install --quiet --python "$into/bin/python" --constraint "$pins" "$@"
else
    [ -x "$into/bin/pip" ] || "$into/bin/python" -m ensurepip --default-pip >/dev/null
    "$into/bin/python" -m pip install --quiet --disable-pip-version-check --constraint "$pins" "$@"
fi
