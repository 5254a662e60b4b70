"""Where a partition stands before any rule is applied. This is the only place that decides it.

sql/read_facts.sql gives the facts. The rules, the planner and `partition_status` follow the answer, and selection
leaves the question to the run.
"""

from typing import Literal, NamedTuple

from partition_gate_dagster.gate.plan import State

Standing = Literal[
    # The rules apply to it.
    "judge",
    # It is adopted history, which follows its landing rows with no manifest to check them against.
    "adopted",
    # Its published rows and its state stay as they are, whatever the inputs hold.
    "settled",
    # Another batch stands for its tenant and date.
    "superseded",
    # The authorized manifest no longer declares it, so it leaves when its batch passes.
    "dropped",
    # It was waived or withdrawn, and its inputs have been purged since. It keeps the findings that it had.
    "unverified",
]


class Facts(NamedTuple):
    """What is known about one batch's share of one tenant and date."""

    # What the ledger says stands for it. `lifted` is a withdrawal that was undone, before the rows are out again.
    state: State | Literal["unpublished", "lifted"] = "unpublished"
    has_published_rows: bool = False
    # The manifest has a line for it now.
    declared: bool = True
    # The revision being judged had a line for it when it was authorized.
    authorized: bool = True
    has_landed_rows: bool = False
    has_completion: bool = False
    # Fewer rows have landed than are published. They are `accounted for` if they moved to another partition, or if a
    # completion says that there are none.
    shortfall: Literal["none", "accounted for", "unexplained"] = "none"
    superseded: bool = False
    # The revision being judged against the one that it went out under. An `edited` one has the same name, and was
    # authorized again with this line changed or removed.
    revision: Literal["same", "edited", "new"] = "same"
    retention: Literal["unset", "within", "past"] = "unset"
    # Its batch has a manifest; or had one when it went out; or a person adopted it without one; or none of these.
    manifest: Literal["present", "gone", "adopted", "never seen"] = "present"
    # Where its batch has no landing row left: anywhere, or on this date. `deleted` rows are still there.
    emptied: Literal["no", "date", "batch"] = "no"


def standing_of(facts: Facts, *, audit: bool = False) -> Standing:
    """An audit reports what is in the tables now, so only `landing_retention` settles a partition in one."""
    if facts.state == "unpublished":
        return "superseded" if facts.superseded else _by_the_rules(facts)
    if facts.state in ("waived", "withdrawn", "lifted"):
        return _standing_of_unverified(facts)
    if facts.has_landed_rows and not facts.has_published_rows:
        # It went out empty, so these rows have never been looked at, however old their date is.
        return _by_the_rules(facts)
    if facts.retention == "past":
        return "settled"
    if _is_dropped(facts):
        return "dropped"
    if (_is_purged(facts) and not audit) or (_is_absent(facts) and facts.manifest != "adopted"):
        return "settled"
    return _by_the_rules(facts)


def _standing_of_unverified(facts: Facts) -> Standing:
    """Neither time nor a purge turns a waiver or a withdrawal into a pass."""
    if facts.manifest == "adopted":
        return "adopted"
    if _is_absent(facts) and facts.manifest == "present" and not facts.has_published_rows:
        return "dropped"
    if facts.state == "lifted":
        return "judge"
    if facts.state == "withdrawn":
        return "unverified" if not facts.declared and (_is_purged(facts) or _is_absent(facts)) else "judge"
    if _is_dropped(facts) and facts.retention != "past":
        return "dropped"
    can_be_judged = facts.declared and facts.shortfall == "none" and (facts.has_landed_rows or facts.has_completion)
    if _is_purged(facts) and not can_be_judged:
        return "unverified"
    # Rows that no manifest declared stay, as waived, once the producer has taken them out of the landing table.
    return "settled" if _is_absent(facts) else "judge"


def _by_the_rules(facts: Facts) -> Standing:
    return "adopted" if facts.manifest == "adopted" else "judge"


def _is_absent(facts: Facts) -> bool:
    return not (facts.declared or facts.authorized or facts.has_landed_rows)


def _is_dropped(facts: Facts) -> bool:
    """A purge removes whole dates from the manifest, and authorizing what is left must not drop their rows."""
    if not _is_absent(facts) or facts.manifest != "present":
        return False
    is_edited_out = facts.revision == "edited" and facts.emptied == "no"
    return facts.revision == "new" or is_edited_out or facts.shortfall == "accounted for"


def _is_purged(facts: Facts) -> bool:
    if facts.retention == "past":
        return True
    if facts.manifest == "gone":
        # Young rows that vanish are reported, until someone cancels the lines that declared them.
        return facts.retention == "unset" or facts.shortfall == "none" or not facts.authorized
    # A changed revision may mean the batch to be empty, or its rows to come again.
    return (
        facts.emptied == "batch"
        and facts.retention == "unset"
        and facts.revision == "same"
        and facts.shortfall != "accounted for"
    )
