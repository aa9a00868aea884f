"""Shell commands as agents write them, each with its right answer.

Rows are (command, answer) or (command, output, answer). Line numbers are those of support/touches.py.
"""
# ruff: noqa: E501

import pytest

from skillforge_runtime.touches.detect import touches_of_command, touches_of_tool
from support.touches import described

C, T = "src/shop/cart.py", "src/shop/tax.py"

READS = [
    (f"cat {C}", "read cart"),
    (f"cat -n {C}", "read cart"),
    (f"cat {C} {T}", "read cart; read tax"),
    (f"cat < {T}", "read tax"),
    (f"cat -- {T} 2>/dev/null", "read tax"),
    (f"/bin/cat {T} 2>&1", "read tax"),
    ("cat src/shop/{cart,tax}.py", "read cart; read tax"),
    ("cat src/*/t*.py", "read tax"),
    ("cat /testbed/src/shop/t*.py", "read tax"),
    ("cat src/**/tax.py", "read tax"),
    (f"git log -L12,16:{C}", "read cart 12-16"),
    (f"docker compose exec -T web sed -n 12,16p /app/{C}", "read cart 12-16"),
    ("find . -name tax.py | xargs cat", "read tax"),
    ("find /testbed -type f -name 'ta*.py' -print0 | xargs -0 head -3", "read tax 1-3"),
    ("find src tests -name cart.py | xargs -I {} sed -n 4,5p {}", "read cart 4-5"),
    ("find -name tax.py -exec cat {} \\;", "read tax"),
    ("cd src && find shop -name tax.py -exec head -n 2 {} +", "read tax 1-2"),
    ("ls src/shop/t*.py | xargs cat", "read tax"),
    (f"echo {T} | xargs nl", "read tax"),
    ("find . -name tax.py -newer setup.py | xargs cat", ""),
    ("find . -name tax.py | xargs wc -l", ""),
    ("find . -name tax.py | cat", ""),
    ("cat 'docs/release notes.md'", "read notes"),
    (r"cat docs/release\ notes.md", "read notes"),
    ("cat src/shop/café.py", "read cafe"),
    ("cat Makefile web/app.js", "read make; read app"),
    (f"less {C}", "read cart"),
    (f"nl -ba {C}", "read cart"),
    (f"bat -r 12:16 {C}", "read cart 12-16"),
    (f"bat --line-range=27: {C}", "read cart 27-32"),
    (f"head {C}", "read cart 1-10"),
    (f"head -5 {C}", "read cart 1-5"),
    (f"head -n 16 {C}", "read cart 1-16"),
    (f"head -n3 {C} {T}", "read cart 1-3; read tax 1-3"),
    (f"head --lines=4 {C}", "read cart 1-4"),
    (f"head -n -30 {C}", "read cart 1-2"),
    (f"head -200 {C}", "read cart"),
    (f"head -c 30 {C}", "read cart 1-3"),
    (f"tail {C}", "read cart 23-32"),
    (f"tail -6 {C}", "read cart 27-32"),
    (f"tail -n +27 {C}", "read cart 27-32"),
    (f"sed -n '12,16p' {C}", "read cart 12-16"),
    (f"sed -n 19p {C}", "read cart 19"),
    (f'sed -n "27,\\$p" {C}', "read cart 27-32"),
    (f"sed -n '12,+2p' {C}", "read cart 12-14"),
    (f"sed -n '1,3p;18,20p' {C}", "read cart 1-3,18-20"),
    (f"sed -n -e 5p -e 9,10p {C}", "read cart 5,9-10"),
    (f"sed -ne '18,20p;21q' {C}", "read cart 18-20"),
    (f"sed -n '27,400p' {C}", "read cart 27-32"),
    (f"sed -n '1,200p' {C}", "read cart"),
    (f"sed -n '300,400p' {C}", ""),
    (f"sed 5q {C}", "read cart 1-5"),
    (f"sed '1,26d' {C}", "read cart 27-32"),
    (f"sed -n '/def add/,/return/p' {C}", "read cart 12-16"),
    (f"sed -n '/def remove(/,/^$/p' {C}", "read cart 18-21"),
    (f"sed -n '/^class Cart/,/^def /p' {C}", "read cart 8-27"),
    (rf"sed -nE '/^\s+def (size|nothing)/,+1p' {C}", "read cart 23-24"),
    (f"sed -n '12,16{{=;p}}' {C}", "read cart 12-16"),
    (f"sed 's/a/b/' {T}", "read tax"),
    (f"sed -n \"$(grep -n 'def size' {C} | cut -d: -f1),+1p\" {C}",
     "    def size(self):\n        return sum(self.items.values())\n", "read cart 23-24"),
    (f"awk 'NR>=12 && NR<=16' {C}", "read cart 12-16"),
    (f"awk 'NR==18,NR==20 {{print NR\": \"$0}}' {C}", "read cart 18-20"),
    (f"awk 'NR<3 || NR>30' {C}", "read cart 1-2,31-32"),
    (f"awk '/def remove/,/return/' {C}", "read cart 18-20"),
    (f"python -c \"print(open('{T}').read())\"", "read tax"),
    (f"git show HEAD:{C}", "read cart"),
    (f"git show HEAD~2:{C} | sed -n 12,16p", "read cart 12-16"),
    (f"cd tests && git show main:{T}", "read tax"),
    (f"git blame -L 18,20 {C}", "read cart 18-20"),
    (f"git --no-pager blame -L12,+2 -- {C}", "read cart 12-13"),
]  # fmt: skip

