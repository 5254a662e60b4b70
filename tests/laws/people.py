"""What people rule in one history. Each method types the command, and tells the referee what was ruled."""

from tests.laws.knowledge import NO_ROWS, Partition, Waiver
from tests.support.lab import SIGNED


def says_to_undo(incident):
    """In a delivery, it is the finding that names the command."""
    return any("`withdraw --undo`" in (finding["detail"] or "") for finding in incident["findings"])


class People:
    def __init__(self, site, names, referee):
        self.site, self.names, self.referee, self.known = site, names, referee, referee.known
        # The partitions taken back since the referee last looked.
        self.taken_back = set()

    def rule(self, event):
        batch = self.known.producer.latest
        if event == "authorize":
            for feed in self.known.settings.feeds:
                self.authorize(feed, batch)
        elif event == "waive":
            for feed in self.known.settings.feeds:
                self.waive(feed, batch)
        elif event == "revoke":
            self.revoke()
        elif event == "undo":
            for withdrawn in sorted({partition.batch for partition in self.known.withdrawn}):
                self.undo(withdrawn)
        else:
            self.withdraw(batch, ["a"] if event == "withdraw" else [])

    def authorize(self, feed, batch, typed=None):
        done = self.site.command(*(typed or ["authorize", *self._batch(batch), *SIGNED]), feed=feed)
        if done.exit_code == 0:
            self.authorized(feed, batch)
        return done

    def authorized(self, feed, batch):
        manifest = self.known.manifest(feed, batch)
        if manifest is None or manifest != self.known.agreed.get((feed, batch)) or self.known.settings_changed:
            self.referee.stir()
        if manifest:
            self.known.agreed[feed, batch] = manifest
            self.known.cancelled.discard((feed, batch))
        else:
            self.known.cancelled.add((feed, batch))

    def waive(self, feed, batch, typed=None):
        if (feed, batch) not in self.referee.incidents and not self.known.disturbed:
            return None
        self.referee.stir()
        done = self.site.command(*(typed or ["waive", *self._batch(batch), "--expires=1d", *SIGNED]), feed=feed)
        if done.exit_code == 0:
            findings = self.site.by_history([done.json | {"feed": feed}]).popitem()[1][feed, batch]["findings"]
            tenants = {one["tenant_id"] for one in findings if one["reason"] != "STALE"}
            counts = {tenant: len(self.known.landed(Partition(feed, batch, tenant))) for tenant in tenants}
            accepts_age = any(one["reason"] == "STALE" for one in findings)
            self.known.waivers.append(Waiver(done.json["waiver_id"], feed, batch, counts, accepts_age))
        return done

    def revoke(self):
        while self.known.waivers:
            self.referee.stir()
            waiver = self.known.waivers.pop()
            self._must_work(self.site.command("waive", "--revoke", waiver.number, *SIGNED, feed=waiver.feed), "revoke")

    def withdraw(self, batch, tenants):
        known, view = self.known, self.referee.view
        chosen = {p for p in {*known.written, *view.rows} if p.batch == batch and p.tenant in (tenants or p)}
        # A partition that has lost its rows in a restore can get them back from the landing table.
        at_stake = {
            partition: rows
            for partition in chosen
            if (rows := known.written.get(partition) or view.of(partition))
            and partition.tenant not in known.erased
            and rows not in known.withdrawn.get(partition, ())
            and (view.of(partition) or (known.disturbed and rows <= known.landed(partition)))
        }
        if not at_stake:
            return
        self.referee.stir()
        named = [f"--tenant={self.names.tenant(tenant)}" for tenant in tenants]
        done = self.site.command("withdraw", *self._batch(batch), *named, *SIGNED)
        # Rows that another batch has replaced are no longer this one's to withdraw.
        at_stake = {p: rows for p, rows in at_stake.items() if not known.is_restated(p, view)}
        if at_stake:
            self._must_work(done, "withdraw")
        if done.exit_code == 0:
            self.taken_back |= chosen
            known.lifted -= chosen
            for partition, rows in at_stake.items():
                # With no published row to go by, the command covers all that has landed.
                taken = rows if view.of(partition) else known.landed(partition)
                known.withdrawn[partition] = known.withdrawn.get(partition, NO_ROWS) | {taken}

    def undo(self, batch, typed=None):
        known = self.known
        self.referee.stir()
        done = self.site.command(*(typed or ["withdraw", "--undo", *self._batch(batch), *SIGNED]))
        lifted = {partition: sets for partition, sets in known.withdrawn.items() if partition.batch == batch}
        if any(self.referee.view.state(partition) == "withdrawn" for partition in lifted) and not known.disturbed:
            self._must_work(done, "withdraw --undo")
        for partition, sets in lifted.items() if done.exit_code == 0 else ():
            del known.withdrawn[partition]
            known.lifted.add(partition)
            # Rows that a restore brought back are taken out again before the withdrawal is lifted.
            self.taken_back |= {partition} if known.disturbed else set()
            if partition in known.written and any(known.written[partition] <= rows for rows in sets):
                known.departed -= {(partition, row) for row in known.written[partition]}
        return done

    def erased(self, tenant, done):
        """One `erase` serves many histories, so the stage types it."""
        self.referee.stir()
        self.known.erased.discard(tenant)
        if self._must_work(done, "erase"):
            self.known.erased.add(tenant)
            self.taken_back |= {partition for partition in self.referee.view.rows if partition.tenant == tenant}

    def follow_advice(self, feed, batch, incident):
        """Type the rulings that `status` advises for a batch, and say whether there were any."""
        manifest, typed = self.known.manifest(feed, batch), False
        tenants = [self.names.tenant(one["tenant_id"]) for one in incident["findings"] if one["tenant_id"]]
        blanks = {"REVISION": manifest and f"r{manifest.revision}", "TENANT": min(tenants, default=None)}
        for step in incident["next_steps"]:
            words = [blanks.get(word) or word for word in step["arguments"]]
            if words[:1] == ["authorize"]:
                done = self.authorize(feed, batch, words)
            elif words[:1] == ["waive"]:
                done = self.waive(feed, batch, words)
            elif words[:1] == ["withdraw"] and "--undo" in words:
                done = self.undo(batch, words)
            elif words[:1] == ["withdraw"] and (emptied := self._emptied(feed, batch, incident)):
                self.withdraw(batch, emptied)
                typed = True
                continue
            else:
                continue
            typed |= self._must_work(done, f"the {words[0]} that status advises", law=5)
        if not typed and says_to_undo(incident):
            typed = self._must_work(self.undo(batch), "the withdraw that status advises", law=5)
        return typed

    def _emptied(self, feed, batch, incident):
        """A minimum can state any count but 0, so only an emptied partition needs a person to let its rows go."""
        removed = {one["tenant_id"] for one in incident["findings"] if one["reason"] == "ROWS_REMOVED"}
        return sorted(tenant for tenant in removed if not self.known.landed(Partition(feed, batch, tenant)))

    def _must_work(self, done, what, law=3):
        if done.exit_code:
            self.referee.report(what, [(law, f"{what} is refused", done.stderr.strip().splitlines()[-1])])
        return done.exit_code == 0

    def _batch(self, batch):
        return "--batch", self.names.batch(batch)
