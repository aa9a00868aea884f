from pytest_skillforge.runners.go.runner import GoRunner
from skillforge_runtime.base.ids import TestId
from support.go import MODULE, require_go
from support.runner_cases import Sample

SAMPLES = {
    "go": Sample(
        GoRunner,
        {
            "go.mod": MODULE,
            "calc/calc.go": """
                package calc

                import "os"

                var exit = os.Exit

                func Double(number int) int {
                    return number * 2
                }

                func Half(number int) int {
                    return number / 2
                }
            """,
            "calc/calc_test.go": """
                package calc

                import "testing"

                func TestDouble(t *testing.T) {
                    if got := Double(3); got != 6 {
                        t.Errorf("got %d", got)
                    }
                }

                func TestDoubleUndone(t *testing.T) {
                    if Half(4) != 2 {
                        t.Fail()
                    }
                }

                func TestLater(t *testing.T) { t.Skip("later") }
            """,
        },
        source="calc/calc.go",
        config="go.mod",
        double=TestId("calc/calc_test.go::TestDouble"),
        half=TestId("calc/calc_test.go::TestDoubleUndone"),
        skipped=TestId("calc/calc_test.go::TestLater"),
        body="return number * 2",
        assertion="got != 6",
        wrong="return number * 3",
        endless="for {}",
        crashing="exit(9); return 0",
        unparsable="return (",
        tampering='println("--- PASS: TestDouble (0.00s)"); return 0',
        injected="calc/object.syso",
        matches_nothing=("-run", "nothing"),
        not_loaded="compile error",
        is_slow=True,
        prepare=require_go,
    )
}