COMPOUNDS = [
    (f"cat {C} | head -20 | tail -3", "read cart 18-20"),
    (f"nl -ba {C} | sed -n '27,32p'", "read cart 27-32"),
    (f"tail -n +12 {C} | head -n 5", "read cart 12-16"),
    (f"cat -A {C} | cut -c1-80 | head -3", "read cart 1-3"),
    (f"sed -n 12,20p {C} | cat -n", "read cart 12-20"),
    (f"cat {C} |\n  head -2", "read cart 1-2"),
    (f"sed -n \\\n  12,13p \\\n  {C}", "read cart 12-13"),
    ("cd src/shop && cat tax.py", "read tax"),
    ("cd src; cd shop; head -3 cart.py", "read cart 1-3"),
    ("cd src/shop && cat ../../setup.py", "read setup"),
    ("cd src && cd - && cat setup.py", "read setup"),
    ("(cd src/shop && cat tax.py); cat setup.py", "read tax; read setup"),
    ("pushd src/shop >/dev/null; cat tax.py; popd; cat setup.py", "read tax; read setup"),
    (f'cd "$(git rev-parse --show-toplevel)" && cat {T}', "read tax"),
    (f"head -3 {C}; echo ---; tail -2 {C}", "read cart 1-3,31-32"),
    (f"cat {T} || true", "read tax"),
    (f"# look first\ncat {T}  # not {C}", "read tax"),
    (f"F={C}; sed -n 5p $F", "read cart 5"),
    ('export D=src/shop && cat "${D}/tax.py"', "read tax"),
    (f"cat $REPO/{T}", "read tax"),
    (f"cat $(pwd)/{T}", "read tax"),
    (f'for f in {C} {T}; do echo "== $f"; head -2 "$f"; done', "read cart 1-2; read tax 1-2"),
    (f"if [ -f {T} ]; then cat {T}; fi", "read tax"),
    (f"{{ head -1 {C}; head -1 {T}; }}", "read cart 1; read tax 1"),
    (f"bash -lc 'sed -n 12,16p {C}'", "read cart 12-16"),
    ("bash <<'EOF'\ncd src\ncat shop/tax.py\nEOF", "read tax"),
    (f"LC_ALL=C timeout 5 sudo cat {T}", "read tax"),
    ("docker exec -w /testbed/src box sh -c 'head -2 shop/tax.py'", "read tax 1-2"),
]  # fmt: skip

