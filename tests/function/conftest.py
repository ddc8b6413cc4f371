from tests.harness import project_with_a_feed  # noqa: F401
