"""A container gets this machine's Go and Node."""

import pytest

from support import go, node
from support.lab import edited, lab_on, verdict_of

pytestmark = pytest.mark.slow


def outcomes(root, test, *fault):
    with lab_on(root, "docker") as lab:
        runs = [verdict_of(lab, it, [test], seconds=1) for it in ({}, edited(lab, *fault))]
    return [(it.outcome, it.detail) for it in runs]


def test_docker_runs_go(client, tmp_path):
    files = {
        "half.go": "package m\n\nfunc Half(n int) int { return n / 2 }\n",
        "half_test.go": """
            package m

            import "testing"

            func TestHalf(t *testing.T) {
                if Half(4) != 2 {
                    t.Fail()
                }
            }
        """,
    }
    found = outcomes(go.module(tmp_path, files), "half_test.go::TestHalf", "half.go", "/", "*")
    assert found == [("passed", ""), ("failed", "")]


def test_docker_runs_vitest(client, tmp_path):
    test = "test/weights.test.ts::billableWeight::charges a letter for what it weighs"
    found = outcomes(node.parcels(tmp_path), test, "src/weights.ts", "return grams;", "return 0;")
    assert found == [("passed", ""), ("failed", "")]
