"""Runs `surfcon count` on Apache Spark, for corpora that outgrow one machine.

    spark-submit count_on_spark.py [--parquet PATH] [--partitions N] [--surfcon FILE] COUNT_OPTIONS...

Spark only moves and adds. Reading, extraction, windows and the privacy rules are surfcon's own.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

FINDS = [f"find{place}" for place in range(10)]
COUNTS = ["windows", "patients", "mentions"]
TABBED = r"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'"


class Cluster:
    def __init__(self, spark: SparkSession, surfcon: Path, plan: Path, partitions: int) -> None:
        self.spark, self.surfcon, self.plan, self.partitions = spark, surfcon, plan, partitions
        self.binary = self.send(surfcon, "surfcon")
        self.sent_plan = self.send(plan, "first.plan")

    def send(self, file: Path, name: str) -> str:
        """Sends a file to the executors, and returns its path there."""
        copy = shutil.copy(file, self.plan.with_name(name))
        self.spark.sparkContext.addFile(str(copy))
        return str(copy) if str(self.spark.sparkContext.master).startswith("local") else f"./{name}"

    def pipe(self, lines: DataFrame, stage: str, columns: str) -> DataFrame:
        """Pipes each partition through a stage. Rows stay in the JVM, which is far quicker than Python."""
        threads = int(self.spark.conf.get("spark.task.cpus", None) or 1)
        command = f"RAYON_NUM_THREADS={threads} {shlex.join([self.binary, 'count-part', stage, self.sent_plan])}"
        literal = command.replace("\\", "\\\\").replace("'", "\\'")
        lines.createOrReplaceTempView(f"before_{stage}")
        query = f"SELECT TRANSFORM (line) USING '{literal}' AS ({columns}) {TABBED} FROM before_{stage}"
        return self.spark.sql(query)

    def sums(self, notes: DataFrame, stage: str, numbers: list[str]) -> DataFrame:
        parts = self.pipe(notes, stage, ", ".join(["key STRING"] + [f"{name} BIGINT" for name in numbers]))
        return parts.groupBy("key").agg(*[sql.sum(name).alias(name) for name in numbers])

    def feed(self, sums: DataFrame, stage: str) -> int:
        """Streams the sums through a stage on the driver, and returns its exit status."""
        lines = sums.select(sql.concat_ws("\t", *sums.columns).alias("line"))
        block = sql.pmod(sql.hash("line"), sql.lit(64 * self.partitions))
        blocks = lines.groupBy(block).agg(sql.array_join(sql.collect_list("line"), "\n").alias("text"))
        with subprocess.Popen([self.surfcon, "count-part", stage, self.plan], stdin=subprocess.PIPE) as process:
            assert process.stdin
            for row in blocks.toLocalIterator():
                process.stdin.write(row.text.encode() + b"\n")
            process.stdin.write(b"\n")
        return process.returncode


def count(cluster: Cluster, sources: DataFrame, kb_only: bool, edge_floor: int) -> int:
    notes = cluster.pipe(sources, "read", "patient STRING, line STRING").repartition(cluster.partitions, "patient")
    if not kb_only:
        notes = notes.persist(StorageLevel.DISK_ONLY)
        if status := cluster.feed(cluster.sums(notes, "discover", FINDS), "choose"):
            return status
        cluster.sent_plan = cluster.send(cluster.plan, "second.plan")
    sums = cluster.sums(notes, "tally", COUNTS)
    # The last stage applies the floor too. Dropping these edges here spares the driver most of the rows.
    return cluster.feed(sums.filter(~sums.key.startswith('{"Edge"') | (sums.patients >= edge_floor)), "write")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--parquet", help="notes as Parquet, at any path that Spark reads, in place of count's files")
    parser.add_argument("--partitions", type=int, default=200, help="parts of about 200 MB of text are best")
    parser.add_argument("--surfcon", default="surfcon", help="the program, built for the executors' system")
    own, options = parser.parse_known_args()
    if not (surfcon := shutil.which(own.surfcon)):
        parser.error(f"cannot find {own.surfcon}; name it with --surfcon")
    with tempfile.TemporaryDirectory() as scratch:
        plan = Path(scratch) / "plan"
        corpus = ["-"] if own.parquet else []
        planned = subprocess.run(
            [surfcon, "count", *corpus, *options, "--plan", plan], stdout=subprocess.PIPE, check=False
        )
        if planned.returncode:
            return planned.returncode
        settings = json.loads(planned.stdout)
        files = settings["files"]
        if "-" in files and not (own.parquet and len(files) == 1):
            parser.error("give either files or --parquet")
        spark = SparkSession.builder.appName("surfcon count").getOrCreate()
        if own.parquet:
            row = sql.to_json(sql.struct("*"), {"ignoreNullFields": "false"})
            sources = spark.read.parquet(own.parquet).select(row.alias("line"))
        else:
            sources = spark.range(len(files), numPartitions=min(len(files), own.partitions)).toDF("line")
        cluster = Cluster(spark, Path(surfcon).resolve(), plan, own.partitions)
        return count(cluster, sources, settings["rules"]["kb_only"], settings["policy"]["edge_floor"])


if __name__ == "__main__":
    sys.exit(main())
