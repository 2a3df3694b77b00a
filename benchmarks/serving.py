"""A model in other programs: each call and route, and `slotsmith serve` under many clients.

python benchmarks/serving.py --data DIR [--clients 50] [--seconds 60]

Each client sends its next turn as soon as it has the last one's answer.
"""

import argparse
import asyncio
import random
import re
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from timeit import repeat

import httpx
import orjson
import pandas
import spacy
from slotsmith import load_model
from speed_inputs import add_decisions, read, train_model


async def client(port, texts, until, waits):
    """Raw streams, since a full HTTP client would take more time than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while (started := time.perf_counter()) < until:
        text = random.choice(texts)
        body = orjson.dumps({"text": text})
        writer.write(
            b"POST /label HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        )
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        assert head.startswith(b"HTTP/1.1 200") and orjson.loads(answer)["text"] == text, answer
        waits.append(time.perf_counter() - started)
    writer.close()


async def load(port, texts, clients, seconds):
    waits, until = [], time.perf_counter() + seconds
    jobs = (client(port, texts, until, waits) for _ in range(clients))
    errors = [error for error in await asyncio.gather(*jobs, return_exceptions=True) if error]
    cuts = quantiles(waits, n=100)
    print(
        f"{clients} clients, {seconds} s: {len(waits):,} requests, {len(errors)} errors, "
        f"p50 {cuts[49] * 1000:.1f} ms, p95 {cuts[94] * 1000:.1f} ms",
        *errors[:3],
    )


def calls(folder, port, texts):
    """The median of several calls, in milliseconds. A route's time includes its client's."""
    model, nlp = load_model(folder), spacy.blank("en")
    nlp.add_pipe("slotsmith", config={"model": folder})
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def post(route, **body):
        http.post(route, json=body).raise_for_status()

    def milliseconds(call, *arguments, repeats=51):
        spent = repeat(lambda: call(*arguments), "gc.enable()", number=1, repeat=repeats)
        return f"{median(spent) * 1000:,.1f}"

    many = {
        "label": model.label,
        "label_frame": lambda some: model.label_frame(pandas.DataFrame({"text": some})),
        "nlp.pipe, tokenising included": lambda some: list(nlp.pipe(some)),
        "POST /label/batch": lambda some: post("/label/batch", turns=[{"text": t} for t in some]),
    }
    print("| milliseconds | one turn | 10,000 turns |\n| --- | --- | --- |")
    for name, call in many.items():
        large = milliseconds(call, texts[:10_000], repeats=3)
        print(f"| {name} | {milliseconds(call, texts[:1])} | {large} |")
    for route in ("/label", "/model/parse"):
        print(f"| POST {route} | {milliseconds(partial(post, route, text=texts[0]))} | |")
    for route in ("/schema", "/health"):
        print(f"| GET {route} | {milliseconds(http.get, route)} | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    turns = read(arguments.data / "snips" / "train.jsonl.gz")
    texts = [turn["text"] for turn in turns]
    with TemporaryDirectory() as folder:
        train_model(turns[::4], Path(folder), effort=0.5)
        add_decisions(Path(folder), turns[::4], Path(folder))
        program = shutil.which("slotsmith", path=Path(sys.executable).parent)
        command = [program, "serve", "--model-dir", folder, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
                calls(folder, port, texts)
                asyncio.run(load(port, texts, 1, 3))
                asyncio.run(load(port, texts, arguments.clients, arguments.seconds))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
