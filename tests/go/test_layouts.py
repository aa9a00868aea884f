"""`trace` on the layouts and habits that the fixture does not have."""

import pytest

from support import synth
from support.go import module
from support.student import listed

pytestmark = pytest.mark.slow


def go_test(package, body, name="TestIt", imports=""):
    head = f'package {package}\nimport ("testing"; {imports})\n'
    return f"{head}func {name}(t *testing.T) {{ {body} }}\n"


def spans(root):
    return {it["test"]: it for it in listed(root, "spans")}


def test_a_workspace_and_a_module_that_it_leaves_out(tmp_path):
    files = {
        "go.work": "go 1.19\nuse .\nuse ./lib\n",
        "m_test.go": go_test("m", "lib.One()", imports='"example.com/lib"'),
        "lib/go.mod": "module example.com/lib\ngo 1.19\n",
        "lib/lib.go": "\ufeffpackage lib\r\n\r\nfunc One() int {\r\n\treturn 1\r\n}",
        "tool/go.mod": "module example.com/tool\ngo 1.19\n",
        "tool/main.go": "package main\nfunc main() {\n\tprintln()\n}\n",
        "tool/main_test.go": go_test("main", "main()"),
    }
    root = module(tmp_path, files)
    synth(root, "trace")
    found = spans(root)
    assert {test: it["entities"] for test, it in found.items()} == {
        "m_test.go::TestIt": ["lib/lib.go::One"],
        "tool/main_test.go::TestIt": ["tool/main.go::main"],
    }
    assert found["m_test.go::TestIt"]["files"] == {"lib/lib.go": [[3, 5]]}


def test_tags_vendored_code_panics_order_and_a_package_that_does_not_compile(tmp_path):
    files = {
        "go.mod": "module example.com/m\ngo 1.19\nrequire example.com/v v1.0.0\n",
        "vendor/modules.txt": "# example.com/v v1.0.0\n## explicit\nexample.com/v\n",
        "vendor/example.com/v/v.go": "package v\nfunc Two() int { return 2 }\n",
        "m.go": 'package m\nimport "example.com/v"\nvar n int\nfunc Set() {\n\tn = v.Two()\n}\n',
        "a_test.go": "//go:build db\n\n" + go_test("m", "Set()", "TestTagged"),
        "b_test.go": "//go:build !db\n\n" + go_test("m", "", "TestLeftOut"),
        "c_test.go": go_test("m", "if n == 0 { t.Fail() }", "TestAfter"),
        "d_test.go": go_test("m", 'exec.Command("sh", "-c", ":").Run()', "TestStarts", '"os/exec"'),
        "p/p_test.go": go_test("p", 'panic("no")', "TestPanics"),
        "p/q_test.go": go_test("p", "", "TestNext"),
        "broken/b_test.go": go_test("broken", "missing()"),
    }
    root = module(tmp_path, files)
    synth(root, "trace", "--", "-tags", "db")
    found = {test.partition("::")[2]: it for test, it in spans(root).items()}
    assert {name: it["outcome"] for name, it in found.items()} == {
        "TestTagged": "passed",
        "TestAfter": "passed",
        "TestStarts": "passed",
        "TestPanics": "failed",
        "TestNext": "passed",
        "TestIt": "error",
    }
    assert [name for name, it in found.items() if it["flaky"]] == ["TestAfter"]
    assert [name for name, it in found.items() if it["partial"]] == ["TestStarts"]
    assert found["TestTagged"]["entities"] == ["m.go::Set"]


def test_a_missing_module_gets_the_remedy(tmp_path):
    files = {
        "go.mod": "module example.com/m\ngo 1.19\nrequire example.com/gone v1.0.0\n",
        "go.sum": "".join(
            f"example.com/gone v1.0.0{it} h1:{'A' * 43}=\n" for it in ("", "/go.mod")
        ),
        "m_test.go": go_test("m", "gone.Do()", imports='"example.com/gone"'),
    }
    result = synth(module(tmp_path, files), "trace", check=False)
    assert result.returncode
    assert "example.com/gone" in result.stderr
    assert result.stderr.count("Run `go mod download`") == 1


def test_python_and_go_share_one_store(tmp_path):
    files = {
        "m.go": "package m\nfunc One() int {\n\treturn 1\n}\n",
        "m_test.go": go_test("m", "One()"),
        "calc.py": "def two():\n    return 2\n",
        "test_calc.py": "import calc\ndef test_two():\n    assert calc.two() == 2\n",
    }
    root = module(tmp_path, files)
    synth(root, "trace")
    assert {test: it["entities"] for test, it in spans(root).items()} == {
        "m_test.go::TestIt": ["m.go::One"],
        "test_calc.py::test_two": ["calc.py::two"],
    }
