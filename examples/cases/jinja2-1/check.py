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


import itertools

from jinja2 import DictLoader, Environment, StrictUndefined, meta

env = Environment()


def render(source, **values):
    return env.from_string(source).render(**values)


REPORT = (
    "{% if kind == 'member' %}Hello {{ user.name }}. {% set user = user.name %}"
    "{% elif kind == 'bot' %}{% set user = 'robot' %}"
    "{% else %}{% set user = 'guest' %}{% endif %}"
    "Signed in as {{ user }}"
)
for kind, text in [
    ("member", "Hello Ana. Signed in as Ana"),
    ("bot", "Signed in as robot"),
    ("x", "Signed in as guest"),
]:
    expect(f"report, {kind}", lambda: render(REPORT, kind=kind, user={"name": "Ana"}), text)

# Every chain of three or four branches, each of which writes, reads then writes, or does nothing.
BODY = {"write": "{% set v = 'new' %}", "both": "<{{ v }}>{% set v = 'new' %}", "idle": ""}
RESULT = {"write": "[new]", "both": "<old>[new]", "idle": "[old]"}
WRAPPERS = {
    "top level": "@",
    "loop": "{% for _ in [0] %}@{% endfor %}",
    "loop under an outer set": "{% set v = 'old' %}{% for _ in [0] %}@{% endfor %}",
    "macro": "{% macro m() %}@{% endmacro %}{{ m() }}",
    "block": "{% block b %}@{% endblock %}",
}
for size in (3, 4):
    for shape in itertools.product(BODY, repeat=size):
        heads = ["{% if n == 0 %}"] + ["{%% elif n == %d %%}" % i for i in range(1, size - 1)] + ["{% else %}"]
        chain = "".join(head + BODY[part] for head, part in zip(heads, shape)) + "{% endif %}[{{ v }}]"
        for place, wrapper in WRAPPERS.items():
            values = {} if "outer" in place else {"v": "old"}

            def every_branch():
                template = env.from_string(wrapper.replace("@", chain))
                return [template.render(n=n, **values) for n in range(size)]

            expect(f"{shape} in {place}", every_branch, [RESULT[part] for part in shape])

# Scoping rules that must stay as they are.
ALL = "{% if n == 0 %}{% set v = 'a' %}{% elif n == 1 %}{% set v = 'b' %}{% else %}{% set v = 'c' %}{% endif %}"
expect("no value passed", lambda: render(ALL + "{{ v }}", n=1), "b")
expect("loop scope", lambda: render("{% for n in [0, 1, 2] %}" + ALL + "{{ v }}{% endfor %}{{ v }}", v="z"), "abcz")
expect("exported", lambda: env.from_string(ALL).make_module({"n": 2}).v, "c")
expect("strict", lambda: Environment(undefined=StrictUndefined).from_string(ALL + "{{ v }}").render(n=0), "a")
expect("still undefined", lambda: render("{% if n %}{% set v = 1 %}{% endif %}{{ v is defined }}", n=0), "False")
expect(
    "plain set is not an input",
    lambda: meta.find_undeclared_variables(env.parse("{% set v = 1 %}{{ v }}{{ w }}")),
    {"w"},
)
including = Environment(loader=DictLoader({"show": "{{ v }}"}))
expect("include", lambda: including.from_string(ALL + "{% include 'show' %}").render(n=1, v="z"), "b")

for failure in failures[:15]:
    print("FAIL", failure)
print(f"{checked - len(failures)} passed, {len(failures)} failed")
sys.exit(1 if failures else 0)
