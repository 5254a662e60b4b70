"""Turns the faults of one script into a short report, with the command that plays each again."""

from collections import defaultdict

_MOST_OF_A_KIND = 6


def shortest(faults):
    """Leave out each fault whose history only adds events to that of another of its kind."""
    kept = []
    for fault in sorted(faults, key=lambda fault: len(fault.history.events)):
        if not any(other.what == fault.what and _is_within(other.history, fault.history) for other in kept):
            kept.append(fault)
    return kept


def _is_within(short, long):
    events = iter(long.events)
    same_start = short.opening == long.opening and short.old <= long.old
    return same_start and all(event in events for event in short.events)


def describe(settings, faults):
    kinds, lines = defaultdict(list), [f"Settings: {settings or 'the defaults'}"]
    for fault in shortest(faults):
        kinds[fault.law, fault.what].append(fault)
    for (law, what), of_kind in sorted(kinds.items()):
        lines.append(f"Law {law}: {what}")
        lines += [f"    {one.history}  (at {one.step}: {one.where})" for one in of_kind[:_MOST_OF_A_KIND]]
        lines += [f"    and {len(of_kind) - _MOST_OF_A_KIND} more"] * (len(of_kind) > _MOST_OF_A_KIND)
    history = f"{settings} {shortest(faults)[0].history}".strip()
    return "\n".join([*lines, f"To play one alone: pytest tests/laws -s --history '{history}'"])


def narrate(referee, step):
    """Say what one step reported, and what consumers see after it if that has changed."""
    lines = [f"{' '.join(referee.history.events[: referee.played]) or 'the opening'} > {step.command}"]
    for (feed, batch), report in step.reports.items():
        findings = [
            f"{one['reason']}({one['tenant_id'] or 'batch'}{', accepted' * bool(one['accepted_by'])})"
            for one in report["findings"]
        ]
        lines.append(f"    {feed}/{batch}: {' '.join([report['final_decision'], *findings, *report['problems']])}")
        waits = {one["detail"] for one in report["findings"] if one["reason"] == "DELIVERY_INCOMPLETE"}
        lines += [f"      {detail}" for detail in sorted(waits)]
    for partition in sorted({*step.after.status, *step.after.rows}) if step.after != step.before else ():
        counts = f"{len(step.after.of(partition))} published, {len(referee.known.landed(partition))} landed"
        lines.append(f"        {partition}: {step.after.state(partition)}, {counts}")
    return "\n".join(lines)
