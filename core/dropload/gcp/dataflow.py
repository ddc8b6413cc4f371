"""Launches the Flex Template."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote

from google.api_core import exceptions
from google.api_core.retry import Retry, if_exception_type
from google.cloud import dataflow_v1beta3 as dataflow
from requests import RequestException

from dropload.errors import Busy, PermanentError, TransientError
from dropload.gcp.clients import CLIENT_ERRORS, client_arguments
from dropload.seams import DEADLINE, Job
from dropload.settings import Cloud

_ENDED = {f"JOB_STATE_{state}" for state in ("DONE", "FAILED", "CANCELLED", "UPDATED", "DRAINED")}
# The bare word won't do: a refusal that lasts may speak of a "quota project", or name a feed.
_QUOTA = re.compile("jobs-per-project|too many running jobs|quota (error|exceeded)", re.IGNORECASE)

# The client has no time-out and no retry of its own. A repeated launch meets its own name, and stops.
_PATIENCE: dict[str, Any] = {
    "timeout": 20,
    "retry": Retry(
        if_exception_type(exceptions.ServerError, RequestException), initial=0.5, maximum=5, timeout=20
    ),
}


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except CLIENT_ERRORS as error:
        # Which status a launch over the job quota gets isn't documented, so go by its words too.
        if isinstance(error, exceptions.TooManyRequests) or _QUOTA.search(str(error)):
            raise Busy(f"Dataflow: {error}") from error
        raise TransientError(f"Dataflow: {error}") from error


class DataflowLauncher:
    def __init__(self, settings: Cloud) -> None:
        self._settings = settings
        self._place = {"project_id": settings.project, "location": settings.region}
        self._arguments = {"transport": "rest", **client_arguments(settings.dataflow_endpoint)}

    @cached_property
    def _templates(self) -> dataflow.FlexTemplatesServiceClient:
        return dataflow.FlexTemplatesServiceClient(**self._arguments)

    @cached_property
    def _jobs(self) -> dataflow.JobsV1Beta3Client:
        return dataflow.JobsV1Beta3Client(**self._arguments)

    def launch(self, name: str, parameters: Mapping[str, str], cap: int, seconds: int) -> Job:
        name = f"{self._settings.name}-{name}"
        with _translated():
            active = self._active()
            if name in active:
                return Job(name=name, id=active[name])
            if len(active) >= cap:
                raise Busy(f"{len(active)} jobs are running.")
            try:
                reply = self._templates.launch_flex_template(
                    self._request(name, parameters, seconds), **_PATIENCE
                )
            except exceptions.Conflict:
                return Job(name=name, id=self._active().get(name, ""))
            except (exceptions.BadRequest, exceptions.Forbidden, exceptions.NotFound) as error:
                if _QUOTA.search(str(error)):
                    raise
                raise PermanentError(f"Dataflow refused the launch: {error}") from error
        return Job(name=name, id=reply.job.id)

    def is_running(self, job: Job) -> bool:
        with _translated():
            if not job.id:
                return job.name in self._active()
            try:
                found = self._jobs.get_job({**self._place, "job_id": job.id}, **_PATIENCE)
            except exceptions.NotFound:
                return False
        return getattr(found.current_state, "name", None) not in _ENDED

    def link(self, job: Job) -> str:
        console, project = "https://console.cloud.google.com", self._settings.project
        if job.id:
            return f"{console}/dataflow/jobs/{self._settings.region}/{job.id}?project={project}"
        query = quote(f'resource.labels.job_name="{job.name}"')
        return f"{console}/logs/query;query={query};duration=P30D?project={project}"

    def _active(self) -> dict[str, str]:
        """This deployment's active jobs: their ids, by name."""
        request = {**self._place, "filter": dataflow.ListJobsRequest.Filter.ACTIVE}
        ours = re.compile(rf"{self._settings.name}-[0-9a-f]{{24}}(-[0-9]+)+")
        return {j.name: j.id for j in self._jobs.list_jobs(request, **_PATIENCE) if ours.fullmatch(j.name)}

    def _request(
        self, name: str, parameters: Mapping[str, str], seconds: int
    ) -> dataflow.LaunchFlexTemplateRequest:
        settings = self._settings
        environment = dataflow.FlexTemplateRuntimeEnvironment(
            service_account_email=settings.worker_account,
            subnetwork=settings.subnetwork,
            ip_configuration=dataflow.WorkerIPAddressConfiguration.WORKER_IP_PRIVATE,
            temp_location=f"gs://{settings.work_bucket}/tmp",
            staging_location=f"gs://{settings.work_bucket}/tmp/staging",
            machine_type=settings.machine_type,
            max_workers=settings.max_workers,
            sdk_container_image=settings.image,
            additional_experiments=["enable_portable_runner", f"{DEADLINE}={seconds}"],
            additional_user_labels={"dropload": settings.name},
        )
        launch = dataflow.LaunchFlexTemplateParameter(
            job_name=name,
            container_spec_gcs_path=settings.template,
            parameters=parameters,  # Dataflow refuses one that the environment sets too.
            environment=environment,
        )
        return dataflow.LaunchFlexTemplateRequest(**self._place, launch_parameter=launch)
