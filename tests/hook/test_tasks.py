"""Global skills: what is found, for whom, and in which order."""

import pytest

from skillforge_runtime import SkillHook
from skillforge_runtime.base.limits import TASK_LIMIT
from skillforge_runtime.hook.delivery import TASK_BUDGET
from skillforge_runtime.search.index import search_skills
from skillforge_runtime.skills.skill import Proof
from support.shop import (
    ADD,
    PARSE,
    PARSING_TASK,
    ROUNDING_TASK,
    TOTAL,
    edit,
    ids,
    save,
    skill,
)

SUMS = "Sums the cart in cents and applies the discount."


def test_a_task_gets_its_skill_once_and_again_after_compaction(shop):
    hook = SkillHook(shop)
    text = hook.on_task(ROUNDING_TASK)
    assert ids(text) == ["global-total"]
    assert text.startswith("\n")
    assert f"{TOTAL} (measured)" in text
    assert hook.on_task(ROUNDING_TASK) == ""
    assert ids(hook.on_task(PARSING_TASK)) == ["global-parse"]
    assert SkillHook(shop).on_task(ROUNDING_TASK) == text
    hook.reset()
    assert hook.on_task(ROUNDING_TASK) == text


@pytest.mark.parametrize(
    "task",
    [
        "Write a haiku about the autumn moon",
        "Upgrade the Kubernetes ingress controller and rotate its certificates",
        "What is the total population of Portugal, and how did it change since the war?",
        "yes, please do that",
    ],
)
def test_an_unrelated_task_gets_nothing(shop, task):
    assert SkillHook(shop).on_task(task) == ""


def test_a_short_task_that_names_a_function_gets_its_skill(shop):
    assert ids(SkillHook(shop).on_task("Fix: total going negative")) == ["global-total"]


def test_a_word_to_go_on_is_no_task_even_where_the_code_has_it(shop):
    save(shop, skill(shop, "global-loop", terms="continue"))
    assert SkillHook(shop).on_task("please continue") == ""


@pytest.mark.parametrize(
    "task",
    ["", '"unbalanced', "foo::bar[1]", "NOT", "-x", ">>> a AND", "http://a/b?c", "\0\ud800", None],
)
def test_any_text_is_a_query(shop, task, caplog):
    assert SkillHook(shop).on_task(task) == ""
    assert not caplog.records


def test_a_traceback_finds_its_skill(shop):
    task = """Traceback (most recent call last):
      File "/app/shop/prices.py", line 4, in parse_price
    ValueError: too many decimals in '1.234'"""
    assert ids(SkillHook(shop).on_task(task))[0] == "global-parse"


@pytest.mark.parametrize(
    ("terms", "task"),
    [
        ("max_retry_count", "maxRetryCount is ignored"),
        ("maxRetryCount", "the retry count is ignored"),
        ("HTTPAdapter.send", "http adapter hangs"),
        ("keep_alive", "keepalive"),
        ("serialize nested", "serializing when nesting"),
        ("在庫の引当に失敗しました", "注文すると在庫の引当が二重になる"),
        ("库存不足时抛出异常", "为什么库存不足没有异常"),
        ("Größe überschritten", "GRÖSSE ÜBERSCHRITTEN"),
    ],
)
def test_names_are_split_words_are_stemmed_and_spaces_are_optional(shop, terms, task):
    save(shop, skill(shop, "global-add", ADD, "Appends.", terms=terms))
    assert ids(SkillHook(shop).on_task(task)) == ["global-add"]


def test_k_is_a_ceiling_and_a_repeated_task_does_not_fetch_the_next_five(shop):
    save(shop, *(skill(shop, f"global-{n}", text=SUMS) for n in range(9)))
    hook = SkillHook(shop)
    assert len(ids(hook.on_task(ROUNDING_TASK))) == 5
    assert hook.on_task(ROUNDING_TASK) == ""
    assert len(ids(SkillHook(shop, k=2).on_task(ROUNDING_TASK))) == 2
    assert len(ids(SkillHook(shop, k=8).on_task(ROUNDING_TASK))) == 8
    assert SkillHook(shop, k=0).on_task(ROUNDING_TASK) == ""


