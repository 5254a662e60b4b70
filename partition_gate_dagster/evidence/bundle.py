"""Writes a bundle's files in a local folder, and reads the decision's facts back from them."""

import gzip
import hashlib
import io
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from partition_gate_dagster.evidence import layout
from partition_gate_dagster.evidence.decision import Facts, decide
from partition_gate_dagster.evidence.records import (
    Finding,
    MeasuredBatch,
    Receipts,
    RowTestResult,
    RunRecord,
    Waiver,
    as_plain,
)
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.dbt import summary

_TABLES = {
    layout.MANIFEST: "judged_manifest",
    layout.COMPLETIONS: "judged_completion",
    layout.FINDINGS: "finding",
}


def export_ledger(db: Database, folder: Path, feed: str, gate_run_id: str, batch_ids: list[str]) -> None:
    """Stream what the run recorded into the folder, so that no table is ever held in memory."""
    values = {"feed": feed, "gate_run_id": gate_run_id, "batch_ids": batch_ids}
    queries = {name: db.render("evidence/rows_of_run.sql", table=table, **values) for name, table in _TABLES.items()}
    queries[layout.CENSUS] = db.render("evidence/census.sql", **values)
    queries[layout.BATCHES] = db.render("evidence/batches.sql", **values)
    queries[layout.WAIVERS] = db.render("evidence/active_waivers.sql", **values)
    for name, query in queries.items():
        with (folder / name).open("wb") as stream:
            db.copy("evidence/export.sql", stream, query=query, gate_run_id=gate_run_id)
        _shrink(folder / name)


def write_row_tests(folder: Path, results: list[RowTestResult]) -> None:
    (folder / layout.ROW_TESTS).write_text("".join(result.model_dump_json() + "\n" for result in results), "utf-8")


def digests(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of every file under the folder, by its path within it."""
    return {
        path.relative_to(folder).as_posix(): sha256(path) for path in sorted(folder.rglob("*")) if not path.is_dir()
    }


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def sums_text(sums: dict[str, str]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(sums.items())).encode()


def complete(folder: Path, receipts: Receipts) -> None:
    """Add the receipts and the sums to a folder that has everything else."""
    with (folder / layout.RECEIPTS).open("wb") as stream:
        stream.writelines(document(receipts))
    _shrink(folder / layout.RECEIPTS)
    (folder / layout.SUMS).write_bytes(sums_text(digests(folder)))


def document(record: RunRecord | Receipts) -> Iterator[bytes]:
    """Give a record's file in pieces."""
    yield from map(str.encode, json.JSONEncoder(ensure_ascii=False, indent=1, default=as_plain).iterencode(record))
    yield b"\n"


def receipts_from(folder: Path, run: RunRecord) -> Receipts:
    """Decide from the files alone. A gate run and `verify` both come through here."""
    results = folder / layout.DBT_TEST_RESULTS
    tests = json.loads(results.read_bytes())["results"] if results.exists() else []
    with opened(folder, layout.FINDINGS) as stream:
        # The parser shares equal strings between findings.
        findings = list(map(TypeAdapter(Finding).validate_json, stream))
    facts = Facts(
        run=run,
        batches=[MeasuredBatch(**line) for line in lines(folder, layout.BATCHES)],
        findings=findings,
        waivers=[Waiver(**line) for line in lines(folder, layout.WAIVERS)],
        row_tests=[RowTestResult(**line) for line in lines(folder, layout.ROW_TESTS)],
        test_results={test["unique_id"]: {**test, "message": summary(test["message"] or "")} for test in tests},
    )
    receipts, deferred = decide(facts)
    return Receipts(run_digest=sha256(folder / layout.RUN), receipts=receipts, deferred=deferred)


def lines(folder: Path, name: str) -> Iterator[dict[str, Any]]:
    with opened(folder, name) as stream:
        yield from map(json.loads, stream)


def opened(folder: Path, name: str) -> io.BufferedIOBase:
    packed = folder / f"{name}.gz"
    return gzip.open(packed) if packed.exists() else (folder / name).open("rb")


def _shrink(path: Path) -> None:
    packed = path.with_name(f"{path.name}.gz")
    packed.unlink(missing_ok=True)
    if path.stat().st_size > layout.MOST_PLAIN_BYTES:
        with path.open("rb") as source, gzip.open(packed, "wb", compresslevel=1) as stream:
            shutil.copyfileobj(source, stream)
        path.unlink()
