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


import markdown

A = '<abbr title="Interface">API</abbr>'


def html(text, *more):
    names = [f"markdown.extensions.{name}" for name in ("abbr", *more)]
    return markdown.markdown(text + "\n\n*[API]: Interface", extensions=names)


for text, wanted in [
    ("Call `API.connect()` to reach the API.", f"<p>Call <code>API.connect()</code> to reach the {A}.</p>"),
    ("API `API` API `API` API", f"<p>{A} <code>API</code> {A} <code>API</code> {A}</p>"),
    ("    API = 1", "<pre><code>API = 1\n</code></pre>"),
    ("    API = 1\n\n    API = 2\n\nAPI", f"<pre><code>API = 1\n\nAPI = 2\n</code></pre>\n<p>{A}</p>"),
    ("**API `API` API** API", f"<p><strong>{A} <code>API</code> {A}</strong> {A}</p>"),
    ("# `API` API", f"<h1><code>API</code> {A}</h1>"),
    ("* `API`\n* API", f"<ul>\n<li><code>API</code></li>\n<li>{A}</li>\n</ul>"),
    ("<https://example.com/API> API", f'<p><a href="https://example.com/API">https://example.com/API</a> {A}</p>'),
    ("[the API](/API)", f'<p><a href="/API">the {A}</a></p>'),
    ("[`API` API](/x)", f'<p><a href="/x"><code>API</code> {A}</a></p>'),
    ("*API* and APIs", f"<p><em>{A}</em> and APIs</p>"),
]:
    expect(repr(text), lambda: html(text), wanted)
expect("fenced", lambda: html("```\nAPI\n```\n\nAPI", "fenced_code"), f"<pre><code>API\n</code></pre>\n<p>{A}</p>")
expect(
    "table",
    lambda: [
        part in html("a | b\n--|--\n`API` | API", "tables") for part in ("<td><code>API</code></td>", f"<td>{A}</td>")
    ],
    [True, True],
)

for failure in failures[:15]:
    print("FAIL", failure)
print(f"{checked - len(failures)} passed, {len(failures)} failed")
sys.exit(1 if failures else 0)
