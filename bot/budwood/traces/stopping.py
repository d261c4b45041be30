"""The words in which agents' programs say that a call was stopped, which is not a failure of the call."""

import re
from typing import Literal

_DECLINED = (
    r"The user (?:doesn't want to (?:proceed|take this action)|(?:rejected|dismissed|declined) (?:this|permission|the))"
    r"|Permission for this tool use was denied\. The tool use was rejected|The agent proposed a plan that was rejected"
    r"|BLOCKED: (?:User denied|\w+ denied by user)|User (?:rejected|denied|declined|did not allow|dismissed)"
    r"|Plan rejected\.|(?:[\w ]{1,30} failed(?: for [^\n]{0,2000}?)?: [^\n]{0,200}|(?:exec command|patch) )?"
    r"rejected by user|user (?:rejected|cancelled) MCP tool call"
)
_INTERRUPTED = (
    r"(?:Exit code \d{1,3}\n)?\[Request interrupted by user|Interrupted by user"
    r"|(?:Wall time:? [^\n]{1,30}\n|[\w ]{1,30} failed: [^\n]{0,200}|exec command |patch )?aborted by user"
    r"|(?:Command|Operation|Tool (?:call|execution)|The operation) (?:was )?(?:cancell?ed|aborted) by (?:the )?user"
    r"|User cancell?ed|\[Tool execution (?:cancelled|skipped)[^\n]{0,200}[Uu]ser (?:interrupt|sent)"
    r"|\[Command interrupted"
)
_CANCELLED = (
    r"Sibling tool call errored|Cancelled: parallel tool call|Streaming fallback - tool execution discarded"
    r"|\[?Tool (?:execution|call) (?:was )?(?:cancell?ed|skipped|aborted|interrupted)|aborted\Z"
    r"|[Cc]ancell?ed\Z|(?:Exit code \d{1,3}\n)?<error>Command was aborted before completion"
    r"|(?:asyncio\.(?:exceptions\.)?)?CancelledError\Z"
)
_STOPPED = re.compile(
    r"(?:<tool_(?:use_)?error>)?(?:Error: )?(?:\[Operation Cancelled\] (?:Reason: )?)?"
    rf"(?:(?P<declined>{_DECLINED})|(?P<interrupted>{_INTERRUPTED})|(?P<cancelled>{_CANCELLED}))"
)


def stopped_status(message: str) -> Literal["rejected", "cancelled"] | None:
    found = _STOPPED.match(message)
    if found is None:
        return None
    return "cancelled" if found["cancelled"] else "rejected"


def occasion_of(message: str) -> Literal["declined", "interrupted"]:
    """Say how the user stopped a call that was rejected."""
    found = _STOPPED.match(message)
    return "declined" if found and found["declined"] else "interrupted"
