"""What every solver is told before the user's words. It is the same for all, and holds no code."""

from council import toolspec, wording
from council.conversation import Conversation
from council.settings import Settings
from council.solver.submission import Submission
from council.solver.tools import LOOKS
from council.text import one_line


def briefing(settings: Settings, subfolder: str) -> Conversation:
    names, instructions = wording.solver_definition()
    parts = [instructions]
    unused = []
    if settings.verify:
        parts.append(wording.instructions("reproduce"))
    else:
        unused.append("reproduction")
    if settings.reflect:
        parts += [wording.instructions("restate")] * (settings.ablation != "no_restate")
        parts.append(wording.note("state_confidence"))
        unused += {"no_restate": ["restatement"], None: []}.get(settings.ablation, ["defect"])
    else:
        unused += ["restatement", "confidence", "defect"]
    if subfolder:
        parts.append(wording.note("subfolder", folder=one_line(subfolder)))
    if settings.base:
        parts.append(wording.note("base", base=one_line(settings.base)))
    tools = [toolspec.declare(name, Submission if name == "submit" else LOOKS[name], unused) for name in names]
    return Conversation(name="", system="\n\n".join(parts), tools=tools)
