"""A real Dask scheduler and workers on loopback, each process with folders of its own."""

import contextlib
import datetime
import json
import os
import signal
import subprocess
import sys

from tests.support import wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, environment=None, protocol="tcp"):
        self.folder = folder
        self.environment = environment or {}
        self.protocol = protocol
        self.processes = []
        self._file = folder / "scheduler.json"
        (folder / "tmp").mkdir(parents=True)

    def __enter__(self):
        # A scheduler must not need the referee.
        (self.folder / "shadow").mkdir()
        (self.folder / "shadow" / "referee.py").write_text("raise ImportError('not on the scheduler')")
        self.scheduler = self._start(
            "scheduler", ["scheduler", "--port", "0"], PYTHONPATH=str(self.folder / "shadow")
        )
        return self

    def __exit__(self, *error):
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @property
    def address(self):
        def written():
            assert self.scheduler.poll() is None, self.log("scheduler")
            with contextlib.suppress(FileNotFoundError, ValueError):
                return json.loads(self._file.read_text())["address"]

        return wait_until(written, 120)

    def add_worker(self, name, *, threads=1, nanny=False):
        options = ["--name", name, "--nthreads", str(threads), "--local-directory", "."]
        options += ["--nanny" if nanny else "--no-nanny"]
        return self._start(name, ["worker", *options], REFEREE_CACHE=str(self.folder / name / "cache"))

    def wait_for(self, *names):
        wait_until(lambda: all("Registered to" in self.log(name) for name in names), 120)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _start(self, name, arguments, **environment):
        (self.folder / name).mkdir()
        common = [*LOOPBACK, "--protocol", self.protocol, "--scheduler-file", self._file]
        with open(self.folder / f"{name}.log", "w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *common],
                cwd=self.folder / name,
                env={**os.environ, "TMPDIR": str(self.folder / "tmp"), **self.environment, **environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process


def tls_environment(folder):
    """Dask's settings for TLS with one new, self-signed certificate, which every role presents."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, folder.name)])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - day, now + day
    ).sign(key, hashes.SHA256())
    folder.mkdir()
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": folder / "cert.pem"}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__CERT": folder / "cert.pem", f"TLS__{role}__KEY": folder / "key.pem"}
    return {f"DASK_DISTRIBUTED__COMM__{name}": str(value) for name, value in settings.items()}