PATHS = [
    (f"cat ./{T}", "read tax"),
    (f"cat ROOT/{T}", "read tax"),
    (f"cat /testbed/{T}", "read tax"),
    ("cat /testbed/setup.py", "read setup"),
    (f"cd /testbed && sed -n 4,7p {T}", "read tax 4-7"),
    (f"cat /workspace/shop__shop__1.0/{T}", "read tax"),
    (r"type src\shop\tax.py", "read tax"),
    (r'cat "C:\Users\dev\shop-repo\src\shop\tax.py"', "read tax"),
    (r"type C:\dev\shop-repo\setup.py", "read setup"),
    (f"cat /mnt/c/dev/shop-repo/{T}", "read tax"),
    (r"Get-Content .\src\shop\cart.py -TotalCount 5", "read cart 1-5"),
    (r"Get-Content src\shop\cart.py | Select-Object -Skip 11 -First 5", "read cart 12-16"),
    (rf'powershell.exe -Command "Get-Content -Path {C} -Tail 2"', "read cart 31-32"),
    ("cat /opt/env/lib/python3.12/site-packages/shop/tax.py", "read tax"),
    ("cat /opt/env/lib/python3.12/site-packages/other/setup.py", ""),
    ("cat /usr/lib/python3.12/tests/test_cart.py", ""),
    ("cd /scratch && cat setup.py", ""),
    ("cat /testbed/docs/setup.py", ""),
    ("cat ../setup.py", ""),
    ("cat tax.py", ""),
]

NOTHING = [
    ("ls -la src/shop", "cart.py\ntax.py\n", ""),
    ("find . -name '*.py'", f"./{C}\n./{T}\n", ""),
    ("rg --files", f"{C}\n{T}\n", ""),
    (f"wc -l {C}", f"32 {C}\n", ""),
    (f"cat {C} | wc -l", ""),
    (f"cat {C} > /scratch/copy.py", ""),
    (f"echo 'cat {C}'", ""),
    (f"python {C}", ""),
    ("pytest tests/test_cart.py::test_total -q", "1 passed\n", ""),
    ("git status --short", f" M {C}\n", ""),
    (f"git add {C} && git commit -m 'cat {T}'", ""),
    (f"git commit -m \"$(cat <<'EOF'\nDon't (ever)\ncat {T}\nEOF\n)\"", ""),
    (f"cat > /scratch/note <<EOF\ncat {T}\nEOF", ""),
    ("git diff --stat", f" {C} | 2 +-\n", ""),
    ("git apply --check fix.patch", ""),
    (f"grep -n nothing {C}", "", ""),
    ("ruff check", f"{C}:3:1: F401 unused import\n", ""),
    ("cat src/shop", ""),
    ("cat missing.py", "cat: missing.py: No such file or directory\n", ""),
    ("", ""),
]

SEARCHES = [
    (f"grep -n 'def add' {C}", "12:    def add(self, sku, count=1):\n", "search cart 12"),
    (f"grep LIMIT {C}", "LIMIT = 99\n        if count > LIMIT:\n", "search cart 5,13"),
    (f"grep -n -A2 'def remove' {C}",
     "18:    def remove(self, sku):\n19-        self.items.pop(sku, None)\n20-        return self\n",
     "search cart 18-20"),
    (f"grep -A 2 'def remove' {C}",
     "    def remove(self, sku):\n        self.items.pop(sku, None)\n        return self\n",
     "search cart 18-20"),
    ("grep -rn rate_for src",
     f"{C}:3:from shop.tax import rate_for\n{T}:4:def rate_for(region):\n",
     "search cart 3; search tax 4"),
    ("grep -r is_exempt .", f"./{T}:def is_exempt(sku):\n", "search tax 10"),
    ("grep -rn -B1 KeyError --include='*.py' .",
     f"./{T}-5-    if region not in RATES:\n./{T}:6:        raise KeyError(region)\n",
     "search tax 5-6"),
    ("grep -rn -B2 print tools",
     "tools/re-price.py-1-import shop\ntools/re-price.py-2-\ntools/re-price.py:3:print(shop)\n",
     "search dashed 1-3"),
    ("grep -rl rate_for src", f"{C}\n{T}\n", "search cart -; search tax -"),
    ("grep -rc KeyError src", f"{C}:0\n{T}:1\n", "search tax -"),
    (f"grep -e RATES -n {T} | head -1", '1:RATES = {"eu": 0.2, "us": 0.07}\n', "search tax 1"),
    (f"grep -no 'def [a-z_]*' {T}", "4:def rate_for\n10:def is_exempt\n", "search tax 4,10"),
    (f"grep -n 'def size' {C}; grep -n 'def is_' {T}",
     "23:    def size(self):\n10:def is_exempt(sku):\n", "search cart 23; search tax 10"),
    (f"cat {C} | grep -n pop", "19:        self.items.pop(sku, None)\n", "search cart 19"),
    (f"cat -n {C} | grep pop", "    19\t        self.items.pop(sku, None)\n", "search cart 19"),
    ("rg -n 'raise' src", f"{T}:6:        raise KeyError(region)\n", "search tax 6"),
    ("rg --heading -n raise",
     f'{C}\n14:            raise ValueError("too many")\n\n{T}\n6:        raise KeyError(region)\n',
     "search cart 14; search tax 6"),
    ("rg --vimgrep -t py KeyError", f"{T}:6:15:        raise KeyError(region)\n", "search tax 6"),
    ("rg -n throw -g '*.js'", "web/app.js:2:  throw new Error(total);\n", "search app 2"),
    ("rg -n rounded", "docs/release notes.md:3:Totals are rounded.\n", "search notes 3"),
    ("rg -n KeyError", "src\\shop\\tax.py:6:        raise KeyError(region)\r\n", "search tax 6"),
    ("rg -n KeyError C:\\repo", "C:\\repo\\src\\shop\\tax.py:6:  raise KeyError\n", "search tax 6"),
    ("grep --color=always -rn KeyError src",
     f"\x1b[35m\x1b[K{T}\x1b[m\x1b[K:\x1b[32m6\x1b[m:        raise \x1b[01;31mKeyError\x1b[m(region)\n",
     "search tax 6"),
    ("cd src && grep -rn KeyError shop", "shop/tax.py:6:   raise KeyError(region)\n", "search tax 6"),
    ("grep -rn KeyError /testbed", f"/testbed/{T}:6:   raise KeyError(region)\n", "search tax 6"),
    ("git grep -n KeyError HEAD -- src", f"HEAD:{T}:6:  raise KeyError(region)\n", "search tax 6"),
    ("git grep -n KeyError", f"{T}:6:        raise KeyError(region)\n", "search tax 6"),
    ("find . -name '*.py' | xargs grep -n KeyError", f"./{T}:6:  raise KeyError\n", "search tax 6"),
    ("find src -name '*.py' -exec grep -Hn KeyError {} \\;", f"{T}:6:  raise X\n", "search tax 6"),
]  # fmt: skip

