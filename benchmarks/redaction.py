"""Count the labelled secrets that redaction misses, and list what it masks in traces that hold none.

Run `python benchmarks/redaction.py [TRACES...]`.
"""

import json
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from budwood.base.secrets.scan import MASK, mask_secrets
from budwood.traces.reading import read_paths
from budwood.traces.redaction import redact_session, redact_text
from budwood.traces.session import to_line
from support import spellings


def is_missed(form: str) -> bool:
    """A spelling is missed if any of the values survives it, as plain text or inside JSON."""
    for value in spellings.VALUES:
        text = form.replace("§", value)
        for spelled in (text, json.dumps({"output": f"line\n{text}\nline"})):
            redacted = redact_text(spelled)
            if value[:5] in redacted or value[-5:] in redacted:
                return True
    return False


def main() -> None:
    for forms in (spellings.FIRST, spellings.SECOND, spellings.THIRD):
        missed = [form for form in forms if is_missed(form)]
        print(f"{len(missed)} of {len(forms)} spellings missed", *map(repr, missed), sep="\n  ")
    for mask in (redact_text, mask_secrets):
        changed = [text for text in spellings.HARMLESS if mask(text) != text]
        print(
            f"{mask.__name__} changes {len(changed)} of {len(spellings.HARMLESS)} harmless texts", *changed, sep="\n  "
        )
    sessions = list(read_paths([Path(path) for path in sys.argv[1:]])) if sys.argv[1:] else []
    masked: Counter[str] = Counter()
    for session in sessions:
        *befores, _ = to_line(redact_session(session)).decode().split(MASK)
        masked.update(before[-50:] for before in befores)
    print(f"{masked.total()} masks in {len(sessions)} sessions, after:", *masked.items(), sep="\n  ")


if __name__ == "__main__":
    main()
