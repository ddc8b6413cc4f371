"""The steps of `make deploy` and `make destroy`. Run it from the repository's root."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dropload.errors import UsageError
from terraform.scripts.inputs import fingerprint, gather
from terraform.scripts.programs import output_of, run, say

FOLDER = Path("terraform")
CONTEXT = FOLDER / ".terraform" / "dropload" / "image"
SETTINGS = Path("deployment.json")
# What Terraform needs before it can keep its state and enable the other APIs.
FIRST_APIS = ["serviceusage.googleapis.com", "cloudresourcemanager.googleapis.com", "storage.googleapis.com"]
BUCKETS = ["google_storage_bucket.landing", "google_storage_bucket.work"]
AGENTS = [f'google_project_iam_member.shared["{agent} agent"]' for agent in ("storage", "eventarc")]


@dataclass(frozen=True)
class Deployment:
    program: str
    project: str
    region: str
    name: str
    feeds: Path | None  # The team's own folder, if it isn't the repository's.
    given_variables: Path | None
    grant_seconds: float

    @property
    def state_bucket(self) -> str:
        return f"{self.project}-dropload-state"

    @property
    def variables(self) -> Path:
        usual = (self.feeds or FOLDER) / "deployments" / self.project / f"{self.name}.tfvars"
        return (self.given_variables or usual).resolve()

    def gcloud(self, *arguments: str) -> list[str]:
        return ["gcloud", *arguments, f"--project={self.project}", "--quiet"]

    def terraform(self, *arguments: str) -> list[str]:
        return [self.program, f"-chdir={FOLDER}", *arguments]

    def change(self, verb: str, *arguments: str, grant_seconds: float = 0) -> None:
        own = [f"-var-file={self.variables}"] if self.variables.exists() else []
        where = [f"-var=project={self.project}", f"-var=region={self.region}", f"-var=name={self.name}"]
        command = self.terraform(verb, "-auto-approve", "-input=false", *own, *where, *arguments)
        run(*command, grant_seconds=grant_seconds)

    def outputs(self) -> dict[str, Any]:
        outputs = json.loads(output_of(*self.terraform("output", "-json")))
        return {name: output["value"] for name, output in outputs.items()}

    def make_state_bucket(self) -> None:
        run(*self.gcloud("services", "enable", *FIRST_APIS))
        # Listing, unlike describing, can't mistake a stranger's bucket of this name for ours.
        buckets = output_of(*self.gcloud("storage", "buckets", "list", "--format=value(name)"))
        if self.state_bucket not in buckets.split():
            url = f"gs://{self.state_bucket}"
            private = ["--uniform-bucket-level-access", "--public-access-prevention"]
            run(*self.gcloud("storage", "buckets", "create", url, f"--location={self.region}", *private))
            run(*self.gcloud("storage", "buckets", "update", url, "--versioning"))

    def open_state(self) -> dict[str, Any]:
        """Points the Terraform folder at this deployment's state, and returns its outputs."""
        (FOLDER / "backend.tf").write_text(
            "terraform {\n"
            '  backend "gcs" {\n'
            f'    bucket = "{self.state_bucket}"\n'
            f'    prefix = "{self.name}"\n'
            "  }\n"
            "}\n"
        )
        local_state = FOLDER / "terraform.tfstate"
        if local_state.exists() and json.loads(local_state.read_text() or "{}").get("resources"):
            raise UsageError(
                f"{local_state} holds a deployment. If it is this one, move its state to the bucket with "
                f"`terraform -chdir={FOLDER} init -migrate-state`. Otherwise move the file away."
            )
        run(*self.terraform("init", "-reconfigure", "-upgrade", "-input=false"))
        outputs = self.outputs()
        region = outputs.get("build", {}).get("region", self.region)
        if region != self.region:
            raise UsageError(f"{self.name} is in {region} and can't move. Give that REGION, or another NAME.")
        return outputs

    def built_image(self) -> str:
        """A tag stands for its inputs, so a running job's new workers get the code that it started with."""
        build, tag = self.outputs()["build"], fingerprint(CONTEXT)
        image, repository = build["image"], build["image"].rpartition("/")[0]
        listed = output_of(
            *self.gcloud("artifacts", "docker", "tags", "list", repository, "--format=value(tag)")
        )
        if tag in re.findall(r"\w+", listed):
            say("Nothing in the image has changed, so it isn't built again.")
            run(*self.gcloud("artifacts", "docker", "tags", "add", f"{image}:{tag}", f"{image}:latest"))
        else:
            # Only the beta command prints a log that goes to Cloud Logging.
            submit = self.gcloud(
                *("beta", "builds", "submit", str(CONTEXT)),
                f"--config={CONTEXT}/pipeline/cloudbuild.yaml",
                f"--region={self.region}",
                f"--service-account={build['account']}",
                f"--gcs-source-staging-dir={build['source_dir']}",
                f"--substitutions=_IMAGE={image},_TAG={tag}",
            )
            run(*submit, grant_seconds=self.grant_seconds)
        return f"{image}:{tag}"

    def deploy(self, image: str) -> None:
        feeds = self.feeds or Path("feeds")
        gather(feeds, CONTEXT)
        if not self.variables.exists():
            say(f"There is no {self.variables}, so each variable has its default and nobody gets a grant.")
        self.make_state_bucket()
        self.open_state()
        feeds_dir = f"-var=feeds_dir={(CONTEXT / 'feeds').resolve()}"
        self.change("apply", feeds_dir, "-target=terraform_data.foundation")
        image = image or self.built_image()
        self.change("apply", feeds_dir, f"-var=image={image}", grant_seconds=self.grant_seconds)
        outputs = self.outputs()
        settings = outputs["settings"] | ({"DROPLOAD_FEEDS": str(feeds.resolve())} if self.feeds else {})
        SETTINGS.write_text(json.dumps(settings, indent=2) + "\n")
        print(f"Drop files in {outputs['landing_bucket']}. Rows appear in {outputs['dataset']}.")
        print(f"Try `make smoke`, or `dropload status --deployment {SETTINGS}`.")

    def destroy(self) -> None:
        full_name = f"{self.project}/{self.name}"
        say(f"This deletes every uploaded file and every table of {full_name}.")
        print(f"Type {full_name} to go on: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip() != full_name:
            raise UsageError("Nothing was deleted.")
        self.open_state()
        if state := output_of(*self.terraform("state", "list")).splitlines():
            self._clear_the_way(state)
            self.change("destroy", "-var=protect_data=false")
        written = json.loads(SETTINGS.read_text()) if SETTINGS.exists() else {}
        if (written.get("DROPLOAD_PROJECT"), written.get("DROPLOAD_NAME")) == (self.project, self.name):
            SETTINGS.unlink()
        print(f"{full_name} is gone. The APIs, their agents' grants and gs://{self.state_bucket} stay.")

    def _clear_the_way(self, state: list[str]) -> None:
        """The provider reads protection from the state, where no apply reaches a table whose feed is gone."""
        for table in re.findall(r'google_bigquery_table\.this\["(\w+)"\]', "\n".join(state)):
            run("bq", "rm", "-f", "-t", f"{self.project}:{self.name.replace('-', '_')}.{table}")
        if buckets := [f"-target={bucket}" for bucket in BUCKETS if bucket in state]:
            self.change("apply", "-var=protect_data=false", *buckets)
        if kept := [address for address in AGENTS if address in state]:
            run(*self.terraform("state", "rm", *kept))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["deploy", "destroy"])
    for option in ("--terraform", "--project", "--region", "--name"):
        parser.add_argument(option, required=True)
    parser.add_argument("--feeds", default="", help="a folder of feeds and transforms, in place of feeds/")
    parser.add_argument("--vars", default="", help="a .tfvars file, in place of the usual one")
    parser.add_argument("--image", default="", help="an image to use in place of building one")
    parser.add_argument("--grant-seconds", type=float, default=600, help="how long a new grant may take")
    options = parser.parse_args()
    feeds, variables = (Path(path).expanduser() if path else None for path in (options.feeds, options.vars))
    deployment = Deployment(
        options.terraform,
        options.project,
        options.region,
        options.name,
        feeds,
        variables,
        options.grant_seconds,
    )
    try:
        if not (options.project and options.region):
            raise UsageError(f"Say where: make {options.action} PROJECT=my-project REGION=europe-west1")
        if variables and not variables.is_file():
            raise UsageError(f"There is no file {variables}.")
        for program in (options.terraform, "gcloud", *["bq"] * (options.action == "destroy")):
            if not shutil.which(program):
                raise UsageError(f"{program} is not installed. docs/deploy.md lists what you need.")
        if options.action == "deploy":
            deployment.deploy(options.image)
        else:
            deployment.destroy()
    except UsageError as error:
        say(str(error))
        return 2
    except subprocess.CalledProcessError:
        say(f"That step failed. It is safe to run `make {options.action}` again.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
