#!/usr/bin/env bash
# Writes a wheel, an archive and SHA256SUMS into DIR. Both run on any Linux with glibc 2.17 or later, with no Rust.
# Needs Rust and Python 3, and installs the rest under target/tools.
#
# usage: package.sh DIR
set -euo pipefail

if [[ $# -ne 1 ]]; then
    echo "usage: $0 DIR" >&2
    exit 2
fi
mkdir -p -- "$1"
out=$(cd -- "$1" && pwd)
cd -- "$(dirname -- "$0")/.."
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT

tools=$PWD/target/tools/package
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check maturin==1.17.3 wheel==0.48.0 ziglang==0.17.1
# Zig links against an old glibc. A static one could not look up host names.
PATH=$tools/bin:$PATH maturin build --release --locked --strip --bindings bin --zig --compatibility manylinux2014 \
    --out "$work/built"

"$tools/bin/wheel" unpack --dest "$work/wheel" "$work"/built/*.whl
wheel=$(echo "$work"/wheel/*)
root=$work/archive
install -D "$wheel"/*.data/scripts/ttlsim "$root/bin/ttlsim"
ttlsim() { "$root/bin/ttlsim" "$@"; }
# Keeps standard input as this file under share/.
share() { install -D --mode 644 /dev/stdin "$root/share/$1"; }

for page in $(ttlsim manual); do
    ttlsim manual "$page" | share "man/man1/$page.1"
done
ttlsim completions bash | share bash-completion/completions/ttlsim
ttlsim completions zsh | share zsh/site-functions/_ttlsim
ttlsim completions fish | share fish/vendor_completions.d/ttlsim.fish
share ttlsim/ttlsim.rules.yml <alerts/ttlsim.rules.yml
share doc/ttlsim/NOTICE <NOTICE
scripts/crate_licences.py | share doc/ttlsim/CRATES
share doc/ttlsim/README.md <README.md

# The licences of the font and the crates must go with the binary.
# maturin's list of parts holds paths of the machine that built it.
cp NOTICE "$root/share/doc/ttlsim/CRATES" "$wheel"/*.dist-info
rm -r -- "$wheel"/*.dist-info/sboms
mkdir "$work/packages"
"$tools/bin/wheel" pack --dest-dir "$work/packages" "$wheel"

version=$(ttlsim --version)
tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner \
    --file "$work/packages/${version/ /-}-$(uname -m)-linux.tar.gz" --directory "$root" bin share

cd -- "$work/packages"
sha256sum ttlsim-* >SHA256SUMS
cp -- * "$out"
cat SHA256SUMS
