"""A scripted model for the `ledger` fixture: it gets some functions wrong, and can learn."""

import json
import re
import shlex
import textwrap

from skillforge_runtime.syntax.python.parsing import definitions, parse
from support import ROOT, synth
from support.model_server import SUBMIT, shell

LEDGER = ROOT / "fixtures" / "ledger"
ALLOCATE = "src/ledger/money.py::allocate"
FORMAT = "src/ledger/money.py::format_amount"

MISTAKES = {
    ALLOCATE: """
        def allocate(amount, weights):
            if amount < 0:
                return [-part for part in allocate(-amount, weights)]
            shares = [amount * weight // sum(weights) for weight in weights]
            shares[-1] += amount - sum(shares)
            return shares
    """,
    FORMAT: """
        def format_amount(amount, currency):
            return str(Decimal(amount).scaleb(-EXPONENTS.get(currency, 2)))
    """,
}
LESSON = "The remainder goes to the heaviest weight, and negative amounts stand in parentheses."
STATEMENT = "Splitting a bill, or a report with a negative balance, gives the wrong figures."


def true_code(entity):
    path, _, dotted = entity.partition("::")
    source = (LEDGER / path).read_text()
    node = next(node for name, node in definitions(parse(source)) if name == dotted)
    return textwrap.dedent("\n".join(source.splitlines()[node.lineno - 1 : node.end_lineno]))


def fenced(code):
    return f"```python\n{textwrap.dedent(code).strip()}\n```"


def gaps_in(request):
    return re.findall(r"^## To write: (\S+)$", request.messages[0]["content"], re.MULTILINE)


class Student:
    """An `answer` for the scripted server. A keyword argument replaces the answers of a stage."""

    def __init__(self, mistakes=MISTAKES, **stages):
        self.mistakes = mistakes
        self.stages = stages

    def __call__(self, request):
        return self.stages.get(request.stage, getattr(self, request.stage))(request)

    def select(self, request):
        entities = re.findall(r"^(src/\S+::\S+)$", request.text, re.MULTILINE)
        entities.sort(key=lambda entity: entity not in self.mistakes)
        units = [{"entity": entity, "role": "Does its job."} for entity in entities]
        return json.dumps({"purpose": "Keeping the books.", "units": units})

    def rewrite(self, request):
        return "\n".join(fenced(self.mistakes.get(it) or true_code(it)) for it in gaps_in(request))

    def issue(self, request):
        return STATEMENT

    def repair(self, request):
        restore = f"printf %s {shlex.quote((LEDGER / 'src/ledger/money.py').read_text())}"
        steps = [shell("cat src/ledger/money.py"), shell(f"{restore} > src/ledger/money.py")]
        return [*steps, SUBMIT][min(request.turn, 2)]

    def distill(self, request):
        entities = re.findall(r"^(src/\S+::\S+)\n````python", request.text, re.MULTILINE)
        role = {"role": "Decides how money is split.", "playbook": "Wrong figures start here."}
        lesson = {"when": "changing amounts", "lesson": LESSON}
        return json.dumps(
            {
                "global_skills": [{"entity": entities[0], **role, "related": []}],
                "local_skills": [{"entity": entity, **lesson} for entity in entities],
            }
        )

    def verify(self, request):
        return (
            fenced(true_code(gaps_in(request)[0]))
            if LESSON in request.text
            else self.rewrite(request)
        )


def practise(root, server, *arguments, command="run", model="student", **options):
    endpoint = ["--model", model, "--base-url", server.url, "--sandbox", "local"]
    return synth(root, command, *endpoint, *arguments, **options)


def listed(root, *command):
    return [json.loads(line) for line in synth(root, *command, "--json").stdout.splitlines()]


def learned(root):
    return [skill for skill in listed(root, "skills") if skill["origin"] == "learned"]


def asked(server, stage):
    return [request for request in server.requests if request.stage == stage]