DIFF = f"""\
diff --git a/{C} b/{C}
index 1111111..2222222 100644
--- a/{C}
+++ b/{C}
@@ -16,5 +16,5 @@ class Cart:
         return self

     def remove(self, sku):
-        del self.items[sku]
+        self.items.pop(sku, None)
         return self
"""
PATCH = f"""\
*** Begin Patch
*** Update File: {C}
@@ def remove(self, sku):
-        return None
+        return self
*** End Patch"""
SCRIPT = f"""\
from pathlib import Path
path = Path("{C}")
old = "del self.items[sku]"
path.write_text(path.read_text().replace(old, "self.items.pop(sku, None)"))
"""

OPENING = f"p = '{C}'\ns = open(p).read()\n"
WRITER = "def edit(path, pair): open(path, 'w').write(open(path).read().replace(*pair))\n"
POP = "        self.items.pop(sku, None)\n"
STYLES = [
    f"old = '    def remove(self, sku):\\n'\ns = s.replace(old, old + {POP!r})",
    f"def rep(a, b):\n    global s\n    s = s.replace(a, b)\nrep('del x', {POP!r})",
    f"at = s.index('del x')\ns = s[:at] + {POP!r} + s[at + 6 :]",
    f"for a, b in [('del x', {POP!r})]:\n    s = s.replace(a, b)",
    f"s = s.replace('del x', {POP!r})\nprint('a count'.replace('a count', 'count'))",
]

