"""The funnel and the cost, at the end of a run."""

from collections.abc import Iterator

import click

from pytest_skillforge.base import Funnel, FunnelRecord
from pytest_skillforge.models.prices import format_cost
from pytest_skillforge.models.spending import Spending, StageCost
from skillforge_runtime.base import printable, shortened

_EXAMPLE_CHARACTERS = 100


def print_funnel(funnel: Funnel, spending: Spending | None = None) -> None:
    if alarm := funnel.alarm:
        click.echo(printable(f"{alarm.cause}\n{alarm.next_step}\n"))
    record = funnel.record()
    lines = [*_funnel_lines(record), *(spending_lines(spending) if spending else ())]
    click.echo(printable("\n".join(lines)))
    for note in record.notes:
        click.echo(f"\n{printable(note)}")


def spending_lines(spending: Spending, title: str = "model") -> Iterator[str]:
    if tokens := spending.timed_out.tokens:
        yield f"\nRequests that timed out or broke off may be charged for up to {tokens:,} tokens."
    if not spending.stages:
        return
    yield f"\n{title:<8}{'requests':>10}{'replayed':>10}{'tokens in':>12}{'tokens out':>12}  cost"
    for stage, spent in spending.stages.items():
        yield _cost_line(stage, spent)
    yield _cost_line("total", spending.total)
    if spending.total.estimated:
        yield "Some replies came without token counts, so theirs are estimates."
    if spending.cut_off:
        yield f"Replies cut off: {spending.cut_off:,}. To ask for them again, raise --reply-tokens."
    if spending.total.cost is None:
        yield "To see the cost, set --price-input and --price-output."


def _funnel_lines(record: FunnelRecord) -> Iterator[str]:
    for stage in dict.fromkeys(row.stage for row in record.rows):
        for position, row in enumerate(it for it in record.rows if it.stage == stage):
            title = "" if position else stage
            yield f"{title:<9}{-row.count if row.dropped else row.count:>7,}  {row.label}"
            for example in row.examples:
                yield f"{'':<20}{shortened(example, _EXAMPLE_CHARACTERS)}"


def _cost_line(title: str, spent: StageCost) -> str:
    usage = spent.usage
    return (
        f"{title:<8}{spent.new:>10,}{spent.replayed:>10,}{usage.input_tokens:>12,}"
        f"{usage.output_tokens:>12,}  {format_cost(spent.cost)}"
    )
