"""Works out what a migration must do to make a feed's tables fit it. It changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from dropload.commit import edits, schema
from dropload.commit.table_fit import TableFit
from dropload.errors import FeedError, NeedsMigration
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog
from dropload.ledger.lookups import last_of_feed
from dropload.seams import Session
from dropload.tables import progress_name, tables_of


@dataclass(frozen=True)
class MigrationPlan:
    feed: Feed
    feed_under_old_name: Feed  # Today's feed, with the name that its history has so far.
    fits: Sequence[TableFit]  # The feed's own table comes first.
    in_the_way: Sequence[str]  # Empty tables that have a name which an old table is to get.

    @classmethod
    def of(cls, session: Session, feed: Feed) -> Self:
        old_name = edits.name_so_far(session, feed)
        if feed.renamed_from and old_name == feed.name and last_of_feed(session, feed.renamed_from):
            raise FeedError(
                f"{feed.name} and {feed.renamed_from} have both loaded files, and two histories can't become "
                f"one. Remove renamed_from from {feed.name}.yaml."
            )
        feed_under_old_name = feed.model_copy(update={"name": old_name, "renamed_from": None})
        admin, fits, in_the_way = session.table_admin(), [], []
        names = admin.names()
        for old, new in zip(tables_of(feed_under_old_name), tables_of(feed), strict=True):
            fit = TableFit.of(session, feed, new, old.name if old.name in names else None)
            if fit.stored_as:
                fit = replace(fit, stored_partitions=admin.partitions_of(fit.stored_as, new))
            if fit.stored_as not in (None, new.name) and new.name in names:
                in_the_way.append(new.name)
            fits.append(fit)
        return cls(feed, feed_under_old_name, fits, in_the_way)

    @property
    def renames_the_feed(self) -> bool:
        return self.feed_under_old_name.name != self.feed.name

    @property
    def is_needed(self) -> bool:
        return self.renames_the_feed or any(fit.needs_migration for fit in self.fits)

    @property
    def keeps_grants(self) -> bool:
        """Whether the new tables get the old ones' grants at once, or else theirs from the next deploy.

        Terraform couldn't revoke a grant that went to a new name, and a new column may be sensitive.
        """
        new_columns = {new.name for new in self.main_table.added}
        return not self.renames_the_feed and new_columns.isdisjoint(self.feed.sensitive_columns)

    @property
    def dropped_columns(self) -> list[str]:
        return schema.dropped_columns(self.feed, self.fits)

    @property
    def main_table(self) -> TableFit:
        return self.fits[0]

    @property
    def summary_tables(self) -> Sequence[TableFit]:
        return self.fits[1 : 1 + len(self.feed.summaries)]

    @property
    def mode_tables(self) -> Sequence[TableFit]:
        """The tables that the write mode keeps for itself."""
        return self.fits[1 + len(self.feed.summaries) :]

    def changes(self) -> list[str]:
        """Describe each change, whether or not it needs a migration."""
        changes = [change for fit in self.fits for change in (*fit.unsafe_changes(), *fit.safe_changes())]
        if self.renames_the_feed:
            changes.insert(0, f"The history of {self.feed_under_old_name.name} passes to {self.feed.name}.")
        return changes

    def replaced(self, *, reads_files: bool) -> Sequence[TableFit]:
        """Return the tables to replace. Where only summaries differ, the rows' own table stays."""
        others_fit = not any(fit.needs_migration or fit.added for fit in (self.main_table, *self.mode_tables))
        return self.summary_tables if others_fit and not (reads_files or self.renames_the_feed) else self.fits

    def refusal(self) -> NeedsMigration:
        """Make the error that stops a deploy until this migration has run."""
        return schema.misfit(self.feed, self.fits)


def checked_plan(session: Session, feed: Feed, catalog: Catalog) -> MigrationPlan:
    """Return a feed's plan. Raise NeedsMigration for a stopped migration, or an undeclared rename."""
    edits.require_no_undeclared_rename(session, feed, catalog)
    plan = MigrationPlan.of(session, feed)
    schema.require_no_open_migration(session, feed, plan.fits)
    if any(session.fields_of(progress_name(name)) for name in (feed.renamed_from, feed.name) if name):
        raise schema.open_migration(feed)
    return plan
