"""What a gate says."""

from typing import Literal

from budwood.base.values import Value

Basis = Literal["measured", "judged", "inferred"]
Verdict = Literal["improved", "unproven", "no_gain", "regressed", "rejected", "errored"]


class Finding(Value):
    gate: str
    outcome: Literal["pass", "fail", "not_run"]
    reason: str
    """Markdown in which untrusted text is already quoted. It gives the numbers when the gate passes too."""
    basis: Basis = "measured"
    subject: str = ""
    """The measured artifact's address, or a benchmark's name, on a gate that can fail for more than one."""


def finding_of(gate: str, problems: list[str], otherwise: str, basis: Basis = "measured") -> Finding:
    """Fail with the first few problems, or pass if there are none."""
    more = [f"There are {len(problems) - 8} more."] if len(problems) > 8 else []
    return Finding(
        gate=gate,
        outcome="fail" if problems else "pass",
        reason=" ".join(problems[:8] + more) or otherwise,
        basis=basis,
    )
