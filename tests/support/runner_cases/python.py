from dataclasses import replace

import pytest

from pytest_skillforge.runners.pytest.runner import PytestRunner
from pytest_skillforge.runners.unittest.runner import DjangoRunner, RuntestsRunner, UnittestRunner
from skillforge_runtime.base.ids import TestId
from support.runner_cases import Sample

SAMPLES = {
    "pytest": Sample(
        PytestRunner,
        {
            "pytest.ini": "[pytest]\n",
            "calc.py": """
                def double(number):
                    return number * 2

                def half(number):
                    return number // 2
            """,
            "tests/test_calc.py": """
                import calc, pytest

                @pytest.mark.parametrize("number", [3], ids=["it's three"])
                def test_double(number):
                    assert calc.double(number) == 6

                class TestHalf:
                    def test_even(self):
                        assert calc.half(4) == 2

                @pytest.mark.skip
                def test_later():
                    pass
            """,
        },
        source="calc.py",
        config="pytest.ini",
        double=TestId("tests/test_calc.py::test_double[it's three]"),
        half=TestId("tests/test_calc.py::TestHalf::test_even"),
        skipped=TestId("tests/test_calc.py::test_later"),
        body="return number * 2",
        assertion="assert calc.double(number) == 6",
        wrong="return number * 3",
        endless="while True: pass",
        crashing="import os; os._exit(9)",
        unparsable="return (",
        tampering="import _pytest",
        injected="pluggy.py",
        matches_nothing=("-k", "nothing"),
    )
}


_CASES = """
    import unittest, calc
    from {framework} import TestCase

    class CalcTests(TestCase):
        def test_double(self):
            self.assertEqual(calc.double(3), 6)

        def test_even(self):
            self.assertEqual(calc.half(4), 2)

        @unittest.skip("later")
        def test_later(self):
            pass
"""
_SITE = {
    "calc.py": SAMPLES["pytest"].files["calc.py"],
    "settings.py": """
        SECRET_KEY = "key"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
    """,
    "app/__init__.py": "",
    "app/tests.py": _CASES.format(framework="django.test"),
}


def like_pytests(runner, files, config, path):
    return replace(
        SAMPLES["pytest"],
        runner=runner,
        files=files,
        config=config,
        double=TestId(f"{path}::CalcTests::test_double"),
        half=TestId(f"{path}::CalcTests::test_even"),
        skipped=TestId(f"{path}::CalcTests::test_later"),
        assertion="self.assertEqual(calc.double(3), 6)",
        tampering="import unittest",
        injected="unittest.py",
    )


SAMPLES["unittest"] = like_pytests(
    UnittestRunner,
    {
        "setup.cfg": "",
        "calc.py": _SITE["calc.py"],
        "checks/tests.py": _CASES.format(framework="unittest"),
    },
    "setup.cfg",
    "checks/tests.py",
)
SAMPLES["django"] = like_pytests(
    DjangoRunner,
    _SITE
    | {
        "manage.py": """
            import os
            from django.core.management import execute_from_command_line
            os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
            execute_from_command_line()
        """
    },
    "manage.py",
    "app/tests.py",
)
SAMPLES["runtests"] = like_pytests(
    RuntestsRunner,
    _SITE
    | {
        "runtests.py": """
            import argparse, os, sys, django
            from django.test.runner import DiscoverRunner
            parser = argparse.ArgumentParser()
            parser.add_argument("labels", nargs="*")
            parser.add_argument("-k", action="append")
            given = parser.parse_args()
            os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
            django.setup()
            sys.exit(DiscoverRunner(test_name_patterns=given.k).run_tests(given.labels))
        """
    },
    "runtests.py",
    "app/tests.py",
)
for name in ("django", "runtests"):
    SAMPLES[name] = replace(
        SAMPLES[name], is_slow=True, prepare=lambda _: pytest.importorskip("django")
    )
