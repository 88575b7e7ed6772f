"""Exits 0 only if the reported problem is fixed. Run with the checkout on PYTHONPATH."""

import sys

failures = []
checked = 0


def expect(label, action, wanted):
    global checked
    checked += 1
    try:
        got = action()
    except Exception as error:
        got = f"raised {type(error).__name__}: {error}"
    if got != wanted:
        failures.append(f"{label}: wanted {wanted!r}, got {got!r}")


import pathspec

FILES = [
    "top.txt",
    "top.log",
    "assets/logo.png",
    "assets/run.log",
    "assets/img/bg.png",
    "assets/img/old.log",
    "src/main.py",
    "src/assets/icon.png",
]
# Each entry: the ignore file, and the paths that git ignores with it.
GIT = [
    (["*", "!assets", "!assets/**"], ["top.txt", "top.log", "src/main.py", "src/assets/icon.png"]),
    (["*", "!assets/", "!assets/**"], ["top.txt", "top.log", "src/main.py", "src/assets/icon.png"]),
    (["*", "!/assets", "!/assets/**"], ["top.txt", "top.log", "src/main.py", "src/assets/icon.png"]),
    (
        ["*", "!assets", "!assets/**", "*.log"],
        ["top.txt", "top.log", "assets/run.log", "assets/img/old.log", "src/main.py", "src/assets/icon.png"],
    ),
    (["*.log", "!assets/**"], ["top.log"]),
    (["*.log", "!assets/img/**"], ["top.log", "assets/run.log"]),
    (["*.png", "!**/assets/**"], []),
    (["*.log", "!**"], []),
    (["*", "!**"], []),
    (["*.log", "!assets/"], ["top.log", "assets/run.log", "assets/img/old.log"]),
    (["*.log", "!assets"], ["top.log", "assets/run.log", "assets/img/old.log"]),
    (["*.log", "!assets/**/"], ["top.log", "assets/run.log", "assets/img/old.log"]),
    (["*.log", "!*/"], ["top.log", "assets/run.log", "assets/img/old.log"]),
    (["*", "!*/", "!*.png"], ["top.txt", "top.log", "assets/run.log", "assets/img/old.log", "src/main.py"]),
    (["assets/**"], ["assets/logo.png", "assets/run.log", "assets/img/bg.png", "assets/img/old.log"]),
    (["assets/**", "!assets/logo.png"], ["assets/run.log", "assets/img/bg.png", "assets/img/old.log"]),
    (["!assets/**", "*.log"], ["top.log", "assets/run.log", "assets/img/old.log"]),
    (
        ["assets/"],
        ["assets/logo.png", "assets/run.log", "assets/img/bg.png", "assets/img/old.log", "src/assets/icon.png"],
    ),
    (["**"], FILES),
]
for lines, ignored in GIT:
    expect(
        f"{lines} one by one",
        lambda: [f for f in FILES if pathspec.GitIgnoreSpec.from_lines(lines).match_file(f)],
        ignored,
    )
    expect(
        f"{lines} together",
        lambda: sorted(pathspec.GitIgnoreSpec.from_lines(lines).match_files(FILES)),
        sorted(ignored),
    )

plain = pathspec.PathSpec.from_lines("gitwildmatch", ["*.log", "!assets/"])
expect("PathSpec: the last match still wins", lambda: sorted(plain.match_files(FILES)), ["top.log"])
expect(
    "a file named like the folder",
    lambda: bool(pathspec.GitIgnoreSpec.from_lines(["assets/**"]).match_file("assets")),
    False,
)

for failure in failures[:15]:
    print("FAIL", failure)
print(f"{checked - len(failures)} passed, {len(failures)} failed")
sys.exit(1 if failures else 0)
