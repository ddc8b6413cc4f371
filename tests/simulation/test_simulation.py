"""A seeded state machine over the real intake, sweep, steps and commit, checked against a model.

SIMULATION_RUNS=500 runs it for longer, from a random seed.
"""

import os
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from dropload.commit.history import outcomes
from dropload.commit.ledger import Ledger
from dropload.control.reconcile import reconcile, unloaded
from dropload.control.routing import admit
from dropload.control.sweep import sweep_tickets
from dropload.control.tickets import Ticket, Tickets
from dropload.errors import Busy, PermanentError, TransientError
from dropload.loads import Load
from dropload_function.arrival import receive
from tests.simulation.model import MODES, Model, add_feed, check_whole, replay, replay_failed
from tests.simulation.world import World
from tests.support import Project

BORN = datetime(2020, 1, 1, tzinfo=UTC)
# Few, so that the same bytes and the same keys meet often. Each with the rows that it should load.
FILES = [
    ("id,note\n1,a\n2,a\n", [(1, "a"), (2, "a")]),
    ("id,note\n2,b\nbad,b\n3,b\n", [(2, "b"), (3, "b")]),
    ("id,note\n1,c\n3,c\n1,d\n", [(1, "c"), (3, "c"), (1, "d")]),
    ("id,note\n1,e\nbad,e\nworse,e\n", []),
    ("id,note\n", []),
    ("", []),
]
NAMES = st.sampled_from(["a", "b", "a_2019-12-30", "b_20191231"])
picks = st.integers(0, 7)


def faults(*calls):
    fates = st.sampled_from(["fails before", "fails after", "dies before", "dies after"])
    return st.none() | st.tuples(st.sampled_from(calls), fates)


intake_faults = faults("launch", "create", "put", "get", "pin")
job_faults = faults("transact", "put", "select", "clear", "read_range")
sweep_faults = faults("launch", "is_running", "transact", "put", "create", "delete", "get")


def pick(items, n):
    """One of them, or none. What is drawn never depends on the state, which threads could vary."""
    items = list(items)
    return [items[-1 - n % len(items)]] if items else []


