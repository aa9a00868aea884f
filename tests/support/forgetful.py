"""A scripted model for any repository: it writes each function without its first `if`."""

import ast
import json
import re

from skillforge_runtime.syntax.python.parsing import definitions, parse
from support.model_server import SUBMIT, shell
from support.student import fenced, gaps_in

STATEMENT = "An input that used to work now gives the wrong result."
LESSON = "The special case comes first, since callers depend on it."
_LISTED = re.compile(r"^(\S+::\S+)\n````python", re.MULTILINE)


class Forgetful:
    """An `answer` for the scripted server. It repairs nothing, and a lesson always helps it."""

    def __init__(self, root):
        self.root = root

    def __call__(self, request):
        return getattr(self, request.stage)(request)

    def select(self, request):
        entities = _LISTED.findall(request.text)[1:]  # the first is the test
        return json.dumps({"units": [{"entity": entity} for entity in entities]})

    def rewrite(self, request):
        forgets = LESSON not in request.text
        return "\n".join(fenced(self._code(entity, forgets)) for entity in gaps_in(request))

    verify = rewrite

    def issue(self, request):
        return STATEMENT

    def repair(self, request):
        return SUBMIT if request.turn else shell("ls")

    def distill(self, request):
        lesson = {"when": "changing it", "lesson": LESSON}
        lessons = [{"entity": entity, **lesson} for entity in _LISTED.findall(request.text)]
        return json.dumps({"global_skills": [], "local_skills": lessons})

    def _code(self, entity, forgets):
        path, dotted = entity.partition("::")[::2]
        node = dict(definitions(parse((self.root / path).read_bytes())))[dotted]
        node.decorator_list = []
        if forgets and (guards := [it for it in node.body if isinstance(it, ast.If)]):
            node.body = [it for it in node.body if it is not guards[0]] or [ast.Pass()]
        return ast.unparse(node)