# The hook runs after the tool, so the files hold each edit's result, except where a row says not.
EDITS = [
    (f"sed -i 's/LIMIT = 9$/LIMIT = 99/' {C}", "edit cart 5"),
    (f"sed -i '19s/del/pop/' {C}", "edit cart 19"),
    (f"sed -i 's|del self.items\\[sku\\]|self.items.pop(sku, None)|' {C}", "edit cart 19"),
    (f"sed -i.bak -e 's/IndexError/KeyError/g' {T}", "edit tax 6"),
    (f"sed -i '' 's/IndexError/KeyError/' {T}", "edit tax 6"),
    (f"sed --in-place -E 's/Index(Error)/raise Key\\1/' {T}", "edit tax 6"),
    (f"sed -i 's/KeyError/LookupError/' {T}", "edit tax 6"),  # not yet applied
    (f"sed -i '/def remove/,/^$/s/return None/return self/' {C}", "edit cart 20"),
    (f"sed -i '/def remove/a\\        self.items.pop(sku, None)' {C}", "edit cart 19"),
    (f"sed -i '13i\\        if count > LIMIT:' {C}", "edit cart 13"),
    (f"sed -i '13,15c\\\n        if count > LIMIT:\\\n            raise ValueError(\"too many\")' {C}",
     "edit cart 13-14"),
    (f"sed -i '20,22d' {C}", "edit cart 19"),
    (f"sed -i '/print(/d' {C}", "edit cart"),
    ("sed -i 's/IndexError/KeyError/' src/shop/*.py", "edit tax 6"),
    (f"perl -pi -e 's/IndexError/KeyError/' {T}", "edit tax 6"),
    (f"cat > {T} <<'EOF'\nRATES = {{}}\ncat {C}\nEOF", "edit tax"),
    (f"cat <<EOF > {T}\nRATES = 1\nEOF\nhead -2 {C}", "edit tax; read cart 1-2"),
    (f"cat >> {T} <<-EOF\ndef is_exempt(sku):\n    return sku.startswith(\"book\")\n\tEOF",
     "edit tax 10-11"),
    (f"echo '    return sku.startswith(\"book\")' >> {T}", "edit tax 11"),
    (f"printf 'x = 1\\n' >{T}", "edit tax"),
    (f"echo x | tee {T} >/dev/null", "edit tax"),
    (f"sed 's/a/b/' {T} > /scratch/t && mv /scratch/t {T}", "edit tax"),
    (f"cp /scratch/tax.py {T}", "edit tax"),
    (f"git checkout -- {T}", "edit tax"),
    (f"git apply <<'EOF'\n{DIFF}EOF", "edit cart 19"),
    (f"cat > /scratch/p.diff <<'EOF'\n{DIFF}EOF\ngit apply /scratch/p.diff", "edit cart 19"),
    (f"cat <<'EOF' | patch -p1\n{DIFF}EOF", f"patching file {C}\n", "edit cart 19"),
    ("git apply -v fix.patch", "edit tax 11"),
    ("patch -p1 < fix.patch", "edit tax 11"),
    ("patch -p1 -i /scratch/unknown.diff", f"patching file {T}\n", "edit tax"),
    (f"apply_patch <<'PATCH'\n{PATCH}\nPATCH", "edit cart 20"),
    (f"cd /testbed && apply_patch '{PATCH}'", "edit cart 20"),
    (f"apply_patch \"$(cat <<'EOF'\n{PATCH}\nEOF\n)\"", "edit cart 20"),
    (f"python3 - <<'EOF'\n{SCRIPT}EOF", "edit cart 19"),
    (f"cat > /scratch/e.py <<'EOF'\n{SCRIPT}EOF\nuv run python /scratch/e.py", "edit cart 19"),
    (f"python -c \"open('{T}', 'w').write('')\"", "edit tax"),
    *((f"python - <<'EOF'\n{OPENING}{it}\nopen(p, 'w').write(s)\nEOF", "edit cart 19") for it in STYLES),
    (f"python - <<'EOF'\n{OPENING}s = s.replace('def add', new())\nopen(p, 'w').write(s)\nEOF", "edit cart"),
    (f"python - <<'EOF'\n{WRITER}edit('{C}', ('del x\\n', {POP!r}))\nEOF", "edit cart 19"),
    (f"python - <<'EOF'\ndef show(path): print(open(path).read())\nshow('{C}')\nEOF", ""),
]  # fmt: skip

