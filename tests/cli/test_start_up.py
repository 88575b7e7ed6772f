import subprocess
import sys

UNUSED = (
    *("council.examiner", "council.sandbox", "council.verify", "council.evaluation", "council.integrations"),
    *("council.render.html", "council.render.markdown", "council.render.ide", "council.providers.local"),
    *("council.render.board", "council.render.review", "council.runs.applying", "council.voting.judge"),
    *("council.runs.format1", "council.source.data_formats", "council.source.makefiles"),
    *("anthropic", "boto", "chardet", "genai_prices", "huggingface_hub"),
)


def test_what_is_switched_off_is_not_imported(repo, server):
    program = "import sys, council.__main__ as m\ntry: m.main()\nfinally: print(*sys.modules, flush=True)"
    command = [sys.executable, "-c", program, "debug", "bug", "-n", "3", "-m", "compat:a", "--base-url", server.url]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    loaded = done.stdout.splitlines()[-1].split()
    assert "openai" in loaded
    assert [name for name in loaded if name.startswith(UNUSED)] == []
