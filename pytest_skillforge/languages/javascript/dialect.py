"""The part of JavaScript and TypeScript in what they share with Go."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Form
from pytest_skillforge.languages.braces.nodes import parsed
from pytest_skillforge.languages.javascript import imports, variables
from pytest_skillforge.languages.javascript.modules import ENDINGS, by_ending, resolve
from pytest_skillforge.languages.probes import SWITCH_VARIABLE
from pytest_skillforge.languages.protocol import Project
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.parsing import walk

_FORMS: dict[Form, tuple[str, str]] = {
    "never": ("((", ") && !(ON))"),
    "always": ("((", ") || ON)"),
    "skip": ("if (ON) {} else ", ""),
    "drop": ("...(ON ? {} : { ", " })"),
    "rethrow": ("", " if (ON) throw CAUGHT;"),
    "bind and rethrow": ("(skillforgeError) ", " if (ON) throw skillforgeError;"),
    "fail": ("if (ON) throw new Error(MESSAGE); ", ""),
    "fail instead": ("if (ON) throw new Error(MESSAGE); else ", ""),
}
# TypeScript takes the way through `skillforgeNever()` to be closed, so all types stay as they were.
_TYPED_FORMS: dict[Form, tuple[str, str]] = _FORMS | {
    "never": ("((", ") && (!(ON) || (skillforgeNever(), false)))"),
    "always": ("((", ") || (ON && (skillforgeNever(), true)))"),
    "skip": ("if (ON) skillforgeNever(); else ", ""),
    "drop": ("...(ON ? ({} as never) : { ", " })"),
}
# Both are hoisted, so they work while the module loads. `<` and `>` enclose what is TypeScript.
_SWITCH = f"""
var skillforgeProbe<: unknown>;
function skillforgeOn(probe<: string>)<: boolean> {{
  if (skillforgeProbe === undefined)
    skillforgeProbe = (((globalThis< as any>).process || {{}}).env || {{}}).{SWITCH_VARIABLE} || "";
  return skillforgeProbe === probe;
}}
"""


class JavaScriptDialect:
    suffixes: Sequence[str] = (".js",)
    endings: tuple[str, ...] = ENDINGS
    is_typed = False
    fences = frozenset({"js", "jsx", "javascript", "mjs", "cjs", "ts", "tsx", "typescript"})
    forms = _FORMS
    appendix = ""
    switch = re.sub("<.*?>", "", _SWITCH)
    contexts: Sequence[tuple[str, str]] = (("class Fragment {", "}"), ("({", "})"))
    everyday = frozenset(
        """
        Array BigInt Boolean Date Error Function Infinity JSON Map Math NaN Number Object Promise
        RangeError RegExp Set String Symbol TypeError WeakMap console exports module process require
        super undefined add apply assign at bind call catch charAt charCodeAt clear codePointAt
        concat constructor delete endsWith entries every exec filter find findIndex flat flatMap
        forEach from get getTime has hasOwnProperty includes indexOf isArray join keys lastIndex
        lastIndexOf length map match matchAll max message min name padEnd padStart pop prototype
        push reduce repeat replace replaceAll reverse set shift size slice some sort splice split
        startsWith substr substring test then toFixed toISOString toJSON toLowerCase toString
        toUpperCase trim trimEnd trimStart unshift valueOf values
        """.split()  # noqa: SIM905
    )
    mutators = re.compile("add|assign|clear|delete|pop|push|reset|set|shift|sort|splice|unshift")
    waits = re.compile("resolve|reject|callback|cb|done|next|end")
    constructor = re.compile(r"\.constructor$")

    variables_of = staticmethod(variables.variables_of)
    is_reference = staticmethod(variables.is_reference)
    without_unused = staticmethod(variables.without_unused)
    with_import = staticmethod(imports.with_import)
    imports = staticmethod(imports.imports_in)

    def is_on(self, number: int, first: int) -> str:
        return f'skillforgeOn("{number}")'

    def with_switch(self, file: SourceFile, first: int) -> bytes:
        return file.content + self.switch.encode()

    def is_refusal(self, statement: Node) -> bool:
        return statement.type == "throw_statement"

    def usual_import(self, reference: Node) -> str:
        return ""

    def is_implied(self, file: SourceFile, name: str) -> bool:
        is_factory = name in ("React", "h", "Fragment", "jsx")
        return is_factory and any(it.type.startswith("jsx_") for it in walk(parsed(file).root))

    def paths_of(self, module: str, importer: str, project: Project) -> Sequence[str]:
        if module.startswith("."):
            return resolve(module, importer, project.source_paths)[:1]
        return by_ending(module, project.source_paths)[:1] if re.search("[/#~]", module) else []

    def package_of(self, path: str, project: Project) -> Sequence[str]:
        return [path]

    def receiver(self, function: Node) -> str:
        return "this"


class TypeScriptDialect(JavaScriptDialect):
    suffixes: Sequence[str] = (".ts", ".tsx")
    forms = _TYPED_FORMS
    appendix = "\nfunction skillforgeNever(): never { return undefined as never; }\n"
    switch = re.sub("[<>]", "", _SWITCH)