DIFFS = [
    ("git diff", DIFF, "read cart 19"),
    ("git diff --word-diff", f"--- a/{C}\n+++ b/{C}\n@@ -18,3 +18,3 @@\n    def [-drop-]{{+remove+}}(self, sku):\n", "read cart 18-20"),
    (f"printf '%s\\n' '--- a/{C}' '+++ b/{C}' '@@ -5 +5 @@' '-LIMIT = 9' '+LIMIT = 99' | git apply", "edit cart 5"),
    ("cd tests && git diff HEAD~1 | head -50", DIFF, "read cart 19"),
    ("git -C src --no-pager show abc123", f"commit abc123\n\n    Subject\n\n{DIFF}", "read cart 19"),
    ("git log -p -1", DIFF.replace("-16,5 +16,5", "-90,5 +90,5"), "read cart 19"),
    ("git diff --no-prefix", DIFF.replace(" a/", " ").replace(" b/", " "), "read cart 19"),
    ("git diff", f"--- /dev/null\n+++ b/{T}\n@@ -0,0 +1 @@\n+x\n", "read tax"),
    ("git diff",
     '--- "a/src/shop/caf\\303\\251.py"\n+++ "b/src/shop/caf\\303\\251.py"\n'
     "@@ -2 +2 @@\n-    return 0\n+    return 1\n", "read cafe 2"),
    (f"diff -u /scratch/old.py {T}",
     f"--- /scratch/old.py\t2026-01-01\n+++ {T}\t2026-01-02\n"
     "@@ -6,3 +6,2 @@\n         raise KeyError(region)\n-    print(region)\n     return RATES[region]\n",
     "read tax 6"),
]  # fmt: skip

TRACEBACK = f"""\
Traceback (most recent call last):
  File "<string>", line 1, in <module>
  File "/usr/lib/python3.12/runpy.py", line 88, in _run_code
  File "/testbed/{C}", line 32, in total
    return round(net * (1 + rate_for(region)), 2)
  File "/testbed/{T}", line 6, in rate_for
KeyError: 'mars'
"""

TRACEBACKS = [
    ("python repro.py", TRACEBACK, "traceback tax 6; traceback cart 32"),
    ("python x.py 2>&1 | tail -20", TRACEBACK, "traceback tax 6; traceback cart 32"),
    ("python x.py", f'  File "ROOT/{C}", line 31, in total\n  File "ROOT/{C}", line 29, in line\n',
     "traceback cart 29,31"),
    ("python x.py", f'  File "{T}", line 5\n    if region\nSyntaxError: x\n', "traceback tax 5"),
    ("py x.py", '  File "C:\\repo\\src\\shop\\tax.py", line 6, in rate_for\r\n', "traceback tax 6"),
    ("pytest --tb=short", f"tests/test_cart.py:5: in test_total\n    x\n{T}:6: in rate_for\n",
     "traceback tax 6; traceback test 5"),
    ("pytest", f"tests/test_cart.py:5: \n_ _ _\n{T}:6: KeyError\n",
     "traceback tax 6; traceback test 5"),
    ("pytest --tb=line", f"/testbed/{T}:6: KeyError: 'mars'\n", "traceback tax 6"),
    ("cd tests && pytest", f"test_cart.py:5: in test_total\n../{T}:6: in rate_for\n",
     "traceback tax 6; traceback test 5"),
    ("pytest | grep Error", f"{T}:6: KeyError\n", "traceback tax 6"),
    (f"sed -i 's/IndexError/KeyError/' {T} && pytest", f"{C}:32: in total\n",
     "edit tax 6; traceback cart 32"),
    ("node web/app.js", "Error: 1\n    at pay (/app/web/app.js:2:9)\n    at /app/web/app.js:4:1\n",
     "traceback app 2,4"),
    ("go run ./cmd", "panic: no\n\nmain.main()\n\t/app/cmd/main.go:4 +0x25\n", "traceback go 4"),
    ("cargo test", "thread 'pay' panicked at src/lib.rs:2:5:\n", "traceback rust 2"),
]  # fmt: skip

TABLE = READS + COMPOUNDS + PATHS + NOTHING + SEARCHES + EDITS + DIFFS + TRACEBACKS


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row[0][:60])
def test_command(shop, row):
    command, *output, answer = (text.replace("ROOT", str(shop)) for text in row)
    assert described(touches_of_command(shop, command, "".join(output))) == answer


def test_relative_paths_start_from_the_folder_of_the_call(shop):
    for cwd in ("src/shop", shop / "src/shop", "/testbed/src/shop"):
        assert described(touches_of_command(shop, "cat tax.py", "", cwd)) == "read tax"


def test_a_host_may_name_the_folder_that_a_command_ended_in(shop):
    call = {"command": "cd src/shop && sed -n 12,16p cart.py"}
    for cwd in (shop, shop / "src/shop"):
        assert described(touches_of_tool(shop, "Bash", call, "", cwd)) == "read cart 12-16"
