#!/usr/bin/env python3
"""Builds a release for this machine's platform: an archive, a Python wheel, and a checksum for each.

It installs both in a temporary folder and runs the demo from each, before it hands them over.
It needs cargo, and maturin on PATH.
"""

import argparse
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = ROOT / "bridge-cli" / "Cargo.toml"


def run(*command: str | Path, folder: Path = ROOT) -> str:
    """Gives the command's standard output, or ends the script if it fails."""
    ended = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    if ended.returncode != 0:
        sys.exit(f"error: `{' '.join(map(str, command))}` ended with {ended.returncode}")
    return ended.stdout


def build_binary(options: list[str]) -> Path:
    output = run("cargo", "build", "--bin", "bridge", "--message-format=json-render-diagnostics", *options)
    messages = map(json.loads, output.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def archive_names() -> tuple[str, PurePosixPath]:
    """The archive's name and the binary's path in it, as `cargo binstall` will look for them."""
    packages = json.loads(run("cargo", "metadata", "--no-deps", "--format-version=1"))["packages"]
    package = next(package for package in packages if package["name"] == "bridge-cli")
    values = {
        "name": package["name"],
        "version": package["version"],
        "target": run("rustc", "--print", "host-tuple").strip(),
        "bin": "bridge",
        "binary-ext": "",
    }

    def fill(template: str) -> str:
        return re.sub(r"\{ *([\w-]+) *\}", lambda match: values[match[1]], template)

    binstall = package["metadata"]["binstall"]
    return fill(binstall["pkg-url"].rpartition("/")[2]), PurePosixPath(fill(binstall["bin-dir"]))


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry


def make_archive(binary: Path, scratch: Path) -> Path:
    name, inside = archive_names()
    archive = scratch / name
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(binary, str(inside), filter=without_owner)
        for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"]:
            tar.add(ROOT / file, str(inside.with_name(file)), filter=without_owner)

    unpacked = Path(tempfile.mkdtemp(dir=scratch))
    run("tar", "-xzf", archive, folder=unpacked)
    run(unpacked / inside, "demo", folder=unpacked)
    return archive


def make_wheel(options: list[str], scratch: Path) -> Path:
    # maturin takes the platform tag from the libraries and symbols that the binary needs.
    run("maturin", "build", "--out", scratch, *options)
    [wheel] = scratch.glob("*.whl")

    environment = scratch / "venv"
    venv.create(environment, with_pip=True)
    run(environment / "bin/pip", "install", "--no-index", "--disable-pip-version-check", wheel)
    run(environment / "bin/bridge", "demo", folder=environment)
    return wheel


def hand_over(file: Path, out: Path) -> None:
    checksum = hashlib.sha256(file.read_bytes()).hexdigest()
    (out / f"{file.name}.sha256").write_text(f"{checksum}  {file.name}\n")
    print(shutil.copy(file, out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="dist", help="Cargo's profile (default: dist)")
    parser.add_argument("--features", help="further features of bridge-cli, such as temporal")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="where the files go (default: dist/)")
    arguments = parser.parse_args()
    for program in ["cargo", "maturin"]:
        if not shutil.which(program):
            sys.exit(f"error: {program} is not on PATH: install it, then run this again")

    options = ["--locked", "--manifest-path", str(MANIFEST), "--profile", arguments.profile]
    if arguments.features:
        options += ["--features", arguments.features]

    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for file in [make_archive(build_binary(options), scratch), make_wheel(options, scratch)]:
            hand_over(file, arguments.out)


if __name__ == "__main__":
    main()
