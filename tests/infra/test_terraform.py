import json
import re
import shutil
import subprocess

import pytest
from google.cloud.dataflow_v1beta3 import ContainerSpec, WorkerIPAddressConfiguration

from dropload import settings
from dropload.feeds import load_feeds
from dropload.ledger.tables import DISPLACED, FORGOTTEN, LOADS, SAMPLES, VIEW, view_sql
from dropload.tables import REJECTS, Field, tables_of
from tests.infra.conftest import ROOT, Applied

pytestmark = pytest.mark.infra

_FEED_TYPES = {"INTEGER": "int64", "FLOAT": "float64", "BOOLEAN": "bool"}


def _tables(deployment: Applied) -> dict[str, dict]:
    dataset = deployment.settings["DROPLOAD_DATASET"]
    return {t["table_id"]: t for t in deployment.all("google_bigquery_table") if t["dataset_id"] == dataset}


def _field(field: dict) -> Field:
    type = _FEED_TYPES.get(field["type"], field["type"].lower())
    return Field(field["name"], type, field["mode"] == "REQUIRED")


def test_table_schemas_equal_pythons(deployment):
    feeds = load_feeds(deployment.feeds).values()
    expected = [
        LOADS,
        DISPLACED,
        SAMPLES,
        FORGOTTEN,
        REJECTS,
        *(table for feed in feeds for table in tables_of(feed)),
    ]
    assert {
        name: [_field(field) for field in json.loads(table["schema"])]
        for name, table in _tables(deployment).items()
        if not table["view"]
    } == {table.name: list(table.fields) for table in expected}


def test_tables_are_partitioned_and_clustered_as_python_reads_the_feed(deployment):
    for name, feed in load_feeds(deployment.feeds).items():
        table = _tables(deployment)[name]
        assert next((by["field"] for by in table["time_partitioning"]), None) == feed.partition_by
        assert (table["clustering"] or []) == list(feed.cluster_by or ["_source_file", "_load_id"])
        for declared in tables_of(feed):  # A migration makes its tables by these.
            made = _tables(deployment)[declared.name]
            assert (made["clustering"] or []) == list(declared.cluster_by)
            assert [by["field"] for by in made["time_partitioning"]] == list(
                filter(None, [declared.partition_by])
            )
        assert deployment.object(f"since/{name}")["content"] == str(table["creation_time"])


def test_readers_get_the_feeds_in_which_python_finds_no_sensitive_column(applied):
    feeds = load_feeds(applied["other"].feeds).values()
    assert {feed.name for feed in feeds if feed.sensitive_columns} == {"Windows", "members", "payroll"}
    tables = {table.name for feed in feeds if not feed.sensitive_columns for table in tables_of(feed)}
    readable = {grant["table_id"] for grant in applied["other"].all("google_bigquery_table_iam_member")}
    assert readable == tables - {"_deleted_changes"} | {"_loads", "_displaced", "_deliveries"}


def test_secrets_have_no_value_and_only_the_worker_may_read_them(applied):
    assert not applied["examples"].all("google_secret_manager_secret")
    other = applied["other"]
    names = {secret["secret_id"] for secret in other.all("google_secret_manager_secret")}
    [worker] = (one["member"] for one in other.all("google_service_account") if "worker" in one["account_id"])
    assert (names, other.all("google_secret_manager_secret_version")) == (
        {"payroll-key", "payroll-key-passphrase"},
        [],
    )
    assert {grant["member"] for grant in other.all("google_secret_manager_secret_iam_member")} == {worker}


def test_files_and_rejects_expire_only_where_that_is_asked_for(applied):
    def lifetimes(deployment):
        [landing] = (b for b in deployment.all("google_storage_bucket") if b["name"].endswith("landing"))
        rules = (
            rule["condition"][0]
            for rule in landing["lifecycle_rule"]
            if rule["action"][0]["type"] == "Delete"
        )
        tables = _tables(deployment).items()
        expiring = {
            name: by["expiration_ms"]
            for name, t in tables
            for by in t["time_partitioning"]
            if by["expiration_ms"] > 0
        }
        return [rule["age"] for rule in rules if rule["age"]], expiring

    assert list(map(lifetimes, applied.values())) == [([], {}), ([90], {"_rejects": 30 * 86_400_000})]


def test_rejects_without_an_expiry_say_so_and_thereby_end_an_earlier_one(applied):
    [partitions] = _tables(applied["examples"])["_rejects"]["time_partitioning"]
    assert partitions["expiration_ms"] == 0


def test_only_view_is_the_one_that_the_emulator_and_the_analyzer_get(deployment):
    views = {name: table["view"][0]["query"] for name, table in _tables(deployment).items() if table["view"]}
    assert views == {VIEW: view_sql(f"test-project.{deployment.settings['DROPLOAD_DATASET']}")}


def test_functions_environment_equals_the_cloud_settings(deployment):
    cloud = settings.from_variables(deployment.settings)
    names = [
        n for n in settings.Cloud.model_fields if "endpoint" not in n and (cloud.quick_mb or "quick" not in n)
    ]
    assert set(deployment.settings) == {settings.PREFIX + name.upper() for name in names}
    assert cloud.quick_queues.keys() == (load_feeds(deployment.feeds).keys() if cloud.quick_mb else set())
    assert json.loads(deployment.object(settings.SETTINGS_KEY)["content"]) == deployment.settings
    assert {
        function["build_config"][0]["entry_point"]: function["service_config"][0]["environment_variables"]
        for function in deployment.all("google_cloudfunctions2_function")
    } == {"on_file": deployment.settings, "on_sweep": deployment.settings}


