#!/usr/bin/env bash
# Installs real servers from conda-forge, each in DIR/NAME-VERSION, and prints the path of each binary.
#
# usage: install_servers.sh DIR [NAME=VERSION...]     (default: the five builds of docs/validation.md)
set -euo pipefail

if [[ $# -lt 1 ]]; then
    echo "usage: $0 DIR [NAME=VERSION...]" >&2
    exit 2
fi
dir=$1
shift
if [[ $# -eq 0 ]]; then
    set -- redis-server=6.2.6 redis-server=7.2.11 redis-server=7.4.7 redis-server=8.8.0 valkey-server=9.1.0
fi

mkdir -p -- "$dir"
dir=$(cd -- "$dir" && pwd)
for build in "$@"; do
    prefix=$dir/${build/=/-}
    binary=$prefix/bin/${build%=*}
    if [[ ! -x $binary ]]; then
        micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$build" >&2
    fi
    echo "$binary"
done
