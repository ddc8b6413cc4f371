"""Answers the questions that a commit asks about files: the job's own, and earlier ones."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dropload import limits
from dropload.commit.findings import Findings
from dropload.commit.late_checks import FindingsAfterChecks, Suspects
from dropload.commit.questions import Beginnings, CheckQuestion, Files, PathValues, Question, Reread
from dropload.commit.writer import Writer
from dropload.errors import FeedError, LoadError
from dropload.feeds import Feed
from dropload.feeds.folder import Catalog
from dropload.formats.columns.paths import path_values
from dropload.formats.opening.members import members_of
from dropload.formats.opening.pgp import Keys
from dropload.formats.readers import sources_in
from dropload.ledger.forgotten import Forgotten
from dropload.loads import Load
from dropload.places import Place
from dropload.steps.faults import unless_interrupted
from dropload.steps.run_checks import CheckedLoad, check_load
from dropload.steps.settle import settle
from dropload.steps.skipping import skipping_forgotten
from dropload.steps.staged_load import stage_load
from dropload.steps.warehouse_checks import CheckAtCommit, suspects_among


def read_here(load: Load, feed: Feed, place: Place, within: str, job: str | None) -> CheckedLoad:
    """Read and check a load in this process. Its files are cleared with the folder `within`."""
    staged = stage_load(
        load, feed, place.store, place.feeds_folder, limits.CHUNK_BYTES, within, place.secrets
    )
    return check_load(settle(staged, place.store, place.feeds_folder), place.store, job)


def catalog_if_any(place: Place) -> Catalog | None:
    """Return today's feeds, or None if there is no feeds folder, as in a pipeline of the user's own."""
    with suppress(FeedError):
        return place.catalog()
    return None


@dataclass
class JobFiles(Files):
    place: Place
    feed: Feed
    loads: dict[str, CheckedLoad]  # By load id: the job's own, and then those that it has read again.
    forgotten: Forgotten

    def __post_init__(self) -> None:
        self.forgotten_seq = self.forgotten.seq

    def run_checks(self, question: CheckQuestion[Any], writer: Writer) -> Any:
        match question:
            case FindingsAfterChecks(load_id, usual_rows, changes):
                feeds = catalog.feeds if (catalog := catalog_if_any(self.place)) else {}
                check = CheckAtCommit(self.loads[load_id], changes, writer, self.place.store, feeds)
                return check.findings(usual_rows)
            case Suspects(_, files):
                return suspects_among(
                    [(self.loads[one.load.id], usual) for one, usual in files], writer, self.place.store
                )
        raise NotImplementedError(type(question).__name__)

    def answer(self, question: Question[Any]) -> Any:
        if isinstance(question, Reread):
            return self._reread(question.load)
        with suppress(LoadError):
            if isinstance(question, PathValues):
                return path_values(question.name, self.feed)
            if isinstance(question, Beginnings):
                return self._beginnings(question)
        return None if isinstance(question, PathValues) else frozenset()

    def _reread(self, load: Load) -> Findings:
        checked = read_here(load, self.feed, self.place, next(iter(self.loads.values())).plan.folder, None)
        self.loads[load.id] = skipping_forgotten(checked, self.forgotten, self.place.store)
        return unless_interrupted(self.loads[load.id].findings)

    def _beginnings(self, question: Beginnings) -> frozenset[str]:
        stored, *others = question.delivery.objects
        if others:
            return frozenset()
        hashes, keys = {}, Keys(self.place.secrets, self.place.feeds_folder)
        with self.place.store.open(stored) as stream:
            for member, whole in islice(members_of(stored, stream, self.feed, keys), 1):
                for source in islice(sources_in(member, whole, self.feed), 1):
                    hashes = source.rows.hashes_at({size for size, _ in question.contents})
        return frozenset(content for size, content in question.contents if hashes.get(size) == content)