def test_spec_is_one_that_dataflow_reads_and_is_enough_for_a_launch_by_hand(deployment):
    cloud = settings.Cloud.from_variables(deployment.settings)
    stored = deployment.object(cloud.template.removeprefix(f"gs://{cloud.work_bucket}/"))
    spec = ContainerSpec.from_json(stored["content"])  # Refuses a key that the API doesn't have.
    environment = spec.default_environment

    metadata = json.loads((ROOT / "pipeline/metadata.json").read_text())
    assert json.loads(stored["content"])["metadata"] == metadata
    assert spec.image == environment.sdk_container_image == cloud.image
    assert environment.temp_location == f"gs://{cloud.work_bucket}/tmp"
    assert environment.service_account_email == cloud.worker_account
    assert environment.subnetwork == cloud.subnetwork
    assert environment.ip_configuration == WorkerIPAddressConfiguration.WORKER_IP_PRIVATE


def test_two_deployments_share_no_name(applied):
    names = {
        "google_artifact_registry_repository": "repository_id",
        "google_bigquery_dataset": "dataset_id",
        "google_cloud_scheduler_job": "name",
        "google_cloudfunctions2_function": "name",
        "google_project_iam_custom_role": "role_id",
        "google_pubsub_topic": "name",
        "google_service_account": "account_id",
        "google_storage_bucket": "name",
    }
    for type, key in names.items():
        first, second = ({resource[key] for resource in each.all(type)} for each in applied.values())
        assert first and second and not first & second, type


def test_own_subnet_makes_no_network(applied):
    assert applied["other"].settings["DROPLOAD_SUBNETWORK"] == "regions/europe-west1/subnetworks/mine"
    assert not [r for r in applied["other"].resources if r["type"].startswith("google_compute_")]


def test_grants_are_additive_but_for_the_buckets_default_roles_and_no_role_is_an_admins(deployment):
    for resource in deployment.resources:
        if resource["type"].endswith(("_iam_binding", "_iam_policy")):
            assert resource["values"]["role"].startswith("roles/storage.legacy")
        role = resource["values"].get("role") or ""
        assert not re.search(r"(?i)admin$|^roles/(owner|editor|viewer)$", role)


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed.")
def test_manuals_filter_removes_only_the_default_grants_from_a_dataset():
    [program] = re.findall(r"jq '(.+)'", (ROOT / "docs/how-to/give-access.md").read_text())
    kept = [{"specialGroup": "projectOwners"}, {"userByEmail": "ana@example.com"}, {"view": {"tableId": "v"}}]
    shown = {
        "id": "p:d",
        "access": [{"specialGroup": "projectWriters"}, *kept, {"specialGroup": "projectReaders"}],
    }
    filtered = subprocess.check_output(["jq", program], input=json.dumps(shown), text=True)
    assert json.loads(filtered) == {"access": kept}


def _log_filters(deployment: Applied) -> list[str]:
    conditions = [policy["conditions"][0] for policy in deployment.all("google_monitoring_alert_policy")]
    return [log["filter"] for condition in conditions for log in condition["condition_matched_log"]]


def test_alerts_hear_only_their_own_deployments_jobs(applied):
    filters = " ".join(_log_filters(applied["examples"]))
    [pattern] = set(re.findall(r'job_name=~"(.*?)"', filters))
    assert re.search(pattern, f"dropload-{'0a' * 12}-1")
    assert re.search(pattern, f"dropload-{'0a' * 12}-1-2")
    assert not re.search(pattern, f"dropload-staging-{'0a' * 12}-1")


def test_alerts_name_events_that_the_code_logs(applied):
    patterns = re.findall(r'jsonPayload\.message=~"(.*?)"', " ".join(_log_filters(applied["examples"])))
    events = set(re.findall(r"[a-z]+(?:_[a-z]+)+", " ".join(patterns)))
    files = [file for folder in ("core", "function", "pipeline") for file in (ROOT / folder).rglob("*.py")]
    code = "".join(file.read_text() for file in files)
    assert 'f"load_{' in code  # An outcome's event is made from its status.
    assert {event for event in events if f'"{event}"' not in code} <= {
        "load_held",
        "load_refused",
        "load_failed",
    }


def test_alerts_point_at_headings_that_exist(applied):
    headings = re.findall(r"(?m)^#+ (.+)", (ROOT / "docs/operations.md").read_text())
    for policy in applied["examples"].all("google_monitoring_alert_policy"):
        [heading] = re.findall(r'"(.+)" in docs/operations.md', policy["documentation"][0]["content"])
        assert heading in headings


def test_manual_lists_every_variable_and_role():
    manual = (ROOT / "docs/deploy.md").read_text()
    code = re.sub(r"#.*", "", "".join(file.read_text() for file in (ROOT / "terraform").glob("*.tf")))
    names = re.findall(r'variable "(\w+)"', code) + re.findall(r"roles/([\w.]+)", code)
    assert [name for name in names if f"`{name}`" not in manual] == []
