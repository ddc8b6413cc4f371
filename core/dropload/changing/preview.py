"""Says what today's feed would do to its tables, and changes nothing."""

from dataclasses import dataclass, field

from dropload.changing.differences import ColumnChange, compare
from dropload.changing.migration_plan import checked_plan
from dropload.changing.stored_rows import StoredRows
from dropload.codes import Reason, Status
from dropload.commit.holds.by_mode import open_change_of_mode
from dropload.commit.holds.messages import shown_name
from dropload.commit.schema import instead_of_dropping
from dropload.errors import NeedsMigration
from dropload.feeds import Feed
from dropload.ledger.forgotten import Forgotten
from dropload.ledger.ledger import Ledger
from dropload.loads import Outcome
from dropload.places import Place
from dropload.steps.dry_run import dry_run
from dropload.steps.skipping import without_forgotten
from dropload.wording import count

FILES_READ = 5


@dataclass
class Preview:
    feed: str
    files_read: int = 0
    table_changes: list[str] = field(default_factory=list)  # Sentences about tables and columns.
    migration: str | None = None  # The command that those changes need, if any.
    migration_reads_files: bool = False
    row_changes: list[str] = field(default_factory=list)  # Sentences about files, and about whole rows.
    value_changes: dict[str, ColumnChange] = field(default_factory=dict)  # By column.

    @property
    def needs_rebuild(self) -> bool:
        return bool(self.row_changes or self.value_changes)

    @property
    def has_differences(self) -> bool:
        return bool(self.table_changes) or self.needs_rebuild


def preview(place: Place, feed: Feed) -> Preview:
    """Compare a feed with its tables and, if it has been edited, with the rows of its last files."""
    found = Preview(feed.name)
    with place.warehouse.session() as session:
        try:
            plan = checked_plan(session, feed, place.catalog())
        except NeedsMigration as need:
            return Preview(feed.name, table_changes=[need.with_command(place.command)])
        found.table_changes += [*plan.changes(), *instead_of_dropping(plan.main_table)]
        if plan.is_needed:
            found.migration = place.command(*plan.refusal().arguments)
            found.migration_reads_files = any(StoredRows(session, plan).reasons_to_read_files())
        feed, has_table = plan.feed_under_old_name, plan.main_table.stored_as == plan.feed_under_old_name.name
        ledger = Ledger.read(session, feed)
        doubt = open_change_of_mode(session, ledger) if has_table and not plan.is_needed else None
    if doubt:
        found.row_changes.append(f"{doubt.evidence} The next file would be held.")
    loads = ledger.standing.values() if has_table else ()
    standing = (load for load in loads if ledger.rows_left(load) or not load.rows_loaded)
    # A transform's code is no part of the feed's hash, so it may always have changed.
    outdated = [load for load in standing if load.feed_hash != feed.hash or feed.transform]
    for load in sorted(outdated, key=lambda load: load.created_at)[-FILES_READ:]:
        _read_again(place, ledger, load, found)
    return found


def _read_again(place: Place, ledger: Ledger, load: Outcome, found: Preview) -> None:
    feed, name = ledger.feed, shown_name(load)
    if not place.keeps(load.delivery):
        found.row_changes.append(f"{name} is no longer kept, so it can't be compared.")
        return
    run = dry_run(place.store, load.delivery, feed, place.feeds_folder, secrets=place.secrets)
    try:
        if run.findings.reason == Reason.SECRET:
            found.row_changes.append(f"{name} can't be compared. {run.findings.message}")
            return
        found.files_read += 1
        if run.findings.status in (Status.REFUSED, Status.FAILED):
            found.row_changes.append(f"{name} would be {run.findings.status}. {run.findings.message}")
            return
        with place.warehouse.session() as session:
            staged = without_forgotten(run.load, Forgotten.read(session, feed), place.store)
            addresses = list(map(place.store.address, staged.keys(feed.name)))
            changes = compare(session, feed, load, addresses, run.findings.absent_columns)
    finally:
        place.store.clear(run.load.plan.folder)
    if changes.rows_lost:
        found.row_changes.append(f"{name} would lose {count(changes.rows_lost, 'row')}.")
    if changes.rows_gained:
        found.row_changes.append(f"{name} would gain {count(changes.rows_gained, 'row')}.")
    for column, change in changes.columns.items():
        found.value_changes[column] = found.value_changes.get(column, ColumnChange()) + change
