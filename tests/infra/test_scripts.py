"""The deploy script with stand-ins for gcloud and Terraform."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from terraform.scripts.inputs import SMOKE_FEEDS
from tests.infra.conftest import ROOT
from tests.infra.stand_ins import OUTPUTS, install_stand_ins

pytestmark = pytest.mark.infra


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    install_stand_ins(Path("bin"))
    shutil.copytree(ROOT / "feeds", "feeds")


def make(action: str, *options: str, typed: str = "") -> tuple[int, list[str]]:
    """Returns the exit code, and the commands that were run."""
    Path("calls").write_text("")
    where = ["--terraform=terraform", "--project=p", "--region=r1", "--name=dropload", "--grant-seconds=0"]
    command = [sys.executable, "-m", "terraform.scripts.deployment", action, *where, *options]
    done = subprocess.run(
        command, input=typed, text=True, env={"PATH": str(Path("bin").absolute()), "PYTHONPATH": str(ROOT)}
    )
    return done.returncode, Path("calls").read_text().splitlines()


def changes(calls: list[str]) -> list[str]:
    return [call for call in calls if any(verb in call for verb in (" apply ", " destroy ", " submit "))]


def test_deploy_makes_the_registry_then_the_image_then_the_rest():
    Path("terraform/deployments/p").mkdir(parents=True)
    Path("terraform/deployments/p/dropload.tfvars").touch()
    code, calls = make("deploy")
    foundation, build, rest = changes(calls)

    assert code == 0
    assert any("buckets create gs://p-dropload-state" in call for call in calls)
    assert "-target=terraform_data.foundation" in foundation
    assert f"-var=image=repo/pipeline:{build.split('_TAG=')[1].split()[0]}" in rest
    assert all("/terraform/deployments/p/dropload.tfvars" in call for call in (foundation, rest))
    assert json.loads(Path("deployment.json").read_text()) == OUTPUTS["settings"]


def test_deploy_with_an_image_builds_none():
    _, rest = changes(make("deploy", "--image=mine:1")[1])
    assert rest.endswith("-var=image=mine:1")


def test_failed_build_deploys_nothing():
    Path("broken-build").touch()
    code, calls = make("deploy", "--grant-seconds=600")
    assert code == 1
    assert "builds submit" in calls[-1]


def test_wrong_feed_stops_a_deploy_before_it_begins():
    Path("feeds/wrong.yaml").write_text("mtach: a/*")
    assert make("deploy") == (2, [])


def test_deployment_is_not_moved_to_another_region():
    make("deploy")
    code, calls = make("deploy", "--region=r2")
    assert (code, changes(calls)) == (2, [])


def test_local_state_is_not_ignored():
    Path("terraform").mkdir()
    Path("terraform/terraform.tfstate").write_text('{"resources": [{}]}')
    code, calls = make("deploy")
    assert (code, changes(calls)) == (2, [])


def test_destroy_asks_first_removes_tables_whose_feed_is_gone_and_keeps_the_agents_grants():
    make("deploy")
    assert make("destroy", typed="yes\n") == (2, [])

    shutil.rmtree("feeds")
    code, calls = make("destroy", typed="p/dropload\n")
    drop, unprotect, keep, destroy = calls[-4:]
    assert (code, drop) == (0, "bq rm -f -t p:dropload.retired")
    assert " apply " in unprotect and "protect_data=false" in unprotect
    assert keep.endswith('state rm google_project_iam_member.shared["storage agent"]')
    assert " destroy " in destroy
    assert not Path("deployment.json").exists()


def test_second_deploy_builds_nothing_until_an_input_changes():
    first = changes(make("deploy")[1])
    Path("feeds/shops.csv").touch()
    assert changes(make("deploy")[1]) == [first[0], first[2]]
    Path("feeds/shop_orders.py").write_text("")
    assert changes(make("deploy")[1])[1] not in first


def test_denial_is_tried_again_while_grants_spread():
    Path("denials").touch()
    code, calls = make("deploy", "--grant-seconds=5")
    assert (code, len([call for call in calls if " submit " in call])) == (0, 2)


def test_teams_own_folder_gives_the_feeds_transforms_and_variables():
    team = Path("feeds").rename("team").resolve()
    (team / "customer_spend.yaml").unlink()
    (team / "deployments/p").mkdir(parents=True)
    for name in "deployments/p/dropload.tfvars", ".env":
        (team / name).touch()
    _, build, rest = changes(make("deploy", "--feeds=team")[1])
    shipped = Path(build.split(" submit ")[1].split()[0], "feeds").resolve()
    assert f"-var-file={team}/deployments/p/dropload.tfvars" in rest and f"feeds_dir={shipped} " in rest
    own = {"covid_cases.yaml", "shop_orders.yaml", "shop_orders.py", "shops.csv"}
    assert {path.name for path in shipped.iterdir()} == own | {path.name for path in SMOKE_FEEDS.iterdir()}
    assert json.loads(Path("deployment.json").read_text())["DROPLOAD_FEEDS"] == str(team)
    assert make("deploy", "--feeds=team", "--vars=typo.tfvars") == (2, [])
    (team / "shop_orders.py").unlink()
    assert make("deploy", "--feeds=team") == (2, [])
