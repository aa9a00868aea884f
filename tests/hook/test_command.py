"""`skillforge-hook`, one real process for each event."""

import json
import os
import shutil
import subprocess
import sys
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillforge_runtime import SkillHook
from skillforge_runtime.base.limits import REPLY_LIMIT
from skillforge_runtime.base.locks import FileLock
from skillforge_runtime.hosts import HOSTS
from support import write_files
from support.host_events import claude_code, compaction, cursor, gemini, prompt, shell
from support.shop import (
    ADD,
    HOOK,
    ROUNDING_TASK,
    add_wide_file,
    edit,
    ids,
    ids_in_reply,
    overwrite_unnoticed,
    run_hook,
    save,
    skill,
)

FRAME = 'Traceback (most recent call last):\n  File "shop/prices.py", line 4, in parse_price\n'


def shown(root, arguments, payload, **options):
    return ids_in_reply(run_hook(root, arguments, payload, **options))


@pytest.mark.parametrize("host", HOSTS)
def test_a_conversation(shop, host):
    events = [
        prompt(host, shop, f"{ROUNDING_TASK} dummy-key-123"),
        shell(host, shop),
        shell(host, shop),
        shell(host, shop, "python -m shop", FRAME),
        compaction(host, shop),
        shell(host, shop),
    ]
    replies = [run_hook(shop, host, event) for event in events]
    task, both = ["global-total"], ["global-total", "total"]
    assert (
        list(map(ids_in_reply, replies))
        == {
            "claude-code": [task, ["total"], [], ["parse"], task, ["total"]],
            "codex": [task, ["total"], [], ["parse"], task, ["total"]],
            "gemini": [task, ["total"], [], ["parse"], [], both],
            "cursor": [[], both, [], ["parse"], [], both],
            "copilot": [task, ["total"], [], ["parse"], [], both],
            "opencode": [task, ["total"], [], ["parse"], [], both],
        }[host]
    )
    for event, reply in zip(events, replies, strict=True):
        if reply and host == "cursor":
            assert list(reply) == ["additional_context"]
        elif "transformedPrompt" in event:
            assert list(reply) == ["modifiedTransformedPrompt"]
            assert reply["modifiedTransformedPrompt"].startswith(event["transformedPrompt"])
        elif reply and host in ("copilot", "opencode"):
            assert list(reply) == ["additionalContext"]
        elif reply:
            assert list(reply) == ["hookSpecificOutput"]
            text = reply["hookSpecificOutput"].pop("additionalContext")
            assert reply["hookSpecificOutput"] == {"hookEventName": event["hook_event_name"]}
            assert not {"<", ">"} & set(text)
    stored = [path for path in (shop / ".skillforge").rglob("*") if path.is_file()]
    assert not any(b"dummy-key" in path.read_bytes() for path in stored)


