"""The entry points under functions-framework. Without settings or with a wrong feed, they don't start."""

import logging
import os

import flask
import functions_framework
from cloudevents.http import CloudEvent

from dropload.control.sweep import full_sweep, sweep_in_background
from dropload.logs import explain, log, log_as_json
from dropload.places import Place
from dropload.settings import Local
from dropload_function.arrival import receive
from dropload_function.event import parse_event

log_as_json()
place = Place.from_variables(os.environ)
place.feeds()


@functions_framework.cloud_event
def on_file(event: CloudEvent) -> None:
    """Returning acknowledges the event. Raising has it sent again, so only a passing fault may."""
    delivery = parse_event(event)
    if delivery is None:
        return
    try:
        waiting = receive(place, delivery, str(event["id"]))
    except Exception as error:
        log("event_fault", logging.ERROR, load_id=delivery.id, cause=explain(error))
        raise
    if waiting and isinstance(place.settings, Local):
        sweep_in_background(place)


@functions_framework.http
def on_sweep(request: flask.Request) -> flask.Response:
    try:
        return flask.jsonify(full_sweep(place))
    except Exception as error:
        log("sweep_fault", logging.ERROR, cause=explain(error))
        raise
