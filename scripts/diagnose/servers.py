"""Real servers on loopback, alone or as a cluster, and just enough of a client to fill and watch them."""

import binascii
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

Command = Sequence[str | bytes | int]
Reply = bytes | int | None | list["Reply"]
SLOTS = 16384
QUIET = ["--save", "", "--bind", "127.0.0.1", "--slowlog-log-slower-than", "-1"]
STARTING = threading.Lock()


class FullError(RuntimeError):
    """A write was refused at `maxmemory`."""


class Node:
    """One server process, and a connection to it that threads may share."""

    def __init__(self, folder: Path, port: int) -> None:
        self.folder, self.port, self.lock = folder, port, threading.Lock()
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(folder / "server.sock"))
        self.replies = self.socket.makefile("rb")

    def send(self, commands: Iterable[Command]) -> list[Reply]:
        replies: list[Reply] = []
        pending = iter(commands)
        while batch := list(islice(pending, 2000)):
            with self.lock:
                self.socket.sendall(b"".join(map(packed, batch)))
                replies += [self.read() for _ in batch]
        return replies

    def call(self, *words: str | int) -> Reply:
        return self.send([words])[0]

    def read(self) -> Reply:
        line = self.replies.readline()
        kind, rest = line[:1], line[1:-2]
        if kind == b"$":
            return None if rest == b"-1" else self.replies.read(int(rest) + 2)[:-2]
        if kind == b"*":
            return [self.read() for _ in range(int(rest))]
        if kind not in (b"+", b":"):
            raise (FullError if line.startswith(b"-OOM") else RuntimeError)(f"the server said {line!r}")
        return int(rest) if kind == b":" else rest

    def text(self, *words: str) -> str:
        reply = self.call(*words)
        assert isinstance(reply, bytes)
        return reply.decode()

    def info(self, section: str = "default") -> dict[str, str]:
        return dict(line.split(":", 1) for line in self.text("INFO", section).splitlines() if ":" in line)


@dataclass
class Deployment:
    """One server, or primaries that share the slots evenly."""

    nodes: list[Node]
    # Held to count keys while none are being written.
    lock: threading.Lock = field(default_factory=threading.Lock)

    def send(self, commands: Iterable[Command], key_at: int = 1) -> list[Reply]:
        """The replies come node by node."""
        if len(self.nodes) == 1:
            return self.nodes[0].send(commands)
        routed: list[list[Command]] = [[] for _ in self.nodes]
        for command in commands:
            slot = binascii.crc_hqx(as_bytes(command[key_at]), 0) % SLOTS
            routed[slot * len(self.nodes) // SLOTS].append(command)
        return [reply for node, own in zip(self.nodes, routed, strict=True) for reply in node.send(own)]

    def each(self, *words: str | int) -> None:
        for node in self.nodes:
            node.call(*words)

    def total(self, name: str) -> int:
        return sum(int(node.info()[name]) for node in self.nodes)


def as_bytes(word: str | bytes | int) -> bytes:
    return word if isinstance(word, bytes) else str(word).encode()


def packed(command: Command) -> bytes:
    words = [as_bytes(word) for word in command]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)


def free_port() -> int:
    """A free port with another 10,000 above it, for a cluster's bus."""
    while True:
        with socket.socket() as first, socket.socket() as bus:
            first.bind(("127.0.0.1", 0))
            port: int = first.getsockname()[1]
            try:
                bus.bind(("127.0.0.1", port + 10_000))
            except (OSError, OverflowError):
                continue
            return port


@contextmanager
def node(binary: Path, settings: Sequence[str] = (), port_setting: str = "--port") -> Iterator[Node]:
    with TemporaryDirectory(prefix="ttlsim-diagnose-") as name, ExitStack() as stack:
        folder = Path(name)
        with STARTING:
            port = free_port()
            ports = ["--port", "0", port_setting, str(port), "--unixsocket", str(folder / "server.sock")]
            command = [str(binary), *QUIET, *ports, "--logfile", "server.log", *settings]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder))
            stack.callback(process.kill)
            log = folder / "server.log"
            while not (log.exists() and "eady to accept connections" in log.read_text()):
                if process.poll() is not None:
                    raise RuntimeError(f"{binary} did not start: {log.read_text() if log.exists() else ''}")
                time.sleep(0.01)
        yield Node(folder, port)


@contextmanager
def deployment(binary: Path, primaries: int) -> Iterator[Deployment]:
    with ExitStack() as stack:
        settings = ["--cluster-enabled", "yes"] if primaries > 1 else []
        nodes = [stack.enter_context(node(binary, settings)) for _ in range(primaries)]
        for index, member in enumerate(nodes if primaries > 1 else []):
            member.call("CLUSTER", "ADDSLOTS", *(slot for slot in range(SLOTS) if slot * primaries // SLOTS == index))
            member.call("CLUSTER", "MEET", "127.0.0.1", nodes[0].port)
        while primaries > 1 and not all("cluster_state:ok" in member.text("CLUSTER", "INFO") for member in nodes):
            time.sleep(0.2)
        yield Deployment(nodes)


def certificates(folder: Path) -> list[str]:
    """Makes an authority, and a certificate for 127.0.0.1 that serves both ends. Gives the server's settings."""

    def openssl(*arguments: str) -> None:
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]
        subprocess.run(["openssl", "req", "-x509", *key, *arguments], cwd=folder, check=True, capture_output=True)

    openssl("-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.pem")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    openssl("-subj", "/CN=server", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf, "-keyout", "tls.key", "-out", "tls.pem")
    files = {"--tls-ca-cert-file": "ca.pem", "--tls-cert-file": "tls.pem", "--tls-key-file": "tls.key"}
    return [word for setting, name in files.items() for word in (setting, str(folder / name))]
