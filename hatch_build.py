"""Puts Cytoscape.js and its licence into the package when it is built, with no need for Node."""

import hashlib
import io
import os
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VERSION = "3.35.1"
SHA256 = "50e442572bcfb79abd1e373f204b9dc2a9ff8955ec0ed97ce829f2ec61c78248"
FOLDER = "src/kenner/server/page/vendor"
FILES = {"cytoscape.js": "dist/cytoscape.esm.min.mjs", f"LICENSE-{VERSION}.txt": "LICENSE"}


class Cytoscape(BuildHookInterface):
    def initialize(self, version, build_data):
        build_data["artifacts"].append(f"/{FOLDER}")
        folder = Path(self.root, FOLDER)
        if all((folder / name).exists() for name in FILES):
            return
        registry = os.environ.get("NPM_CONFIG_REGISTRY", "https://registry.npmjs.org").rstrip("/")
        address = f"{registry}/cytoscape/-/cytoscape-{VERSION}.tgz"
        try:
            with urllib.request.urlopen(address, timeout=30) as response:
                packed = response.read()
            if hashlib.sha256(packed).hexdigest() != SHA256:  # as when a proxy sends its own page
                raise ValueError("what came does not have the checksum that hatch_build.py pins")
        except (OSError, HTTPException, ValueError) as error:
            # Only `kenner serve` needs it, and that says so.
            self.app.display_warning(f"Building without the explorer's Cytoscape.js: {error}")
            return
        folder.mkdir(exist_ok=True)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            for name, inside in FILES.items():
                (folder / name).write_bytes(archive.extractfile(f"package/{inside}").read())
