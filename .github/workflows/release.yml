# Builds the packages of a tag, tries them, and keeps them with the run. It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/package.sh dist
      - name: The tag names this version
        run: test -f "dist/ttlsim-${GITHUB_REF_NAME#v}-x86_64-linux.tar.gz"
      - name: Both run, and give the same results
        working-directory: ${{ runner.temp }}
        run: |
          python3 -m venv wheel
          wheel/bin/pip install --no-index "$GITHUB_WORKSPACE"/dist/*.whl
          mkdir archive
          tar --extract --file "$GITHUB_WORKSPACE"/dist/*.tar.gz --directory archive
          wheel/bin/ttlsim run --out from-wheel
          archive/bin/ttlsim run --out from-archive
          cmp from-wheel/summary.csv from-archive/summary.csv
      - uses: actions/upload-artifact@v4
        with:
          name: ttlsim-${{ github.ref_name }}
          path: dist
          if-no-files-found: error
