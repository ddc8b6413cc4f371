"""Commits a feed's checked loads, and removes what was staged."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from dropload.codes import Reason
from dropload.commit.committer import commit
from dropload.commit.findings import Findings
from dropload.control.rebuild_notes import RebuildNotes
from dropload.errors import SomeoneForgotten, TransientError
from dropload.ledger.events import Announcer
from dropload.ledger.forgotten import Forgotten
from dropload.loads import Interruption, Outcome, interruption_key, lacking_secret_key
from dropload.places import Place
from dropload.seams import Store
from dropload.steps.faults import interruption, unless_interrupted
from dropload.steps.job_files import JobFiles, catalog_if_any, read_here
from dropload.steps.run_checks import CheckedLoad
from dropload.steps.skipping import skipping_forgotten


def commit_loads(checked: Sequence[CheckedLoad], place: Place) -> list[Outcome | Interruption]:
    """Commit one feed's loads together. Return a result for each, in no particular order."""
    results: list[Outcome | Interruption] = [
        one.findings for one in checked if isinstance(one.findings, Interruption)
    ]
    waiting = {id(load): load for load in checked if isinstance(load.findings, Findings)}
    try:
        must_read_list = bool(checked[0].plan.load.rebuild or checked[0].plan.feed.has_subjects)
        while waiting:
            try:
                for load, outcome in _committed(list(waiting.values()), place, must_read_list):
                    results.append(outcome)
                    del waiting[id(load)]
            except SomeoneForgotten:
                must_read_list = True
    except Exception as error:
        results += (interruption(error, load.plan.load.id) for load in waiting.values())
    with suppress(TransientError):
        _leave_notes_for_the_sweep(results, place.store)
    with suppress(TransientError):  # Staged files that can't be cleared now expire later.
        place.store.clear(*(load.plan.folder for load in checked))
    return results


def _leave_notes_for_the_sweep(results: Sequence[Outcome | Interruption], store: Store) -> None:
    """Note why a load must be tried again. A job that leaves no note is taken to have died."""
    for result in results:
        if isinstance(result, Interruption):
            store.put(interruption_key(result.load_id), result.cause.encode())
        elif result.reason == Reason.SECRET:
            store.put(lacking_secret_key(result.load_id), b"")


def _committed(
    checked: Sequence[CheckedLoad], place: Place, must_read_list: bool
) -> Iterator[tuple[CheckedLoad, Outcome]]:
    """Commit loads without the rows of forgotten people. Raise SomeoneForgotten if there are new ones."""
    feed, rebuild, forgotten = checked[0].plan.feed, checked[0].plan.load.rebuild, Forgotten()
    if must_read_list:
        with place.warehouse.session() as session:
            forgotten = Forgotten.read(session, feed)
    # A `forget` ends any rebuild, so this must come after the list is read.
    if rebuild and RebuildNotes(place.store).latest(feed.name) != rebuild:
        raise TransientError("The rebuild that this job worked for has ended.")
    loads = checked
    if forgotten.columns and not feed.sensitive_columns:  # Its rejects and messages may quote the values.
        hidden = tuple(c.model_copy(update={"sensitive": c.name in forgotten.columns}) for c in feed.columns)
        feed = feed.model_copy(update={"columns": hidden})
        loads = [
            read_here(one.plan.load, feed, place, one.plan.folder, unless_interrupted(one.findings).job)
            for one in checked
        ]
    sifted = [skipping_forgotten(load, forgotten, place.store) for load in loads]
    originals = {id(load.findings): original for load, original in zip(sifted, checked, strict=True)}
    for findings, outcome in commit(
        place.spare_warehouse if rebuild else place.warehouse,
        feed,
        [unless_interrupted(load.findings) for load in sifted],
        Announcer(place.store, None) if rebuild else place.announcer_for(feed),
        catalog=None if rebuild else catalog_if_any(place),
        files=JobFiles(place, feed, {load.plan.load.id: load for load in sifted}, forgotten),
    ):
        yield originals[id(findings)], outcome