@pytest.mark.parametrize(
    ("arguments", "received", "complaint"),
    [
        ("", b"{}", "Name the host"),
        ("--help", b"", "Usage"),
        ("emacs", b"{}", "Unexpected: 'emacs'"),
        ("codex --k many", b"{}", "whole number"),
        ("codex --model", b"", "added nothing"),
        ("gemini", b"\xff\xfe not json", "added nothing"),
        ("cursor", b"[1]", "added nothing"),
        ("cursor", b"[" * 100_000, "added nothing"),
        (
            "claude-code",
            b'{"hook_event_name": "PostToolUse", "tool_input": 3, "cwd": "\\u0000"}',
            None,
        ),
        ("claude-code", b'{"hook_event_name": "Stop"}', None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_arguments_and_input_exit_0_without_a_reply(shop, arguments, received, complaint):
    assert run_hook(shop, arguments, received, complaint=complaint) is None


def test_a_crash_that_is_only_logged_does_not_pass_for_silence(shop, tmp_path):
    """The index is opened inside the hook's guard, which logs a failure and prints nothing."""
    broken = """
        import tantivy

        class Broken:
            def __init__(self, *arguments, **options):
                raise RuntimeError("out of order")

            open = __init__

        tantivy.Index = Broken
    """
    write_files(tmp_path, {"broken/sitecustomize.py": broken})
    event, env = prompt("codex", shop), {"PYTHONPATH": str(tmp_path / "broken")}
    with pytest.raises(AssertionError, match=r'"warning".*out of order'):
        run_hook("/", "codex", event, env=env)


def test_a_host_that_stopped_listening_sees_no_failure(shop):
    reading, writing = os.pipe()
    os.close(reading)
    event = json.dumps(prompt("codex", shop)).encode()
    assert subprocess.run([HOOK, "codex"], input=event, stdout=writing).returncode == 0
    os.close(writing)


def test_a_failing_test_command_and_a_read_from_a_subfolder(shop):
    failure = claude_code(
        shop / "shop",
        "PostToolUseFailure",
        tool_name="Bash",
        tool_input={"command": "pytest"},
        error="Exit code 1\n" + FRAME.replace("shop/", f"{shop}/shop/"),
    )
    read = failure | {
        "hook_event_name": "PostToolUse",
        "tool_name": "Read",
        "tool_input": {"file_path": str(shop / "shop/cart.py"), "offset": 2, "limit": 3},
    }
    assert shown("/", "claude-code", failure) == ["parse"]
    assert shown("/", "claude-code", read) == ["add"]


def test_parallel_calls_share_a_context_and_a_subagent_has_its_own(shop):
    event = shell("claude-code", shop)
    events = [event] * 4 + [event | {"agent_id": "a1"}] * 2
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda it: shown(shop, "claude-code", it), events))
    assert sorted(replies[:4]) == [[], [], [], ["total"]]
    assert sorted(replies[4:]) == [[], ["total"]]


def test_a_model_in_the_payload_wins_and_is_remembered(shop):
    save(shop, skill(shop, "by-a", model="model-a"), skill(shop, "by-b", model="model-b"))
    command, event = "claude-code --model model-a", shell("claude-code", shop)
    assert shown(shop, command, event | {"session_id": "s0"}) == ["by-a", "total"]
    start = claude_code(shop, "SessionStart", source="startup", model="model-b[1m]")
    assert shown(shop, command, start) == []
    assert shown(shop, command, event) == ["by-b", "total"]


def test_machine_made_prompts_and_geminis_every_turn_notice_change_nothing(shop):
    assert shown(shop, "claude-code", prompt("claude-code", shop) | {"source": "system"}) == []
    assert shown(shop, "gemini", shell("gemini", shop)) == ["total"]
    run_hook(shop, "gemini", gemini(shop, "PreCompress", trigger="auto"))
    assert shown(shop, "gemini", shell("gemini", shop)) == []


def test_cursor_running_both_installed_hooks_shows_a_skill_once(shop):
    assert list(run_hook(shop, "claude-code", shell("cursor", shop))) == ["additional_context"]
    assert run_hook(shop, "cursor", shell("cursor", shop)) is None


def test_copilot_running_claude_codes_hook_gets_its_own_kind_of_reply_and_a_skill_once(shop):
    common = {"session_id": "s1", "timestamp": "2026-01-01T00:00:00Z", "cwd": str(shop)}
    task = common | {"hook_event_name": "UserPromptSubmit", "prompt": ROUNDING_TASK}
    read = common | {"hook_event_name": "PostToolUse", "tool_name": "Read"}
    read["tool_input"] = {"path": str(shop / "shop/prices.py")}
    assert run_hook(shop, "claude-code", task) is None
    assert ids(run_hook(shop, "claude-code", read)["additionalContext"]) == [
        "global-total",
        "parse",
    ]
    assert run_hook(shop, "copilot", shell("copilot", shop, "cat shop/prices.py")) is None


def test_gemini_gets_brackets_that_it_does_not_escape(shop):
    save(shop, skill(shop, "total", text="Keep 0 <= rate < 1, as in total() -> int."))
    reply = run_hook(shop, "gemini", shell("gemini", shop))["hookSpecificOutput"]
    assert not {"<", ">", "&"} & set(text := reply["additionalContext"])
    assert "Keep 0 <= rate < 1, as in total() -> int." in unicodedata.normalize("NFKC", text)


def test_each_gemini_subagent_is_known_by_the_call_that_its_transcript_waits_for(shop, tmp_path):
    def record(name, command, status="scheduled"):
        call = {"name": "run_shell_command", "args": {"command": command}, "status": status}
        write_files(tmp_path, {name: f"{{}}\n{json.dumps({'toolCalls': [call]})}\n"})

    def run(command):
        event = shell("gemini", shop, command) | {"transcript_path": str(tmp_path / "main.jsonl")}
        return shown(shop, "gemini", event)

    cat, head = "cat shop/prices.py", "head shop/prices.py"
    record("s1/first.jsonl", cat)
    record("s1/second.jsonl", head)
    assert [run(cat), run(cat), run(head), run(head)] == [["parse"], [], ["parse"], []]
    record("s1/first.jsonl", cat, "success")
    record("main.jsonl", cat)
    assert [run(cat), run(cat)] == [["parse"], []]


def test_geminis_automatic_compression_is_seen_in_its_transcript(shop, tmp_path):
    (transcript := tmp_path / "main.jsonl").touch()
    event = shell("gemini", shop) | {"transcript_path": str(transcript)}
    assert shown(shop, "gemini", event) == ["total"]
    transcript.write_text('{"content":[{"text":"Got it. Thanks for the additional context!"}]}\n')
    assert [shown(shop, "gemini", event) for _ in range(2)] == [["total"], []]


def test_a_held_task_and_a_tool_call_together_fit_the_hosts_cap(shop):
    text = "Sums the cart in cents and applies the discount. " * 38
    names = [f"{kind}-{n}" for kind in ("global", "local") for n in range(3)]
    save(shop, *(skill(shop, name, text=text) for name in names))
    run_hook(shop, "cursor", cursor(shop, "beforeSubmitPrompt", prompt=ROUNDING_TASK))
    reply = run_hook(shop, "cursor", shell("cursor", shop))
    assert REPLY_LIMIT - 2000 < len(reply["additional_context"]) <= REPLY_LIMIT


def test_switches(shop):
    assert shown(shop, "codex --no-global-skills", prompt("codex", shop)) == []
    assert shown(shop, "codex --no-local-skills", shell("codex", shop)) == []
    assert shown("/", f"codex --k=1 --repo {shop}", prompt("codex", "/")) == ["global-total"]


def test_a_moved_function_and_a_damaged_conversation_file(shop):
    assert shown(shop, "codex", shell("codex", shop)) == ["total"]
    for path in (shop / ".skillforge/conversations").glob("*.json"):
        path.write_text('{"format": 1, "shown": 3')
    (shop / "shop/prices.py").rename(shop / "shop/money.py")
    assert shown(shop, "codex", shell("codex", shop, "cat shop/money.py")) == ["parse"]


def imports_for(event):
    """The modules that the hook imports beyond those of a bare interpreter, and its reply."""

    def run(code):
        code = f"import os, sys; os._exit = lambda _: print(*sys.modules, file=sys.stderr); {code}"
        line = [sys.executable, "-c", code, "codex"]
        result = subprocess.run(line, input=json.dumps(event), capture_output=True, text=True)
        assert "skillforge-hook added nothing" not in result.stderr
        return set(result.stderr.split()), result.stdout

    imported, reply = run("from skillforge_runtime._command import main; main()")
    assert "skillforge_runtime._command" in imported
    return imported - run("os._exit(0)")[0], reply


@pytest.mark.parametrize(
    ("make_event", "text"),
    [
        (shell, "git status"),
        (shell, "cat shop/plain.py"),
        (shell, "cat README.md menu.txt"),
        (shell, "sed -n 1p a.go"),
        (prompt, "A total eclipse of the moon"),
    ],
)
def test_an_event_without_skills_imports_nothing_slow(shop, make_event, text):
    write_files(shop, {"README.md": "Prices\n", "menu.txt": b"caf\xe9\n", "a.go": "package a\n"})
    SkillHook(shop).on_task("Build the index and the map")
    imported, reply = imports_for(make_event("codex", shop, text))
    assert not reply
    assert not imported & {"bs4", "json", "re", "typing", "ast", "collections", "__future__"}
    assert "skillforge_runtime.base.locks" not in imported


def test_pointers_import_nothing_slow_and_a_held_task_no_bs4(shop):
    run_hook(shop, "codex", prompt("codex", shop))
    imported, reply = imports_for(compaction("codex", shop))
    assert "global-total" in reply and "bs4" not in imported
    save(shop, retire=["global-total"])
    run_hook(shop, "codex", prompt("codex", shop))
    imported, reply = imports_for(prompt("codex", shop) | {"session_id": "other"})
    assert "Cart.total, line 9" in reply
    assert not imported & {"json", "re", "typing", "ast", "collections", "subprocess"}


def test_a_read_with_skills_imports_neither_bs4_nor_tantivy(shop):
    imported, reply = imports_for(shell("codex", shop, "cat shop/cart.py"))
    assert reply
    assert not imported & {"bs4", "tantivy"}


def test_a_read_only_checkout_works_from_memory_and_still_shows_a_skill_once(shop, tmp_path):
    launcher = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", shop, shop]
    if not shutil.which("bwrap") or subprocess.run([*launcher, "true"]).returncode:
        pytest.skip("needs bubblewrap for a read-only mount")
    shutil.rmtree(shop / ".skillforge/index")
    events = [prompt("codex", shop), shell("codex", shop), shell("codex", shop)]
    options = {"launcher": launcher, "env": {"TMPDIR": str(tmp_path)}}
    replies = [shown(shop, "codex", event, **options) for event in events]
    assert replies == [["global-total"], ["total"], []]


@pytest.mark.slow
def test_a_large_index_is_built_behind_the_hosts_back(shop):
    save(shop, *add_wide_file(shop, 900, text="A rule. " * 300))
    edit(shop / ".skillforge/skills/shop/cart.py.toml", "below one", "under one")
    with FileLock(str(shop / ".skillforge/index/lock"), patience=0):  # as a slow build would
        assert shown(shop, "codex", prompt("codex", shop)) == []
        reply = run_hook(shop, "codex", shell("codex", shop, "head -4 shop/cart.py"))
        assert f"{ADD} (measured)\\n  A quantity under one" in json.dumps(reply)
    deadline = time.monotonic() + 60
    while not (late := shown(shop, "codex", shell("codex", shop, "ls"))):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert late == ["global-total"]


def test_what_an_earlier_process_parsed_is_not_trusted_after_an_edit(shop):
    def reply(session, command="sed -n 9,13p shop/cart.py"):
        return str(run_hook(shop, "codex", shell("codex", shop, command) | {"session_id": session}))

    path = shop / "shop/cart.py"
    assert "total (measured)" in reply("first")
    assert "total (measured)" in reply("remembered")
    status = path.stat()
    edit(path, "max(cents, 0)", "max(cents, 1)")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "total (measured, drifted" in reply("edited")
    path.write_text("\n" * 20 + path.read_text())
    assert "total" in reply("shifted", "sed -n 30,32p shop/cart.py")


def test_a_process_repairs_an_index_whose_damage_shows_only_when_it_is_read(shop):
    for name, event, expected in (("meta.json", prompt, "global-total"), ("local", shell, "total")):
        (path,) = (shop / ".skillforge/index").glob(f"*/{name}")
        overwrite_unnoticed(path)
        assert shown(shop, "codex", event("codex", shop)) == [expected]


def test_what_a_person_decided_meanwhile_holds_after_compaction(shop):
    assert shown(shop, "codex", prompt("codex", shop, ROUNDING_TASK)) == ["global-total"]
    cart = shop / ".skillforge/skills/shop/cart.py.toml"
    edit(cart, "[global-total]", "[mine]")
    assert shown(shop, "codex", compaction("codex", shop)) == ["mine"]
    edit(cart, "id = 'global-total'", "id = 'global-total'\ndisabled = true")
    assert shown(shop, "codex", compaction("codex", shop)) == []
    cart.unlink()
    assert shown(shop, "codex", compaction("codex", shop)) == []


def test_an_agent_at_the_top_of_a_monorepo_gets_the_skills_of_a_package(shop):
    def read_from(folder):
        arguments = {"file_path": str(shop / "shop/prices.py")}
        event = claude_code(folder, "PostToolUse", tool_name="Read", tool_input=arguments)
        return shown(folder, "claude-code", event)

    (shop.parent / "unrelated").mkdir()
    assert read_from(shop.parent / "unrelated") == []
    assert read_from(shop.parent) == ["parse"]
