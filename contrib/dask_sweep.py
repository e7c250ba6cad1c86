"""Run a lagsim sweep on Dask, one shard to a task, and merge the shards.

usage: dask_sweep.py --shards 8 --out DIR [--scheduler ADDRESS] -- SCENARIO [SWEEP FLAGS...]

Workers need lagsim and the scenario at the same paths. They need no shared folder for results.
Without --scheduler it starts a local cluster that listens on 127.0.0.1 only.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from distributed import Client, LocalCluster


def run_shard(lagsim: str, sweep: list[str], index: int, count: int) -> bytes:
    with tempfile.TemporaryDirectory() as out:
        command = [lagsim, "sweep", *sweep, "--jobs=1", f"--shard={index}/{count}", f"--out={out}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return (Path(out) / "runs.jsonl").read_bytes()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shards", type=int, required=True)
    parser.add_argument("--out", required=True)
    parser.add_argument("--scheduler")
    parser.add_argument("--lagsim", default="lagsim", help="the command to run")
    parser.add_argument("sweep", nargs="+")
    args = parser.parse_args()

    # Bad input is reported once, before any worker starts.
    if code := subprocess.call([args.lagsim, "sweep", *args.sweep, "--dry-run"], stdout=sys.stderr):
        return code
    cluster = args.scheduler or LocalCluster(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", worker_dashboard_address="127.0.0.1:0"
    )
    with Client(cluster) as client, tempfile.TemporaryDirectory() as shards:
        tasks = [
            client.submit(run_shard, args.lagsim, args.sweep, index, args.shards)
            for index in range(args.shards)
        ]
        folders = [Path(shards) / str(index) for index in range(args.shards)]
        for folder, task in zip(folders, tasks, strict=True):
            folder.mkdir()
            (folder / "runs.jsonl").write_bytes(task.result())
        return subprocess.call([args.lagsim, "merge", *map(str, folders), "--out", args.out])


if __name__ == "__main__":
    sys.exit(main())
