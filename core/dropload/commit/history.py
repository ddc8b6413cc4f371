"""What `_loads` knows."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from dropload.loads import Delivery, Outcome
from dropload.seams import Session, Warehouse

_IDS_PER_QUERY = 5_000
_CLOCK_SKEW = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)  # A hand-written event may claim the year 1.


def outcomes(session: Session, where: str, **values: object) -> list[Outcome]:
    return [Outcome(**row) for row in session.select(f"SELECT * FROM `_loads` WHERE {where}", values)]


def outcomes_of(warehouse: Warehouse, deliveries: Iterable[Delivery]) -> dict[str, list[Outcome]]:
    """Each delivery's outcomes, by its id."""
    arrivals = {delivery.id: delivery.created for delivery in deliveries}
    found: dict[str, list[Outcome]] = {delivery_id: [] for delivery_id in arrivals}
    ids = list(found)
    # No outcome is older than its file, so BigQuery needn't scan the older partitions.
    since = max(min([datetime.now(UTC), *arrivals.values()]), _EPOCH) - _CLOCK_SKEW
    where = "recorded_at >= @since AND delivery_id IN UNNEST(@ids)"
    for start in range(0, len(ids), _IDS_PER_QUERY):
        with warehouse.session() as session:
            for row in outcomes(session, where, since=since, ids=ids[start : start + _IDS_PER_QUERY]):
                found[row.delivery_id].append(row)
    return found


def last_arrivals(session: Session, since: datetime) -> dict[str, datetime]:
    """When each feed's newest file came, whatever became of it."""
    sql = "SELECT feed, MAX(created_at) AS latest FROM `_loads` WHERE recorded_at >= @since GROUP BY feed"
    return {row["feed"]: row["latest"] for row in session.select(sql, {"since": since})}