class Simulation(RuleBasedStateMachine):
    def __init__(self, mode):
        super().__init__()
        self.mode, self.cleanup = mode, ExitStack()
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory())
        project = Project(Path(folder), {"DROPLOAD_MAX_JOBS": "2"})
        add_feed(project, mode)
        self.model = Model(project.place.feeds()[mode])
        project.place.store.put(f"since/{mode}", b"%d" % (BORN.timestamp() * 1000))
        self.session = self.cleanup.enter_context(project.place.warehouse.session(write=True))
        self.world = World(project, self.session)
        self.place, self.jobs = self.world.place, self.world.jobs
        self.rows = {}
        self.events = []
        self.staged = []  # Jobs that are about to commit.

    def history(self):
        return outcomes(self.session, "TRUE ORDER BY seq")

    def add(self, name, file, minute):
        created = BORN + timedelta(minutes=minute)
        delivery = self.world.bucket.upload(f"{self.mode}/{name}.csv", file[0], created)
        self.rows[delivery.id] = file[1]
        return delivery

    @initialize(files=st.lists(st.tuples(NAMES, st.sampled_from(FILES[:3])), min_size=2, max_size=3))
    def first_files(self, files):
        """Newest first, so that even a short run meets events out of order."""
        for n, (name, file) in enumerate(files):
            self.upload(name, file, 2 - n, "at once")

    @rule(
        name=NAMES,
        file=st.sampled_from(FILES),
        minute=st.integers(0, 3),
        event=st.sampled_from(["at once", "later", "never"]),
    )
    def upload(self, name, file, minute, event):
        delivery = self.add(name, file, minute)
        self.model.offer(delivery, file[1])
        if event != "never":
            self.events.append(delivery)
        if event == "at once":
            self.event_arrives(0, None)

    @rule(name=NAMES, file=st.sampled_from(FILES))
    def file_is_older_than_its_feed(self, name, file):
        self.add(name, file, minute=-1)

    @rule(n=picks, fault=intake_faults)
    def event_arrives(self, n, fault):
        for delivery in pick(self.events, n):
            with self.world.process(fault):
                receive(self.place, delivery, "event")

    @rule(refusal=st.sampled_from([None, Busy(), TransientError(), PermanentError("Refused.")]))
    def launches_are_refused(self, refusal):
        self.jobs.refusal = refusal

    @rule(n=picks, fault=job_faults)
    def job_runs(self, n, fault):
        for name in pick(self.jobs.active, n):
            with self.world.process(fault):
                self.jobs.run(self.jobs.active.pop(name))
        check_whole(self.session, self.mode)

    @rule(times=st.integers(1, 3))
    def jobs_die(self, times):
        self.jobs.kill_all()
        for _ in range(times - 1):
            self.sweep(None)
            self.jobs.kill_all()

    @rule(n=picks, chunk_bytes=st.sampled_from([4, 1_000]))
    def any_job_ever_launched_stages_again(self, n, chunk_bytes):
        for parameters in pick(self.jobs.launches, n):
            self.staged.append(self.jobs.steps(parameters, chunk_bytes))
            next(self.staged[-1])

    @rule(n=picks, fault=job_faults)
    def staged_job_commits(self, n, fault):
        for job in pick(self.staged, n):
            with self.world.process(fault):
                next(job, None)
        check_whole(self.session, self.mode)

    @rule(n=picks, rival=picks)
    def one_job_commits_within_anothers_commit(self, n, rival):
        for first, second in zip(pick(self.jobs.launches, n), pick(self.jobs.launches, rival), strict=True):
            with self.world.process(("transact", lambda second=second: self.jobs.run(second))):
                self.jobs.run(first)
        check_whole(self.session, self.mode)

    @rule(fault=sweep_faults)
    def sweep(self, fault):
        with self.world.process(fault):
            sweep_tickets(self.place)

    @rule(call=st.sampled_from(["launch", "transact", "is_running"]))
    def one_sweep_runs_within_another(self, call):
        self.sweep((call, lambda: sweep_tickets(self.place)))

    @rule(fault=faults("pin", "create", "put"))
    def bucket_is_compared(self, fault):
        with self.world.process(fault):
            reconcile(self.place, float("inf"), force=True)

    @rule()
    def closed_tickets_expire(self):
        self.place.store.clear("tickets/closed/")

    @rule(n=picks)
    def replay(self, n):
        for latest in pick({o.delivery_id: o for o in self.history()}.values(), n):
            replay(self.place, latest)
            self.model.offer(latest.delivery, self.rows[latest.delivery_id])

    @rule(n=picks, fault=sweep_faults)
    def undo(self, n, fault):
        """At rest, since the model can't know on which side of an undo a load in flight would fall."""
        self.comes_to_rest()
        history = self.history()
        for loaded in (
            pick(Ledger(history, self.model.feed).standing.values(), n) if self.mode != "upsert" else []
        ):
            after = max(o.seq for o in history if o.delivery_id == loaded.delivery_id)
            undo = Load(delivery=loaded.delivery, feed=self.mode, after=after, undo=True)
            Tickets(self.place.store).create(Ticket(load=undo))
            self.model.undo(loaded.delivery, self.rows[loaded.delivery_id])
            self.sweep(fault)
            self.comes_to_rest()

    @rule()
    def backfill(self):
        for delivery in unloaded(self.place, self.place.store.objects()):
            admit(self.place, delivery, self.place.feeds()[self.mode])
            self.model.offer(delivery, self.rows[delivery.id])

    def comes_to_rest(self):
        self.jobs.refusal = None
        reconcile(self.place, float("inf"), force=True)
        for _ in range(50):
            self.jobs.finish_all()
            if not sweep_tickets(self.place).tally and not replay_failed(self.place):
                break
        assert not Tickets(self.place.store).open.ids()
        self.model.check(self.session)
        assert Tickets(self.place.store).unmatched.ids() == self.rows.keys() - self.model.offered

    def teardown(self):
        with self.cleanup:
            self.comes_to_rest()
            for job in self.staged:
                list(job)
            self.model.check(self.session)
            assert not list(self.place.store.keys("staging/"))


@pytest.mark.parametrize("mode", MODES)
def test_tables_at_rest_equal_the_model_whatever_went_wrong(mode):
    runs = int(os.environ.get("SIMULATION_RUNS", 0))
    chosen = settings(max_examples=runs or 8, stateful_step_count=30, derandomize=not runs)
    run_state_machine_as_test(lambda: Simulation(mode), settings=chosen)
