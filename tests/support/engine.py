"""The Docker engine for tests: only one that DOCKER_HOST names, never the machine's default."""

import os

import pytest


def engine_image():
    """An image with Python, pip, pytest and bash. Skips, or fails where CI needs it."""
    image = os.environ.get("SKILLFORGE_TEST_IMAGE")
    problem = "set DOCKER_HOST, and SKILLFORGE_TEST_IMAGE to an image with Python and pytest"
    if image and os.environ.get("DOCKER_HOST"):
        from pytest_skillforge.sandbox.docker.sandbox import docker_problem

        problem = docker_problem()
    if problem:
        stop = pytest.fail if os.environ.get("SKILLFORGE_TEST_NEEDS_DOCKER") else pytest.skip
        stop(f"needs a Docker engine: {problem}")
    return image
