#!/usr/bin/env python3
"""Rewrite the embedded Claude vocabularies from the ctok wheel. Needs pip.

For a new ctok release, change VERSION and SHA256, run this, then run the tests and
scripts/build-presets.sh.
"""

import hashlib
import json
import pathlib
import subprocess
import sys
import tempfile
import zipfile

VERSION = "1.3.0"
SHA256 = "84442682eeb2013ecb86861f9477b4ad3e19cc174099df98e9b5016450013217"
TARGET = pathlib.Path(__file__).resolve().parent.parent / "src/tokens/claude/vocabulary"
BOW, EOW, SHIFT, CAPS = "\x01", "\x02", "\x03", "\x04"
MARKERS = {"⟨bow⟩": BOW, "⟨eow⟩": EOW, "⟨shift⟩": SHIFT, "⟨caps⟩": CAPS}


def download(folder: str) -> pathlib.Path:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    wanted = [f"ctok=={VERSION}", "--only-binary=:all:", "--python-version=3.12"]
    subprocess.run([*pip, *wanted, "--dest", folder], check=True)
    wheel = next(pathlib.Path(folder).glob("*.whl"))
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != SHA256:
        sys.exit(f"{wheel.name} does not have the expected SHA-256")
    return wheel


def with_markers(key: str) -> str:
    for name, marker in MARKERS.items():
        key = key.replace(name, marker)
    return key


def vocabulary(groups: dict[str, dict[str, object]]) -> dict[str, list[str]]:
    prefixes = groups.pop("bytes_fallback")
    pieces = {with_markers(key) for group in groups.values() for key in group}
    pieces |= {with_markers(key) + EOW for key in groups["contractions"]}
    return {"bytePrefixes": sorted(prefixes), "pieces": sorted(pieces)}


def main() -> None:
    TARGET.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(download(folder)) as wheel:
        for generation in ("v3", "v4_7"):
            groups = json.loads(wheel.read(f"ctok/data/pieces_{generation}.json"))["tokens"]
            text = json.dumps(vocabulary(groups), ensure_ascii=False, indent=0)
            (TARGET / f"{generation}.json").write_bytes(f"{text}\n".encode())
        licence = wheel.read(f"ctok-{VERSION}.dist-info/licenses/LICENSE")
        (TARGET / "LICENSE").write_bytes(licence)


if __name__ == "__main__":
    main()
