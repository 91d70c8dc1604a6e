"""Puts the page's libraries and their licences into the package, with no need for Node."""

import hashlib
import io
import os
import re
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDER = "src/kenner/server/page/vendor"
# Cytoscape.js, and CodeMirror with all that it imports: name, version, module and SHA-256.
PACKAGES = """
cytoscape 3.35.1 dist/cytoscape.esm.min.mjs
    50e442572bcfb79abd1e373f204b9dc2a9ff8955ec0ed97ce829f2ec61c78248
@codemirror/autocomplete 6.20.4 dist/index.js
    40b9657b137284426bcd829cdee7dc78a748337de997a12b10b5c725f67aa0d0
@codemirror/commands 6.11.2 dist/index.js
    0855ce82cd6ee087588705c11bded0d63ee205d23c9cd85167d4c3d1c953cc49
@codemirror/language 6.13.1 dist/index.js
    e711ec28da046f6c163e777c5466d8ac805ee9ef5f51c511e8729c6789be7f83
@codemirror/state 6.7.6 dist/index.js
    91d75acc955ceeaf86af9396c11cda7694fe6222aac8427fa033d89eff5ac839
@codemirror/streamparser 6.0.0 dist/index.js
    b4888c5ab40350e7a1747d765948a8fa45cfd127c479dd4cdef8097046efe14a
@codemirror/view 6.44.5 dist/index.js
    7f7a4005433cc295d22912775b0b39004d2f09e808f3434710735be7cf57c4e0
@lezer/common 1.5.7 dist/index.js
    86538f2eddc95599553ee04b6d61eb757a144d35f97a981c945e71ba02befe2f
@lezer/highlight 1.2.5 dist/index.js
    e349eec1ff4382439c1e6286ae937e0203a8349c5192e2e133863391775ac7ff
@marijn/find-cluster-break 1.0.4 src/index.js
    5d12b770b64d46632c84fcd18e1d4c09f195ed0f5dbc71f94a41f0af333eaeae
crelt 1.0.7 index.js
    3542299c0278fdc26aceb2b13d31bffbcb89d7367706bbc457130e3fd103c03e
style-mod 4.1.5 src/style-mod.js
    c4a44844213a141da55c51a2f81d701acdb9944465328b4a2a6b9626c6d9fc39
w3c-keyname 2.2.8 index.js
    05d21484026d1f2dd842c843181e391e66d60f1d5dff292d562c3f40302dab36
"""
# A browser finds a module by its path, and the page's security policy allows no import map.
IMPORT = re.compile(r"""^((?:import|export) .* from )['"](.+)['"]""", re.MULTILINE)


class PageLibraries(BuildHookInterface):
    def initialize(self, version, build_data):
        build_data["artifacts"].append(f"/{FOLDER}")
        folder, files = Path(self.root, FOLDER), {}
        for name, release, module, checksum in re.findall(r"(\S+) (\S+) (\S+)\s+(\S+)", PACKAGES):
            script, licence = f"{_stem(name)}.js", f"LICENSE-{_stem(name)}-{release}.txt"
            if (folder / script).exists() and (folder / licence).exists():
                continue
            try:
                code, files[licence] = _fetched(name, release, checksum, module, "LICENSE")
            except (OSError, HTTPException, ValueError) as error:
                # Only `kenner serve` needs them, and that says so.
                self.app.display_warning(f"Building without the explorer's {name}: {error}")
                return
            files[script] = IMPORT.sub(lambda line: f'{line[1]}"./{_stem(line[2])}.js"', code)
        for name, text in files.items():
            folder.mkdir(exist_ok=True)
            (folder / name).write_bytes(text.encode())


def _stem(package):
    return package.lstrip("@").replace("/", "-")


def _fetched(package, release, checksum, *paths):
    registry = os.environ.get("NPM_CONFIG_REGISTRY", "https://registry.npmjs.org").rstrip("/")
    address = f"{registry}/{package}/-/{package.rpartition('/')[2]}-{release}.tgz"
    with urllib.request.urlopen(address, timeout=30) as response:
        packed = response.read()
    if hashlib.sha256(packed).hexdigest() != checksum:  # as when a proxy sends its own page
        raise ValueError("what came does not have the checksum that hatch_build.py pins")
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return [archive.extractfile(f"package/{path}").read().decode() for path in paths]