def test_long_skills_stay_within_the_budget_and_whole(shop):
    text = f"{SUMS} " * 50
    save(shop, *(skill(shop, f"global-{n}", text=text) for n in range(5)))
    reply = SkillHook(shop).on_task(ROUNDING_TASK)
    assert len(reply) <= TASK_BUDGET
    assert reply.count(text.strip()) == 2


def test_a_huge_task_is_read_at_both_ends_only(shop):
    padding = "lorem " * TASK_LIMIT
    assert ids(SkillHook(shop).on_task(f"{ROUNDING_TASK} {'lorem ' * 8_000_000}"))
    assert SkillHook(shop).on_task(f"{padding} {ROUNDING_TASK} {padding}") == ""


def test_learned_skills_serve_their_own_model_unless_the_user_opts_in(shop):
    save(shop, skill(shop, "global-learned", text=SUMS, model="openai/gpt-5-mini-2025-08-07"))
    both = ["global-learned", "global-total"]
    assert ids(SkillHook(shop, "gpt-5-mini").on_task(ROUNDING_TASK)) == both
    assert ids(SkillHook(shop, "gpt-5").on_task(ROUNDING_TASK)) == ["global-total"]
    assert ids(SkillHook(shop, "gpt-5", other_models=True).on_task(ROUNDING_TASK)) == both


def test_a_hook_without_a_model_says_once_which_models_the_store_holds(shop, caplog):
    save(shop, skill(shop, "global-learned", text=SUMS, model="deepseek-v3"))
    hook = SkillHook(shop)
    assert ids(hook.on_task(ROUNDING_TASK)) == ["global-total"]
    hook.on_task(PARSING_TASK)
    hook.on_file("shop/cart.py")
    assert ["deepseek-v3" in message for message in caplog.messages] == [True]


def test_order_is_pinned_then_verified_then_learned_then_measured(shop):
    save(
        shop,
        *(skill(shop, f"global-m{n}", text=SUMS) for n in range(40)),
        skill(shop, "global-a", text=SUMS, model="m"),
        skill(shop, "global-b", text=SUMS, model="m", proof=Proof(1, 1, 0)),
        skill(shop, "global-c", text=SUMS, pinned=True),
        skill(shop, "global-unrelated", PARSE, "Reads a price.", model="m", pinned=True),
    )
    text = SkillHook(shop, "m").on_task(ROUNDING_TASK)
    assert ids(text)[:3] == ["global-c", "global-b", "global-a"]
    assert "global-unrelated" not in text
    assert "(learned, verified)" in text


def test_a_drifted_skill_has_a_note_and_a_stale_one_is_withheld(shop):
    hook = SkillHook(shop)
    assert "drifted" not in hook.on_task(ROUNDING_TASK)
    edit(shop / "shop/cart.py", "max(cents, 0)", "max(cents, 1)")
    hook.reset()
    assert "(measured, drifted" in hook.on_task(ROUNDING_TASK)
    (shop / "shop/cart.py").write_text("class Cart:\n    pass\n")
    hook.reset()
    assert hook.on_task(ROUNDING_TASK) == ""


def test_either_layer_can_be_switched_off(shop):
    hook = SkillHook(shop, global_skills=False)
    assert (hook.on_task(PARSING_TASK), ids(hook.on_file("shop/prices.py"))) == ("", ["parse"])
    hook = SkillHook(shop, local_skills=False)
    assert (ids(hook.on_task(PARSING_TASK)), hook.on_file("shop/prices.py")) == (
        ["global-parse"],
        "",
    )


def test_a_common_keyword_is_enough_for_a_search_but_not_for_a_task(shop):
    save(shop, *(skill(shop, f"global-{n}", terms="continue") for n in range(9)))
    assert len(search_skills(shop, "continue")) == 5
    assert SkillHook(shop).on_task("continue") == ""


def test_search_covers_both_kinds(shop):
    found = search_skills(shop, "parse_price")
    assert {match.skill.id for match in found} == {"global-parse", "parse"}
    assert [match.skill.id for match in search_skills(shop, "parse_price", kind="local")] == [
        "parse"
    ]
