#!/usr/bin/env python3
"""Prints the licences of the crates that the binary is built from, which have to go with it. Each text stands once."""

import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.run(
        ["cargo", *arguments, "--locked"], cwd=ROOT, check=True, stdout=subprocess.PIPE
    ).stdout.decode()


def main() -> None:
    tree = cargo("tree", "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()[1:]}
    host = re.findall(r"host: (\S+)", cargo("--version", "--verbose"))[0]
    crates_by_text: dict[str, list[str]] = {}
    for crate in json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", host))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if name in linked:
            folder = Path(crate["manifest_path"]).parent
            files = sorted(path for path in folder.iterdir() if path.is_file() and LICENCE_FILE.match(path.name))
            for text in [path.read_text().strip() for path in files] or [f"Licensed under {crate['license']}."]:
                crates_by_text.setdefault(text, []).append(name)
    for text, crates in crates_by_text.items():
        print("=" * 80, *crates, "=" * 80, text, "", sep="\n")


if __name__ == "__main__":
    main()
