"""For `go -toolexec`: runs a tool, and mends what `cover` makes of a file with a byte order mark.

`cover` puts a line before the mark, and the compiler then refuses the file.
"""

import codecs
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    command = sys.argv[1:]
    exit_code = subprocess.call(command)
    if not exit_code and Path(command[0]).name == "cover":
        values = dict(zip(command, command[1:]))
        listing = values.get("-outfilelist")  # since Go 1.20
        for name in Path(listing).read_text().splitlines() if listing else [values.get("-o")]:
            if name:
                Path(name).write_bytes(Path(name).read_bytes().replace(codecs.BOM_UTF8, b""))
    sys.exit(exit_code)
