#!/usr/bin/env python3
"""Write four weeks of telemetry for three made-up teams, as a collector's file exporter would.

    scripts/example-telemetry.py otel

It needs only Python. The same arguments always give the same files.
"""

import argparse
import dataclasses
import datetime
import json
import pathlib
import random
from collections.abc import Iterator

START = datetime.datetime(2026, 11, 2, tzinfo=datetime.timezone.utc).timestamp()
DAYS = 28
RELEASE = "2.1.330"
MODEL = "claude-sonnet-4-6"
# Dollars for a million tokens: uncached input, cache writes, cache reads and output.
PRICES = (3, 3.75, 0.3, 15)
COMPACTS_AT = 167_000
CACHE_SECONDS = 300
BATCH = 40
BUILT_IN = ["Read", "Bash", "Edit", "Grep"]
TOOLS = {
    "github": ["pull_request_read", "list_issues", "search_code"],
    "grafana": ["query_prometheus", "search_dashboards", "list_datasources"],
    "sentry": ["search_issues", "search_events", "find_projects"],
}

Fields = dict[str, str | int | float]
Event = tuple[float, str, Fields]


@dataclasses.dataclass
class Team:
    name: str
    people: int
    servers: list[str]
    searches: bool
    startup_tokens: int


TEAMS = [
    Team("payments", 12, ["github", "sentry"], searches=True, startup_tokens=27_000),
    Team("analytics", 8, ["github", "grafana"], searches=False, startup_tokens=86_000),
    Team("mobile", 6, ["github"], searches=True, startup_tokens=25_000),
]


class Session:
    """One conversation, which grows by each reply and result and is compacted when it is full."""

    def __init__(self, team: Team, now: float, rng: random.Random) -> None:
        self.team, self.now, self.rng = team, now, rng
        self.context, self.cached, self.cached_at = team.startup_tokens, 0, now
        self.loaded: set[str] = set()

    def events(self) -> Iterator[Event]:
        for server in self.team.servers:
            yield self.now, "mcp_server_connection", {"status": "connected", "server_name": server}
        for _ in range(1 + int(self.rng.expovariate(1 / 4))):
            self.now += self.rng.lognormvariate(4.3, 1.1)
            length = int(self.rng.lognormvariate(5, 1))
            self.context += length // 4
            yield self.now, "user_prompt", {"prompt_length": str(length), "prompt": "<REDACTED>"}
            for _ in range(int(self.rng.expovariate(1 / 10))):
                yield from self.step()
            yield from self.request(self.output())

    def step(self) -> Iterator[Event]:
        if self.rng.random() > 0.05:
            yield from self.call(self.rng.choice(BUILT_IN), self.output(), self.result())
            return
        server = self.rng.choice(self.team.servers)
        tool = self.rng.choice(TOOLS[server])
        if self.team.searches and tool not in self.loaded:
            self.loaded.add(tool)
            yield from self.call("ToolSearch", 80, 500)
        names = json.dumps({"mcp_server_name": server, "mcp_tool_name": tool})
        yield from self.call("mcp_tool", self.output(), self.result(), {"tool_parameters": names})

    def output(self) -> int:
        return int(self.rng.lognormvariate(5.6, 0.9))

    def result(self) -> int:
        return min(20_000, int(self.rng.lognormvariate(5.8, 1.3)))

    def call(self, tool: str, output: int, result: int, more: Fields | None = None) -> Iterator[Event]:
        yield from self.request(output)
        self.now += 0.5
        self.context += result
        sizes: Fields = {"duration_ms": "400", "tool_result_size_bytes": str(result * 3)}
        yield self.now, "tool_result", {"tool_name": tool, "tool_use_id": self.new_id(), **sizes, **(more or {})}

    def request(self, output: int) -> Iterator[Event]:
        if self.context > COMPACTS_AT:
            yield self.send(4_000, "compact")
            yield self.now, "compaction", {"trigger": "auto", "success": "true", "pre_tokens": self.context - 4_000}
            self.context, self.cached = self.team.startup_tokens + 8_000, self.team.startup_tokens - 5_000
            self.loaded.clear()
        yield self.send(output, "repl_main_thread")

    def send(self, output: int, source: str) -> Event:
        read = self.cached if self.now - self.cached_at < CACHE_SECONDS else 0
        tokens = (3, self.context - 3 - read, read, output)
        seconds = 2 + output / 60
        self.cached, self.cached_at = self.context - 3, self.now
        self.now += seconds
        self.context += output
        counts = ("input_tokens", "cache_creation_tokens", "cache_read_tokens", "output_tokens")
        fields: Fields = {"model": MODEL, **dict(zip(counts, tokens, strict=True))}
        fields["cost_usd"] = sum(count * price for count, price in zip(tokens, PRICES, strict=True)) / 1e6
        fields |= {"duration_ms": int(seconds * 1000), "request_id": self.new_id(), "query_source": source}
        return self.now, "api_request", fields

    def new_id(self) -> str:
        return f"{self.rng.getrandbits(96):024x}"


def attributes(fields: Fields) -> list[dict[str, object]]:
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in fields.items()]


def batches(team: Team, person: int, started: float, rng: random.Random) -> Iterator[tuple[float, str]]:
    """A session as lines of the exporter, each after the time at which it is written."""
    session = Session(team, started, rng)
    who: Fields = {"session.id": f"session-{session.new_id()}", "user.id": f"user-{team.name}-{person}"}
    resource = attributes({"service.name": "claude-code", "service.version": RELEASE, "team.id": team.name})
    events = list(enumerate(session.events()))
    for start in range(0, len(events), BATCH):
        records = [
            {
                "timeUnixNano": f"{at * 1000:.0f}000000",
                "body": {"stringValue": f"claude_code.{name}"},
                "attributes": attributes({**who, "event.name": name, "event.sequence": sequence, **fields}),
            }
            for sequence, (at, name, fields) in events[start : start + BATCH]
        ]
        logs = {"scope": {"name": "com.anthropic.claude_code.events"}, "logRecords": records}
        export = {"resourceLogs": [{"resource": {"attributes": resource}, "scopeLogs": [logs]}]}
        yield events[start + len(records) - 1][1][0], json.dumps(export, separators=(",", ":"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path, help="it must not exist yet")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the number of people")
    args = parser.parse_args()
    if args.folder.exists():
        parser.error(f"{args.folder} exists already")
    rng = random.Random(1)
    lines: list[tuple[float, str]] = []
    for team in TEAMS:
        for person in range(team.people * args.scale):
            for day in (day for day in range(DAYS) if rng.random() < (0.9 if day % 7 < 5 else 0.1)):
                lines += batches(team, person, START + 86_400 * day + 3600 * rng.uniform(8, 17), rng)
    lines.sort()
    args.folder.mkdir(parents=True)
    for week in range(DAYS // 7):
        own = (line for at, line in lines if (at - START) // (7 * 86_400) == week)
        (args.folder / f"logs-{week + 1}.json").write_text("".join(f"{line}\n" for line in own), encoding="utf-8")


if __name__ == "__main__":
    main()
