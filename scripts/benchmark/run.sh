#!/usr/bin/env bash
# Installs libCacheSim and a real Redis under target/, then times them beside ttlsim.
# Needs Linux, Python 3, micromamba and GNU time. Arguments go to side_by_side.py; see its --help.
set -euo pipefail
here=$(cd -- "$(dirname -- "$0")" && pwd)
tools=$here/../../target/tools

python3 -m venv "$tools/peer"
"$tools/peer/bin/pip" install --quiet --disable-pip-version-check libcachesim==0.3.5 numpy
server=$("$here/../install_servers.sh" "$tools" redis-server=7.2.11)
exec "$tools/peer/bin/python" "$here/side_by_side.py" --redis "$(dirname -- "$server")" "$@"
