"""The services of docker-compose.yml as plain processes, with its own commands, on PostgreSQL and Redis."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.programs import free_port, until
from tests.support.server import Server
from tests.support.services import Postgres, Redis

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


class Compose(Server):
    """Two workers, a jobs worker and two web processes, of which `url` leads to the first."""

    def __init__(self, folder):
        self.postgres, self.redis, self.processes = Postgres(), Redis(), {}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        super().__init__(
            folder, {"DATABASE_URL": self.postgres.new_database(), "REDIS_URL": self.redis.url, "PATH": path}
        )
        self.ports = {"web": free_port(), "web-2": free_port()}
        self.port, self.url = self.ports["web"], f"http://127.0.0.1:{self.ports['web']}"
        self.http = self.stranger(headers={"Authorization": f"Bearer {self.token}"})

    def start(self):
        assert self.run("prepare").wait() == 0, self.output
        for name in ("web", "web-2", "worker", "worker-2", "jobs"):
            self.run(name)
        until(lambda: all(map(self.is_healthy, self.processes.keys() - {"prepare"})), "every health check", 120)
        return self

    def run(self, name):
        command = [self._local(name, word) for word in SERVICES[name.partition("-")[0]]["command"]]
        with self._log.open("a") as log:
            self.processes[name] = subprocess.Popen(command, env=self._env(name), cwd=ROOT, stdout=log, stderr=log)
        return self.processes[name]

    def is_healthy(self, name):
        form, *words = (self._local(name, word) for word in SERVICES[name.partition("-")[0]]["healthcheck"]["test"])
        command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        return subprocess.run(command, env=self._env(name) | {"no_proxy": "*"}, capture_output=True).returncode == 0

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.wait()
        for closing in (self.http, self.redis, self.postgres):
            closing.close()

    def _local(self, name, word):
        return word.replace("0.0.0.0", "127.0.0.1").replace("8000", str(self.ports.get(name))).replace("$$", "$")

    def _env(self, name):
        return self.env | {"KSCHED_HEARTBEAT_FILE": str(self.folder / f"{name}.beat"), "C_FORCE_ROOT": "1"}
