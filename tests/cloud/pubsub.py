"""Pub/Sub's one call that dropload makes."""

import json
from base64 import b64decode

from tests.cloud.loopback import Reply, Service


class PubSub(Service):
    def __init__(self, topic):
        super().__init__()
        self.topic, self.messages = topic, []

    def serve(self, request):
        if request.path != f"/v1/{self.topic}:publish":
            return Reply.error(404, "Resource not found.")
        messages = json.loads(request.body)["messages"]
        if len(messages) > 1_000 or len(request.body) > 10**7:
            return Reply.error(400, "The request is too large.")
        self.messages += messages
        return Reply.of({"messageIds": [str(n) for n in range(len(messages))]})

    def events(self):
        return [json.loads(b64decode(message["data"])) for message in self.messages]
