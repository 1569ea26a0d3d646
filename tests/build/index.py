"""A package index of our own on loopback, for uv, npm, Cargo and Go."""

import base64
import functools
import hashlib
import http.server
import json
import os
import threading
import urllib.parse
from pathlib import Path

import pytest

from tests.sources.making import write, write_tar, write_zip


class Index:
    def __init__(self, folder):
        self.folder, self.asked = folder, []
        index = self

        class Handler(http.server.SimpleHTTPRequestHandler):
            def send_head(self):
                del self.headers["If-Modified-Since"]  # it counts whole seconds
                return super().send_head()

            def log_message(self, *arguments):
                index.asked.append(urllib.parse.unquote(self.path))

        self._server = http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Handler, directory=folder)
        )
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def _path(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def wheel(self, name, version, source):
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}.py": source,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
        return write_zip(self._path(f"simple/{name}/{name}-{version}-py3-none-any.whl"), files)

    def source_package(self, name, setup):
        write_tar(self._path(f"simple/{name}/{name}-1.tar.gz"), {f"{name}-1/setup.py": setup})

    def npm(self, name, version, files, **facts):
        facts = {"name": name, "version": version, **facts}
        inside = {
            f"package/{file}": text for file, text in {"package.json": json.dumps(facts), **files}.items()
        }
        packed = write_tar(self._path(f"files/{name}-{version}.tgz"), inside)
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(packed.read_bytes()).digest()).decode()
        facts["dist"] = {"tarball": f"{self.address}/files/{packed.name}", "integrity": integrity}
        page = self._path(f"npm/{name}")
        versions = json.loads(page.read_text())["versions"] if page.exists() else {}
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": versions | {version: facts}}
        page.write_text(json.dumps(listing))

    def crate(self, name, version, files):
        files = {"Cargo.toml": f'[package]\nname = "{name}"\nversion = "{version}"\n', **files}
        inside = {f"{name}-{version}/{file}": text for file, text in files.items()}
        packed = write_tar(self._path(f"crates/{name}/{version}/download"), inside)
        line = {"name": name, "vers": version, "deps": [], "features": {}}
        line["cksum"] = hashlib.sha256(packed.read_bytes()).hexdigest()
        with self._path(f"cargo/{name[:2]}/{name[2:4]}/{name}").open("a") as page:
            print(json.dumps(line), file=page)
        self._path("cargo/config.json").write_text(json.dumps({"dl": f"{self.address}/crates"}))

    def go_module(self, name, version, files):
        files = {"go.mod": f"module {name}\n", **files}
        write_zip(
            self._path(f"go/{name}/@v/{version}.zip"), {f"{name}@{version}/{f}": t for f, t in files.items()}
        )
        facts = {f"{version}.mod": files["go.mod"], f"{version}.info": json.dumps({"Version": version})}
        write(self.folder / f"go/{name}/@v", facts)


@pytest.fixture
def index(tmp_path_factory, monkeypatch):
    """The host's configured index, and an empty cache."""
    host = tmp_path_factory.mktemp("host")
    index = Index(host / "index")
    for name in [name for name in os.environ if name.upper().startswith(("PIP_", "UV_", "NPM_CONFIG_"))]:
        monkeypatch.delenv(name)
    registry = '[source.crates-io]\nreplace-with = "ours"\n[source.ours]\n'
    registry += f'registry = "sparse+{index.address}/cargo/"\n'
    write(host, {"cargo/config.toml": registry})
    settings = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": f"{index.address}/simple",
        "XDG_CONFIG_HOME": host,
        "npm_config_registry": f"{index.address}/npm/",
        "CARGO_HOME": host / "cargo",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"),
        "GOPROXY": f"{index.address}/go,direct",
        "GOSUMDB": "off",
        "NO_PROXY": "127.0.0.1",
        "REFEREE_CACHE": host / "cache",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    yield index
    index.stop()
