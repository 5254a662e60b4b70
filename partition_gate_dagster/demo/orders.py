"""The demo's story of a delivery: orders and their items go out together, or not at all."""

from datetime import date

from partition_gate_dagster.demo.stage import Stage

_DAY = date(2026, 9, 22)


def play(stage: Stage) -> None:
    narrator = stage.narrator
    narrator.chapter("3. Orders wait for their items")
    narrator.tell("Orders and their items are one delivery. Every count is right, but one price has landed in cents,")
    narrator.tell("so the south store's items miss their control total:")
    stage.db.execute("demo/send_orders.sql", day=_DAY)
    stage.gate("order_items", ["north", "south"], _DAY)
    stage.tell_published("orders")

    narrator.chapter("The price is corrected, and both tables are published in one transaction:")
    stage.db.execute("update shop.raw_order_items set price = 4.50, loaded_at = now() where order_id = 2")
    stage.gate("order_items", ["north", "south"], _DAY)
    stage.tell_published("orders")
