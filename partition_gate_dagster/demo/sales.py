"""The demo's story of a table that is updated in place and has no counts: a half-loaded day, and a moved row."""

from datetime import date, timedelta

from partition_gate_dagster.demo.stage import Stage
from partition_gate_dagster.ledger.partition_status import Partition

_LAST_DAY = date(2026, 9, 22)


def play(stage: Stage) -> None:
    db, narrator, last = stage.db, stage.narrator, Partition("south", _LAST_DAY)
    narrator.chapter("4. A table that changes, with no counts")
    narrator.tell("A loader upserts two stores' sales, and a roster says only that each store owes some rows a day.")
    narrator.tell("After four whole weeks, the load stops half way through the south store's Tuesday:")
    db.execute("demo/create_sales.sql", last_day=_LAST_DAY)
    db.execute("demo/sync_sales.sql", half_of=_LAST_DAY)
    stage.judge("sales", last)

    monday = _LAST_DAY - timedelta(days=1)
    sale = db.value("select min(sale_id) from tills.sales where sold_on = {{ day }}", day=monday)
    narrator.chapter(f"The next load brings the rest, and moves sale {sale} from Monday to Tuesday:")
    db.execute("update tills.at_the_tills set sold_on = {{ day }} where sale_id = {{ sale }}", day=_LAST_DAY, sale=sale)
    db.execute("demo/sync_sales.sql", half_of=None)
    stage.judge("sales", last)
    published = stage.project.feed("sales").published.relation
    days = db.column("select sold_on from {{ published }} where sale_id = {{ sale }}", published=published, sale=sale)
    narrator.tell(f"Sale {sale} is published on {' and '.join(map(str, days))} only.")
