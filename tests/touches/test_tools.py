"""The tool calls of real hosts, each with its right answer: (name, arguments, [output,] answer)."""
# ruff: noqa: E501

import pytest

from skillforge_runtime.touches.detect import touches_of_tool
from support.touches import described

C, T = "src/shop/cart.py", "src/shop/tax.py"
POP = {"old_string": "del self.items[sku]", "new_string": "self.items.pop(sku, None)"}
HIT = "        raise KeyError(region)"


def patch(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch"))


CLAUDE_CODE = [
    ("Read", {"file_path": f"/testbed/{C}"}, "read cart"),
    ("Read", {"file_path": C, "offset": 12, "limit": 5}, "read cart 12-16"),
    ("Read", {"file_path": C, "offset": 27}, "read cart 27-32"),
    ("Read", {"file_path": C, "limit": 3}, "read cart 1-3"),
    ("Read", {"file_path": C, "offset": 0, "limit": 2000}, "read cart"),
    ("Read", {"file_path": C, "offset": 500, "limit": 10}, ""),
    ("Read", {"file_path": "C:\\dev\\x\\src\\shop\\tax.py", "offset": "4", "limit": 4.0}, "read tax 4-7"),
    ("Edit", {"file_path": C, **POP}, "edit cart 19"),
    ("Edit", {"file_path": T, "old_string": "KeyError", "new_string": "OSError"}, "edit tax 6"),
    ("Edit", {"file_path": C,
              "old_string": "        return self\n\n    def remove(self, key):",
              "new_string": "        return self\n\n    def remove(self, sku):"}, "edit cart 18"),
    ("Edit", {"file_path": C, "old_string": "        print(sku)\n        self.items.pop(sku, None)\n",
              "new_string": "        self.items.pop(sku, None)\n"}, "edit cart 18"),
    ("Edit", {"file_path": C, "old_string": "MOST", "new_string": "LIMIT", "replace_all": True},
     "edit cart 5,13"),
    ("Edit", {"file_path": C, "old_string": "gone", "new_string": ""}, "edit cart"),
    ("Edit", {"file_path": C, "old_string": "this", "new_string": "self"}, "edit cart"),
    ("MultiEdit", {"file_path": C, "edits": [POP, {"old_string": "= 9\n", "new_string": "= 99\n"}]},
     "edit cart 5,19"),
    ("Write", {"file_path": T, "content": "x"}, "edit tax"),
    ("Grep", {"pattern": "KeyError", "output_mode": "content"}, f"{T}:6:{HIT}", "search tax 6"),
    ("Grep", {"pattern": "KeyError", "path": T}, f"6:{HIT}", "search tax 6"),
    ("Grep", {"pattern": "rate_for"}, f"Found 2 files\n{C}\n{T}", "search cart -; search tax -"),
    ("Glob", {"pattern": "**/*.py"}, f"{C}\n{T}", ""),
    ("Bash", {"command": f"sed -n 4,7p {T}", "description": "Look"}, "read tax 4-7"),
    ("Bash", {"command": "pytest"}, f"Exit code 1\n{T}:6: KeyError", "traceback tax 6"),
    ("BashOutput", {"bash_id": "1"}, f"{T}:6: KeyError", "traceback tax 6"),
    ("TodoWrite", {"todos": [{"content": f"read {C}"}]}, ""),
    ("WebSearch", {"query": C}, C, ""),
]  # fmt: skip

CODEX = [
    ("shell", {"command": ["bash", "-lc", "head -3 cart.py"], "workdir": "src/shop"}, "read cart 1-3"),
    ("shell", {"command": ["sed", "-n", "4,7p", T]}, "read tax 4-7"),
    ("exec_command", {"cmd": f"nl -ba {C} | sed -n '12,16p'"}, "read cart 12-16"),
    ("shell", {"command": ["apply_patch", patch(f"*** Add File: {T}", "+x")]}, "edit tax"),
    ("apply_patch", {"command": patch(f"*** Update File: {C}", "@@ class Cart:", "@@     def remove(",
                                      "-        return None", "+        return self")}, "edit cart 20"),
    ("apply_patch", {"input": patch(f"*** Update File: {C}", "@@", "-LIMIT = 9", "+LIMIT = 99",
                                    "@@", "     def size(self):", "-        return 0",
                                    "+        return sum(self.items.values())",
                                    f"*** Update File: {T}", " def is_exempt(sku):", "-    pass",
                                    "*** End of File")}, "edit cart 5,24; edit tax 10"),
    ("apply_patch", {"command": patch("*** Update File: src/shop/vat.py", f"*** Move to: {T}", "@@",
                                      "-        raise OSError", f"+{HIT}")}, "edit tax 6"),
    ("apply_patch", {"command": patch(f"*** Update File: {T}", "@@ def rate_for", "-a", "+b")},
     "edit tax 4"),
    ("apply_patch", {"command": patch("*** Delete File: src/shop/old.py")}, ""),
]  # fmt: skip

GEMINI = [
    ("read_file", {"file_path": C, "start_line": 18, "end_line": 20}, "read cart 18-20"),
    ("read_many_files", {"include": [C, "src/shop/t*.py"]}, "read cart; read tax"),
    ("replace", {"file_path": C, "instruction": "Be lenient", **POP}, "edit cart 19"),
    ("write_file", {"file_path": "web/app.js", "content": ""}, "edit app"),
    ("run_shell_command", {"command": "cat tax.py", "dir_path": "src/shop"}, "read tax"),
    ("grep_search", {"pattern": "KeyError", "dir_path": "src"},
     "Found 1 match:\n---\nFile: shop/tax.py\nL6: raise KeyError(region)\n---", "search tax 6"),
    ("list_directory", {"dir_path": "src/shop"}, "cart.py", ""),
]  # fmt: skip

OTHERS = [
    ("Shell", {"command": "cat tax.py", "working_directory": "/testbed/src/shop"}, "read tax"),
    ("read_file", {"target_file": C, "start_line_one_indexed": 9,
                   "end_line_one_indexed_inclusive": 10}, "read cart 9-10"),
    ("search_replace", {"file_path": C, **POP}, "edit cart 19"),
    ("readFile", {"filePath": C, "startLine": 5, "endLine": 5}, "read cart 5"),
    ("read_file", {"uri": f"file:///c%3A/dev/x/{T}"}, "read tax"),
    ("str_replace_editor", {"command": "view", "path": C, "view_range": [27, -1]}, "read cart 27-32"),
    ("str_replace_editor", {"command": "view", "path": "src"}, ""),
    ("str_replace_editor", {"command": "create", "path": T, "file_text": "x"}, "edit tax"),
    ("str_replace_based_edit_tool", {"command": "str_replace", "path": T, "old_str": "raise OSError",
                                     "new_str": "raise KeyError"}, "edit tax 6"),
    ("file_editor", {"command": "insert", "path": T, "insert_line": 5, "new_str": HIT}, "edit tax 6"),
    ("mcp__files__read_text_file", {"path": C, "tail": 2}, "read cart 31-32"),
    ("mcp__files__edit_file", {"path": T, "edits": [{"oldText": "OSError", "newText": "KeyError"}]},
     "edit tax 6"),
    ("mcp__files__get_file_info", {"path": T}, ""),
    ("shell_call", {"action": {"commands": [f"head -1 {C}", f"cat {T}"]}}, "read cart 1; read tax"),
    ("apply_patch_call", {"operation": {"type": "update_file", "path": T,
                                        "diff": f"@@\n-        raise OSError\n+{HIT}"}}, "edit tax 6"),
    ("run_tests", {"path": "tests/test_cart.py"}, f"{T}:6: KeyError", "traceback tax 6"),
    ("delete_file", {"path": T}, ""),
]  # fmt: skip


@pytest.mark.parametrize("row", CLAUDE_CODE + CODEX + GEMINI + OTHERS, ids=lambda row: row[0])
def test_tool(shop, row):
    name, arguments, *output, answer = row
    assert described(touches_of_tool(shop, name, arguments, "".join(output))) == answer
